import { toMilliseconds } from '../base/duration.ts'
import { messageOf } from '../base/errors.ts'
import { objectOf, stringifyJson, tryParseJson } from '../base/json.ts'
import type { Logger } from '../base/logger.ts'
import { outboundFetch } from '../base/outbound.ts'
import type { Authorization, Authorize } from '../call/deployment.ts'
import type { LoadedConfig } from '../config/load.ts'
import { fillVariables } from '../config/variables.ts'
import { compilePatterns } from '../registry/pattern.ts'

const UNANSWERED =
  'The check of whether this call is allowed gave no answer. Nothing was run. Try again later, or tell the user.'
const MOST_MESSAGE_CHARACTERS = 1000

/** The config's `authorize` hook, and then the host's own. Only `{ "allow": true }` with a 2xx status lets a call run. */
export function authorizeOf(
  { config, env }: LoadedConfig,
  own: Authorize | undefined,
  logger: Logger,
): Authorize | undefined {
  if (!config.authorize) return own
  const { value, missing } = fillVariables(config.authorize, env)
  const { url, headers, tools = ['*'], timeout = '5s' } = value
  const applies = compilePatterns(tools)

  async function ask({ caller, tool, args }: Authorization): Promise<boolean | string> {
    if (missing.length > 0) throw new Error(`${missing.join(', ')} is not set`)
    const response = await outboundFetch(url, {
      method: 'POST',
      headers: { ...headers, 'content-type': 'application/json' },
      body: stringifyJson({ caller, tool, args }),
      redirect: 'manual',
      signal: AbortSignal.timeout(Math.ceil(toMilliseconds(timeout))),
    }).catch((error: Error & { cause?: { code?: string } }) => {
      // The message could hold the address or a header, which are often secrets.
      throw new Error(error.cause?.code ?? error.name)
    })
    const { allow, message } = objectOf(tryParseJson(await response.text()))
    if (allow === false) return typeof message === 'string' && message.slice(0, MOST_MESSAGE_CHARACTERS)
    if (allow === true && response.ok) return true
    throw new Error(response.ok ? 'its answer has no "allow" of true or false' : `HTTP ${response.status}`)
  }

  function failClosed(error: unknown): string {
    logger.error({ error: messageOf(error) }, 'the authorize hook failed, so a call was refused')
    return UNANSWERED
  }

  return async (call) => {
    const answer = !applies(call.tool.id) || (await ask(call).catch(failClosed))
    return answer === true && own ? own(call) : answer
  }
}
