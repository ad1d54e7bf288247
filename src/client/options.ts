// The library checks its options with zod, which alone is larger than this client may be. So the client checks the few
// options that it reads itself, in the same words, and the server checks the rest.
import { WEB_ADDRESS } from '../base/addresses.ts'
import { ToolcribError } from '../base/errors.ts'
import { isJsonObject } from '../base/json.ts'
import { describeUnknownKey, mustBe } from '../base/problems.ts'

/** Throws if the value, which stands at `where`, is wrong. */
type Check = (value: unknown, where: string) => void

function refuse(where: string, message: string): never {
  throw new ToolcribError('invalid', 'invalid_option', `${where}: ${message}`)
}

const anything: Check = () => {}

function text(value: unknown, where: string): asserts value is string {
  if (typeof value !== 'string') refuse(where, mustBe('text', value))
}

const texts: Check = (value, where) => {
  if (!isJsonObject(value)) refuse(where, mustBe('an object', value))
  for (const [key, member] of Object.entries(value)) text(member, `${where}.${key}`)
}

function optional(check: Check): Check {
  return (value, where) => (value === undefined ? undefined : check(value, where))
}

function checkKeys(options: unknown, example: string, checks: Readonly<Record<string, Check>>): void {
  if (!isJsonObject(options))
    throw new ToolcribError('invalid', 'invalid_option', `Give the options as an object, such as ${example}.`)
  for (const [key, value] of Object.entries(options)) {
    const check = Object.hasOwn(checks, key) ? checks[key] : undefined
    if (!check) refuse(key, describeUnknownKey(key, Object.keys(checks)))
    check(value, key)
  }
}

export function checkConnectOptions(options: { readonly url: unknown; readonly token?: string }): void {
  checkKeys(options, '{ url, token }', {
    url: anything,
    token: optional(text),
    headers: anything,
    signal: anything,
    fetch: anything,
  })
  const { url, token = '' } = options
  text(url, 'url')
  if (!WEB_ADDRESS.test(url)) refuse('url', 'Start it with http:// or https://.')
  if (/\/v1\/*$/.test(url)) refuse('url', 'Leave out /v1.')
  if (/^bearer\s/i.test(token)) refuse('token', 'Leave out "Bearer".')
}

/** An operator's task without a consumer sees every tool, so neither a misspelt option nor an unset variable may pass. */
export function checkTaskOptions(options: unknown): void {
  checkKeys(options, "{ subject: 'user-1' }", {
    consumer(value, where) {
      if (typeof value !== 'string') refuse(where, 'Name a consumer, or leave the key out to see every tool.')
    },
    subject: (value, where) => optional(text)(value ?? undefined, where),
    stage: optional(text),
    tags: optional(texts),
    tools: optional(texts),
    context: anything,
    state: anything,
  })
}

/** The server calls what it was sent its input. To the host, it is an option. */
export function rethrowAsOption(error: unknown): never {
  if (!(error instanceof ToolcribError) || error.code !== 'invalid_input') throw error
  throw new ToolcribError('invalid', 'invalid_option', error.message, { details: error.details })
}
