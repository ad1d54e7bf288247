import { request, RetryAgent } from 'undici'
import * as z from 'zod'
import { messageOf, ToolcribError } from '../../base/errors.ts'
import { newAgent } from '../../sources/http/agent.ts'
import type { ChatTool } from '../formats/openai-chat.ts'

export interface ModelEndpoint {
  /** The API's base, such as `https://api.openai.com/v1`, or the whole `…/chat/completions` address. */
  readonly url: URL
  readonly model: string
  readonly apiKey?: string
}

// Loose, because some endpoints need their own fields back in the next request.
const callSpec = z.looseObject({ id: z.string(), function: z.looseObject({ name: z.string(), arguments: z.string() }) })
const choiceSpec = z.object({ message: z.looseObject({ tool_calls: z.array(callSpec).nullish() }) })
const answerSpec = z.object({
  choices: z.tuple([choiceSpec], z.unknown()),
  usage: z.object({ prompt_tokens: z.number().optional() }).nullish(),
})

export interface Completion {
  readonly message: z.infer<typeof choiceSpec>['message']
  readonly inputTokens: number | undefined
}

/** Rejects with `model_refused` where the request was at fault, as one with too many tools is. */
export type Chat = (messages: readonly unknown[], tools: readonly ChatTool[]) => Promise<Completion>

const REFUSALS = new Set([400, 413, 422])

export function chatClient({ url, model, apiKey }: ModelEndpoint): Chat {
  const address = new URL(url)
  address.pathname = address.pathname.replace(/(\/chat\/completions)?\/*$/, '/chat/completions')
  // One rate limit in a long run must not throw away what was already paid for.
  const dispatcher = new RetryAgent(newAgent(), {
    methods: ['POST'],
    errorCodes: ['ECONNRESET'],
    throwOnError: false,
  })
  const failure = (code: string, what: string): ToolcribError => {
    const message = `The model endpoint at ${address.host} ${apiKey ? what.replaceAll(apiKey, '…') : what}`
    return new ToolcribError('unavailable', code, message.slice(0, 400))
  }
  return async (messages, tools) => {
    const { statusCode, body } = await request(address, {
      method: 'POST',
      headers: { 'content-type': 'application/json', ...(apiKey && { authorization: `Bearer ${apiKey}` }) },
      body: JSON.stringify({ model, messages, tools }),
      dispatcher,
    }).catch((error: unknown) => {
      throw failure('model_unavailable', `could not be reached: ${messageOf(error)}`)
    })
    if (statusCode !== 200) {
      const code = REFUSALS.has(statusCode) ? 'model_refused' : 'model_unavailable'
      throw failure(code, `answered HTTP ${statusCode}: ${await body.text()}`)
    }
    const { data } = answerSpec.safeParse(await body.json().catch(() => undefined))
    if (!data) throw failure('model_unavailable', 'did not answer with a chat completion.')
    return { message: data.choices[0].message, inputTokens: data.usage?.prompt_tokens }
  }
}
