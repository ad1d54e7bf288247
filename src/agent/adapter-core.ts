import type { ApprovalNotice } from '../base/approval.ts'
import { ToolcribError } from '../base/errors.ts'
import { canonicalJson, copyJson, type JsonObject } from '../base/json.ts'
import type { Effect, ToolResult } from '../base/tool.ts'
import type { Offer } from '../call/view/offer.ts'
import { isPreview } from '../results/kept-result.ts'
import type { RunContext } from '../sources/functions.ts'
import { openAdapterTurn, type AdapterTurn } from './adapter-turn.ts'
import { anthropicSchemas } from './formats/anthropic-schema.ts'
import { latestRequestIn } from './history.ts'
import { projector, type Projection } from './projection/project.ts'
import { SEARCH_TOOL } from './search-tool.ts'
import type { Task } from './task.ts'
import type { TurnOptions } from './turn.ts'

/** How an adapter chooses the tools for each step of a framework's loop. */
export interface AdapterOptions extends Pick<
  TurnOptions,
  'limit' | 'preload' | 'stage' | 'maxTokens' | 'maxTools' | 'effects' | 'maxResultTokens' | 'code'
> {
  /** Loads the tools that fit this text before the model asks. `true` takes the user's latest message. */
  readonly query?: string | true
  /** False leaves out `search_tools`. */
  readonly search?: boolean
}

export interface AdoptionOptions {
  /** For all the tools. Without one, each is numbered by what changed. */
  readonly version?: string
  /** By tool name. Any other is a `write`. */
  readonly effects?: Readonly<Record<string, Effect>>
}

/** A framework's tool as `crib.register` takes it. */
export interface AdoptedTool {
  readonly id: string
  readonly version?: string
  readonly description: string
  readonly effect?: Effect
  readonly inputSchema: JsonObject
  readonly run: (args: JsonObject, context: RunContext) => Promise<unknown>
}

export interface Adoptee<Original, Native> {
  readonly original: Original
  readonly name: string
  readonly description: string
  readonly inputSchema: JsonObject
  /** `native` is what the framework's loop passed, if the call came through it and so through its approvals. */
  invoke(args: JsonObject, native: Native | undefined, context: RunContext): Promise<unknown>
  /** The value as a result for callers outside the loop. */
  present?(value: unknown): unknown
}

export interface StepCall<Native> {
  readonly id: string | undefined
  readonly name: string
  readonly arguments: unknown
  readonly signal: AbortSignal | undefined
  readonly native: Native
  /** A person has approved this call in the framework. */
  readonly isApproved?: boolean
}

export interface StepOutcome {
  readonly result: ToolResult
  /** What one of the framework's own tools returned, untouched, unless it was too large for the model. */
  readonly returned?: { readonly value: unknown }
}

/** What a framework is told of the tool behind a name. */
export type ToolFacts = Pick<Offer, 'id' | 'version' | 'effect'>

export interface StepTool<Original> {
  /** Absent for `search_tools`. */
  readonly facts: ToolFacts | undefined
  /** Present where a policy asks for approvals. It says who must approve a call, if anyone. */
  readonly ask: ((sent: unknown) => Promise<Partial<ApprovalNotice> | undefined>) | undefined
  readonly name: string
  readonly description: string
  readonly schema: Projection['schema']
  /** Present for one of the framework's own tools. */
  readonly original: Original | undefined
  /** What that tool would get, bound arguments included, which is what an approval rule must judge. */
  readonly argumentsFor: (sent: unknown) => JsonObject | undefined
}

/** One pass of a framework's loop. */
export interface LoopStep<Original, Native> {
  readonly tools: readonly StepTool<Original>[]
  call(call: StepCall<Native>): Promise<StepOutcome>
}

interface Frame<Original, Native> {
  /** The tool that the framework asked about. Cleared once it runs, so that nothing else runs on its approval. */
  original: Original | undefined
  readonly native: Native
  returned?: { value: unknown }
}

// A framework may be talking to any provider, so the strictest count holds, and Anthropic's rule for keys.
const MAX_TOOLS = 128
const projectOwn = projector()

