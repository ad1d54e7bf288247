import type { OwnTools } from '../agent/adapter-turn.ts'
import type { ClientCall, ClientFunction } from '../agent/client-functions.ts'
import { Cancellation } from '../base/cancellation.ts'
import { locateErrors, ToolcribError } from '../base/errors.ts'
import type { JsonObject } from '../base/json.ts'
import { DEFAULT_LIMITS } from '../base/limits.ts'
import { isStandardSchema, toJsonSchema } from '../base/standard-schema.ts'
import { Refusal, refusedOutright } from '../call/refusal.ts'
import type { CallOutcome } from '../call/request.ts'
import type { FunctionTool } from '../operations/releases/local-functions.ts'
import { parseToolId } from '../registry/names.ts'
import { DEFAULT_TIMEOUT_MS } from '../sources/deadline.ts'
import { runFunction, type Identity, type LocalFunction } from '../sources/functions.ts'
import type { SourceError } from '../sources/source.ts'

export interface FunctionScope {
  readonly caller: Identity
  readonly context: unknown
  readonly signal?: AbortSignal
  /** For a framework's own tool: see `AdapterTurn`. */
  readonly frame?: object
}

interface Entry {
  readonly tool: FunctionTool
  readonly registered: LocalFunction['run']
  readonly described: ClientFunction
}

/** The functions that join this client's tasks. They run here, and the server only sees their definitions. */
export class ClientFunctions {
  readonly #entries = new Map<string, Entry>()

  /** Adds all of them, or none. */
  add(tools: readonly FunctionTool[]): void {
    const entries = tools.map((tool) => locateErrors(tool.id, () => entryOf(tool)))
    for (const entry of entries) this.#entries.set(entry.tool.id, entry)
  }

  /** The function as it was given. */
  get(id: string): object | undefined {
    return this.#entries.get(id)?.registered
  }

  /** For a request to the server. Nothing where there are none. */
  describe(own?: OwnTools): ClientFunction[] | undefined {
    if (this.#entries.size === 0) return undefined
    return [...this.#entries.values()].map(({ registered, described }) =>
      own?.has(registered) ? { ...described, name: parseToolId(described.id).name } : described,
    )
  }

  async run(call: ClientCall, { caller, context, signal, frame }: FunctionScope): Promise<CallOutcome> {
    const { tool, registered, described } = this.#entries.get(call.tool) as Entry
    const local: LocalFunction = {
      run: (args, runContext): unknown => Reflect.apply(registered, tool, [args, runContext, frame]),
      parser: isStandardSchema(tool.inputSchema) ? tool.inputSchema : undefined,
    }
    try {
      const result = await Cancellation.during(signal, (cancellation) =>
        runFunction(local, {
          definition: { name: tool.id, inputSchema: described.inputSchema },
          arguments: call.arguments,
          caller,
          context,
          callId: call.id ?? crypto.randomUUID(),
          cancellation,
          timeoutMs: DEFAULT_TIMEOUT_MS,
          limits: DEFAULT_LIMITS,
          underWay: new Set(),
        }),
      )
      return { result }
    } catch (error) {
      const { code, message } = error as SourceError
      return refusedOutright(new Refusal(code, message), call.id)
    }
  }
}

function entryOf(tool: FunctionTool): Entry {
  const { id, description, effect, run } = tool as Omit<FunctionTool, 'run'> & { run: LocalFunction['run'] }
  parseToolId(String(id))
  if (typeof run !== 'function') throw new ToolcribError('invalid', 'invalid_tool', 'run: This must be a function.')
  const inputSchema = toJsonSchema(tool.inputSchema, 'input') as JsonObject
  return { tool, registered: run, described: { id, description, effect, inputSchema } }
}
