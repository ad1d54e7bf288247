// What a client must have declared before an upstream may ask it something.
import { isJsonObject, objectOf, type JsonObject } from '../../base/json.ts'
import { SourceError } from '../source.ts'
import { RPC } from './protocol.ts'

/** By the question's method. */
export const CAPABILITIES = new Map<unknown, string>([
  ['elicitation/create', 'elicitation'],
  ['sampling/createMessage', 'sampling'],
  ['roots/list', 'roots'],
])

/** The capability that a question needs and the client did not declare, if there is one. */
export function lackingFor(
  { method, params }: { readonly method?: unknown; readonly params?: unknown },
  declared: JsonObject = {},
): JsonObject | undefined {
  const name = CAPABILITIES.get(method)
  if (!name) throw new SourceError('invalid_output', 'The tool asks for input of an unknown kind.', { sent: true })
  const { mode, tools, toolChoice } = objectOf(params)
  const usesTools = tools !== undefined || toolChoice !== undefined
  const feature = name === 'elicitation' ? (mode === 'url' ? 'url' : 'form') : usesTools ? 'tools' : undefined
  const has = declared[name]
  // A bare `elicitation: {}` means forms only.
  if (isJsonObject(has) && (!feature || has[feature] || (feature === 'form' && !has.url))) return undefined
  return { [name]: feature ? { [feature]: {} } : {} }
}

export function lackingCapability(requiredCapabilities: JsonObject, failure = ''): SourceError {
  const names = Object.keys(requiredCapabilities).join(' and ')
  const message = `The request needs ${names}, which the client did not declare. ${failure}`.trimEnd()
  const rpc = { code: RPC.missingCapability, message, data: { requiredCapabilities } }
  return new SourceError('tool_error', message, { sent: true, rpc })
}

/** Throws unless the client can answer every question of an `input_required` result. */
export function requireAnswerable({ inputRequests }: JsonObject, declared: JsonObject | undefined): void {
  for (const question of Object.values(objectOf(inputRequests))) {
    const lacking = lackingFor(objectOf(question), declared)
    if (lacking) throw lackingCapability(lacking)
  }
}
