import { isJsonObject, type JsonObject } from '../../base/json.ts'
import type { ToolDefinition } from '../../base/tool.ts'
import type { Exchange } from '../source.ts'
import type { Headers } from './transport.ts'

const PLAIN_VALUE = /^(?!=\?base64\?.*\?=$)[!-~](?:[ -~]*[!-~])?$/
const HEADER_NAME = /^[\w!#$%&'*+.^`|~-]+$/

/** Text that a header cannot carry as it is travels in the protocol's base64 form. */
export function headerValue(text: string): string {
  return PLAIN_VALUE.test(text) ? text : `=?base64?${Buffer.from(text).toString('base64')}?=`
}

/** Adds who the user is, and the trace context for upstreams that read it from HTTP. */
export function addCallerHeaders(
  headers: Headers,
  { headers: forward, meta }: Pick<Exchange, 'headers' | 'meta'>,
): void {
  if (forward) for (const [name, value] of Object.entries(forward)) headers[name.toLowerCase()] = headerValue(value)
  if (!meta) return
  for (const name of ['traceparent', 'tracestate', 'baggage']) {
    const value = meta[name]
    if (typeof value === 'string' && value.length <= 4096 && PLAIN_VALUE.test(value)) headers[name] ??= value
  }
}

interface ParamHeader {
  readonly name: string
  readonly path: readonly string[]
}

const declared = new WeakMap<ToolDefinition, readonly ParamHeader[]>()

/** Adds an `Mcp-Param-*` for each argument that the schema marks with `x-mcp-header`. */
export function addParamHeaders(headers: Headers, definition: ToolDefinition, args: unknown): void {
  let params = declared.get(definition)
  if (!params) declared.set(definition, (params = findParams(definition.inputSchema, [])))
  for (const { name, path } of params) {
    let value = args
    for (const key of path) value = isJsonObject(value) && Object.hasOwn(value, key) ? value[key] : undefined
    if (typeof value === 'string') headers[name] = headerValue(value)
    else if (typeof value === 'number' || typeof value === 'bigint' || typeof value === 'boolean') {
      headers[name] = String(value)
    }
  }
}

function findParams({ properties }: JsonObject, parent: readonly string[]): ParamHeader[] {
  if (!isJsonObject(properties)) return []
  return Object.entries(properties).flatMap(([key, schema]) => {
    if (!isJsonObject(schema)) return []
    const path = [...parent, key]
    const name = schema['x-mcp-header']
    if (typeof name !== 'string' || !HEADER_NAME.test(name)) return findParams(schema, path)
    return [{ name: `mcp-param-${name.toLowerCase()}`, path }]
  })
}