/** Carries a framework's tools into the registry, and a task's tools into the framework's loop. */
export class AdapterCore<Original, Native> {
  readonly #originals = new WeakMap<object, Original>()
  readonly #idsByName = new Map<string, Set<string>>()

  adopt(namespace: string, tool: Adoptee<Original, Native>, { version, effects = {} }: AdoptionOptions): AdoptedTool {
    const { name, description, inputSchema, original } = tool
    if (name === SEARCH_TOOL)
      throw new ToolcribError('invalid', 'reserved_name', `Rename ${name}: toolcrib has a tool of that name.`)
    const id = `${namespace}.${name}`
    const run = async (args: JsonObject, context: RunContext, current?: Frame<Original, Native>): Promise<unknown> => {
      const frame = current?.original === original ? current : undefined
      if (frame) frame.original = undefined
      const value = await tool.invoke(args, frame?.native, context)
      if (frame) frame.returned = { value }
      return tool.present ? tool.present(value) : value
    }
    this.#originals.set(run, original)
    this.#idsByName.set(name, (this.#idsByName.get(name) ?? new Set<string>()).add(id))
    return {
      id,
      version,
      description,
      effect: Object.hasOwn(effects, name) ? effects[name] : undefined,
      inputSchema,
      run,
    }
  }

  async step(
    task: Task,
    options: AdapterOptions,
    history: readonly unknown[] = [],
  ): Promise<LoopStep<Original, Native>> {
    const query = options.query === true ? latestRequestIn(history) : options.query
    const { maxTools = MAX_TOOLS } = options
    const originalOf = (registered: object | undefined) => registered && this.#originals.get(registered)
    const own = { idsByName: this.#idsByName, has: (registered?: object) => originalOf(registered) !== undefined }
    const turn = await openAdapterTurn(task, { ...options, format: 'mcp', maxTools, query, history }, own)
    const offers = new Map(turn.loaded.map((offer) => [offer.name, offer]))
    const originals = new Map(turn.loaded.map((offer) => [offer.name, originalOf(turn.functionOf(offer))]))
    const shown = turn.tools.map(({ name, description = '', inputSchema }) => ({
      name,
      description,
      ...(originals.get(name) ? projectOwn : anthropicSchemas.project)(inputSchema),
    }))
    return {
      tools: shown.map(({ name, description, schema, restore }) => ({
        ...approvalPartsOf(turn, offers.get(name), restore),
        name,
        description,
        schema: copyJson(schema),
        original: originals.get(name),
        argumentsFor(sent) {
          const offer = offers.get(name)
          return offer && turn.argumentsFor(offer, sent)
        },
      })),
      call: async ({ signal, native, isApproved, ...call }) => {
        const frame: Frame<Original, Native> = { original: originals.get(call.name), native }
        const args = shown.find(({ name }) => name === call.name)?.restore(call.arguments) ?? call.arguments
        // A conversation that is resumed twice from one saved state runs its approved call once.
        const idempotencyKey = isApproved && call.id ? keyFor(canonicalJson([call.id, call.name, args])) : undefined
        const options = { signal, idempotencyKey: await idempotencyKey, userApproves: isApproved }
        const result = await turn.run({ ...call, arguments: args }, options, frame.original ? frame : undefined)
        return { result, returned: isPreview(result) ? undefined : frame.returned }
      },
    }
  }
}

function approvalPartsOf(
  turn: AdapterTurn,
  offer: Offer | undefined,
  restore: Projection['restore'],
): Pick<StepTool<unknown>, 'facts' | 'ask'> {
  if (!offer) return { facts: undefined, ask: undefined }
  const ask = turn.mayNeedApproval(offer) ? (sent: unknown) => turn.ask(offer, restore(sent)) : undefined
  return { facts: { id: offer.id, version: offer.version, effect: offer.effect }, ask }
}

// The adapters also run where there is no `node:crypto`.
async function keyFor(text: string): Promise<string> {
  return new Uint32Array(await crypto.subtle.digest('SHA-256', new TextEncoder().encode(text))).join('-')
}

export function approvalIsMissing(name: string, framework: string): Error {
  return new Error(`${name} was not run: it needs an approval or a check that only the ${framework} loop can give.`)
}
