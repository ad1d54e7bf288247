import * as z from 'zod'
import type { Caller, Contract } from '../access/caller.ts'
import { Cancellation } from '../base/cancellation.ts'
import { copyJson } from '../base/json.ts'
import { parseInput } from '../base/problems.ts'
import { toHit, type Hit } from '../call/view/offer.ts'
import type { SearchRequest } from '../call/view/view.ts'
import type { Tags } from '../registry/model.ts'
import { contractField } from '../registry/specs/fields.ts'
import { ADAPTER_TURNS } from './adapter-turn.ts'
import type { TaskBackend } from './backend.ts'
import type { CallsIn, FormatName, ReplyIn } from './formats/formats.ts'
import { dataOfCall, type ToolId, type ToolInput, type ToolOutput } from './host-call.ts'
import { createLayout, type LayoutOptions } from './layout.ts'
import { LoadedTools, type TaskState } from './loaded-tools.ts'
import { localAdapterTurn } from './local-adapter-turn.ts'
import { countField, optionsLike } from './options.ts'
import { runCalls, type RunOptions } from './runner.ts'
import { openTurn, recallTurn, turnSpec, type Turn, type TurnOptions } from './turn.ts'
import { itemsIn, waitingIn, type WaitingCall } from './waiting-calls.ts'

export interface TaskOptions {
  /** The agent's identity. Without one, the task sees every tool at `latest-stable`. */
  readonly consumer?: string
  /** The user on whose behalf the agent acts. */
  readonly subject?: string
  readonly stage?: string
  readonly tags?: Tags
  /** Tool patterns and version constraints that narrow the consumer's contract. */
  readonly tools?: Contract
  /** Handed to each local function that the task calls. */
  readonly context?: unknown
  /** What `task.save()` gave, in this process or another. */
  readonly state?: TaskState
}

export interface TaskSearchOptions extends Pick<SearchRequest, 'category' | 'limit'> {
  /** False only looks. By default the next turn shows what was found. */
  readonly load?: boolean
}

/** One conversation's tools. */
export interface Task {
  /** Finds the tools that fit a request, as `search_tools` does, and loads them. */
  search(query: string, options?: TaskSearchOptions): Promise<{ tools: Hit[]; gap?: string }>
  /** The tools for the next model request: those already loaded, in their order, and then any new ones. */
  turn<Name extends FormatName>(options: TurnOptions<Name>): Promise<Turn<Name>>
  /** Runs calls that answer the latest turn when that turn is not at hand, as after `save`. Give its options again. */
  run<Name extends FormatName>(
    calls: CallsIn<Name>,
    options: LayoutOptions<Name> & Pick<TurnOptions, 'stage'> & RunOptions,
  ): Promise<ReplyIn<Name>[]>
  /**
   * Calls a tool from the host's own code, under the same rules as a model's call, whether or not it is loaded. It gives
   * the result's data, whole, or throws a ToolcribError with the call's code. `toolcrib types` writes the types.
   */
  call<Id extends ToolId>(id: Id, args: ToolInput<Id>, options?: RunOptions): Promise<ToolOutput<Id>>
  /** The model's calls that wait for a person's approval. They are part of what `save` gives. */
  readonly waiting: readonly WaitingCall[]
  /** Runs the waiting calls again, and gives one reply for each. Those that were approved run once, however often this is done. */
  resume<Name extends FormatName>(
    options: LayoutOptions<Name> & Pick<TurnOptions, 'stage'> & RunOptions,
  ): Promise<ReplyIn<Name>[]>
  /** Gives the user's answer to a request that is theirs to decide, by its `approval`. */
  approve(approval: string): Promise<void>
  reject(approval: string, reason?: string): Promise<void>
  /** What is loaded, as plain JSON for the `state` option. It holds no identity. */
  save(): TaskState
}

// Without a consumer a task sees every tool, so neither a misspelt option nor an unset variable may pass. Nor may a
// subject that is no text: every user object would read as one and the same user.
const taskSpec = z.strictObject(
  {
    consumer: z.string({ error: 'Name a consumer, or leave the key out to see every tool.' }).exactOptional(),
    subject: z.string().nullish(),
    stage: z.string().optional(),
    tags: z.record(z.string(), z.string()).optional(),
    tools: contractField.optional(),
    context: z.unknown().optional(),
    state: z.unknown().optional(),
    elicit: z.function().optional(),
    onProgress: z.function().optional(),
  },
  optionsLike("{ consumer: 'support' }"),
)

export function callerOf(options: TaskOptions = {}): Caller {
  const { consumer, subject, stage, tags, tools } = parseInput(taskSpec, options, 'invalid_option')
  const caller = { consumer, subject: subject ?? undefined, stage, tags }
  return tools ? { ...caller, narrowedTo: [tools] } : caller
}

const searchSpec = z.strictObject({
  query: z.string(),
  category: z.string().optional(),
  limit: countField,
  load: z.boolean().default(true),
})

const runSpec = turnSpec.extend({
  signal: z.unknown().optional(),
  idempotencyKey: z.string().min(1).optional(),
  userApproves: z.boolean().optional(),
})

export function createTask(backend: TaskBackend, { state }: Pick<TaskOptions, 'state'> = {}): Task {
  const loaded = new LoadedTools(state)
  const at = (stage: string | undefined): TaskBackend => (stage === undefined ? backend : backend.atStage(stage))
  const task: Task = {
    async search(query, options) {
      const { load, ...request } = parseInput(searchSpec, { ...options, query }, 'invalid_option')
      const { offers, gap } = await backend.search(request)
      if (load) loaded.add(offers)
      return { tools: copyJson(offers.map(toHit)), ...(gap !== undefined && { gap }) }
    },
    async turn<Name extends FormatName>(options: TurnOptions<Name>) {
      const turn = (await openTurn(at(options?.stage), loaded, options)) as Turn<Name>
      // Every consumer is shown the same definitions, so the host gets copies that it is free to change.
      return Object.assign(turn, { tools: copyJson(turn.tools), loaded: copyJson(turn.loaded) })
    },
    async run<Name extends FormatName>(
      calls: unknown,
      options: LayoutOptions<Name> & Pick<TurnOptions, 'stage'> & RunOptions,
    ) {
      parseInput(runSpec, options, 'invalid_option')
      const turnContext = await recallTurn(at(options.stage), loaded, await createLayout(options))
      return (await runCalls(turnContext, calls, options)) as ReplyIn<Name>[]
    },
    async call(id, args, { signal, idempotencyKey } = {}) {
      const call = { target: { id: parseInput(z.string(), id) }, arguments: args, idempotencyKey }
      return dataOfCall(await Cancellation.during(signal, (cancellation) => backend.call(call, cancellation))) as never
    },
    get waiting() {
      return waitingIn(loaded.save())
    },
    resume: (options) => task.run(itemsIn(loaded.save()) as never, options),
    approve: (approval) => backend.decide(approval, { approved: true }),
    reject: (approval, reason) => backend.decide(approval, { approved: false, reason }),
    save: () => loaded.save(),
  }
  ADAPTER_TURNS.set(task, (options, own) => localAdapterTurn(at(options.stage), loaded, options, own))
  return task
}
