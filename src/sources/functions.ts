import type { StandardSchemaV1 } from '@standard-schema/spec'
import type { Cancellation } from '../base/cancellation.ts'
import { messageOf } from '../base/errors.ts'
import { firstFew } from '../base/first-few.ts'
import { holdsNonFinite, isJsonObject, parseJson, stringifyJson, type JsonObject } from '../base/json.ts'
import type { Limits } from '../base/limits.ts'
import type { ToolDefinition, ToolResult } from '../base/tool.ts'
import { withDeadline, type Stop } from './deadline.ts'
import { plainData } from './plain-data.ts'
import { type Identity, SourceError, tooLarge } from './source.ts'

export type { Identity }

/** What a local function gets beside its arguments. */
export interface RunContext<Context = unknown> {
  readonly caller: Identity
  /** The task's `context`. */
  readonly context: Context
  readonly callId: string
  /** Aborted when the caller cancels or the call times out. */
  readonly signal: AbortSignal
  /** Says that the function is still working, which restarts its time-out. */
  readonly progress: () => void
}

export interface LocalFunction {
  readonly run: (args: never, context: RunContext) => unknown
  /** The function as it was given, by which a framework's adapter knows its own tools. */
  readonly registered?: object
  /** Where the input schema is a Standard Schema, the function gets its parsed output. */
  readonly parser?: StandardSchemaV1
}

export interface FunctionCall {
  readonly definition: ToolDefinition
  readonly arguments: JsonObject
  readonly caller: Identity
  readonly context: unknown
  readonly callId: string
  readonly cancellation: Cancellation | undefined
  readonly timeoutMs: number
  readonly limits: Limits
  readonly underWay: Set<Stop>
}

/** Rejects only with a SourceError. */
export function runFunction({ run, parser }: LocalFunction, call: FunctionCall): Promise<ToolResult> {
  const work = async (cancellation: Cancellation, progress: () => void): Promise<ToolResult> => {
    try {
      const args = parser ? parsedValue(await parser['~standard'].validate(call.arguments)) : call.arguments
      const value = await run(args as never, new LazyContext(call, cancellation, progress))
      return toResult(value, call)
    } catch (cause) {
      throw cause instanceof SourceError ? cause : new SourceError('tool_error', messageOf(cause), { cause })
    }
  }
  return withDeadline(call.timeoutMs, call.cancellation, work, call.underWay)
}

class LazyContext implements RunContext {
  // Few functions read the signal, and it costs microseconds to make. As an own property, it survives `...rest`.
  static readonly #signal: PropertyDescriptor = {
    enumerable: true,
    get(this: LazyContext) {
      return this.#cancellation.signal
    },
  }
  declare readonly signal: AbortSignal
  readonly caller: Identity
  readonly context: unknown
  readonly callId: string
  readonly progress: () => void
  readonly #cancellation: Cancellation

  constructor({ caller, context, callId }: FunctionCall, cancellation: Cancellation, progress: () => void) {
    this.caller = caller
    this.context = context
    this.callId = callId
    this.progress = progress
    this.#cancellation = cancellation
    Object.defineProperty(this, 'signal', LazyContext.#signal)
  }
}

function parsedValue(result: StandardSchemaV1.Result<unknown>): unknown {
  if (!result.issues) return result.value
  const described = result.issues.map(({ path = [], message }) => {
    const place = path.map((step) => String(typeof step === 'object' ? step.key : step)).join('.')
    return place ? `${place}: ${message}` : message
  })
  throw new SourceError('invalid_arguments', `${firstFew(described, 10, '; ')}.`)
}

function toResult(value: unknown, { definition, limits }: FunctionCall): ToolResult {
  if (value === undefined) return { content: [] }
  const { data, text } = typeof value === 'string' ? { data: value, text: value } : asJson(value)
  if (text.length * 3 > limits.resultBytes && new Blob([text]).size > limits.resultBytes) {
    throw tooLarge(limits.resultBytes)
  }
  if (isToolResult(data)) return data
  const content = [{ type: 'text', text }]
  if (typeof value === 'string') return definition.outputSchema ? { content, structuredContent: value } : { content }
  // The schema describes what travels: a Date as text, and no undefined. NaN stays, for the output check to refuse.
  return { content, structuredContent: definition.outputSchema && !holdsNonFinite(data) ? parseJson(text) : data }
}

function asJson(value: unknown): { data: unknown; text: string } {
  try {
    const text = stringifyJson(value) ?? 'null'
    if (!text.includes('{}')) return { data: value, text }
    const data = plainData(value)
    return { data, text: stringifyJson(data) }
  } catch (cause) {
    throw new SourceError('invalid_output', `The result is not JSON: ${messageOf(cause).split('\n', 1).join()}.`, {
      sent: true,
      cause,
    })
  }
}

const RESULT_KEYS = new Set(['content', 'structuredContent', 'isError', '_meta'])
const BLOCK_TYPES = new Set<unknown>(['text', 'image', 'audio', 'resource', 'resource_link'])

/** A function may return an MCP result of its own. Data that merely has a `content` field is not one. */
function isToolResult(value: unknown): value is ToolResult {
  return (
    isJsonObject(value) &&
    Array.isArray(value.content) &&
    value.content.every((block) => isJsonObject(block) && BLOCK_TYPES.has(block.type)) &&
    Object.keys(value).every((key) => RESULT_KEYS.has(key))
  )
}
