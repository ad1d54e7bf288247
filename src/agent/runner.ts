import { noticeIn } from '../base/approval.ts'
import { Cancellation } from '../base/cancellation.ts'
import { canonicalJson, copyJson, parseJson, stringifyJson } from '../base/json.ts'
import { DEFAULT_LIMITS } from '../base/limits.ts'
import type { CallCode, ToolResult } from '../base/tool.ts'
import { readArguments } from '../call/arguments.ts'
import { DESCRIBE_TOOL, describeTool } from '../call/meta-tools/describe-tool.ts'
import { parseSearchArguments } from '../call/meta-tools/meta-tools.ts'
import { READ_RESULT_TOOL } from '../call/meta-tools/result-budget.ts'
import { askedFor, Refusal, refusedOutright } from '../call/refusal.ts'
import { RUN_CODE, signaturesReply } from '../call/scripts/definition.ts'
import type { Offer } from '../call/view/offer.ts'
import type { SearchResult } from '../call/view/view.ts'
import { isPreview, READ_RESULT } from '../results/kept-result.ts'
import type { TaskBackend, TaskCall } from './backend.ts'
import type { ModelCall, ShownTool } from './formats/format.ts'
import { readCalls } from './formats/formats.ts'
import type { Layout } from './layout.ts'
import type { LoadedTools, SavedCall } from './loaded-tools.ts'
import { loadedReply, SEARCH_TOOL } from './search-tool.ts'
import { unanswered } from './unanswered.ts'

export interface RunOptions {
  /** Stops the calls that are under way. Each still gets its result, `cancelled`. */
  readonly signal?: AbortSignal
  /** Given again with the same calls, as after a crash, it keeps each write from running twice. */
  readonly idempotencyKey?: string
}

/** What the adapters add, whose framework has asked the user. */
export interface LoopRunOptions extends RunOptions {
  readonly userApproves?: boolean
}

type Extras = Pick<TaskCall, 'idempotencyKey' | 'userApproves'>

/** What a turn showed under one name. */
export interface Callable {
  readonly id: string
  readonly handle: string
  readonly restore?: (args: unknown) => unknown
}

export interface TurnContext {
  readonly backend: TaskBackend
  readonly layout: Layout
  readonly loaded: LoadedTools
  readonly search: ShownTool | undefined
  readonly pinned: readonly Offer[]
  /** By wire name. */
  readonly callable: ReadonlyMap<string, Callable>
}

type Answer = { readonly result: ToolResult } | { readonly found: SearchResult }

/** Runs the calls in a model's answer, all at once, and gives one reply for each, in their order. */
export async function runCalls(
  turnContext: TurnContext,
  items: unknown,
  { signal, idempotencyKey: key, userApproves }: LoopRunOptions = {},
): Promise<unknown[]> {
  const calls = readCalls(turnContext.layout.format, items)
  const ids = calls.length > 1 ? new Set<string>() : undefined
  const start = (call: ModelCall, index: number, cancellation: Cancellation | undefined): Promise<Answer> | Answer => {
    // Some endpoints send every call with an empty id, which says nothing of whether it is the same call.
    if (call.id && ids?.has(call.id)) return failure(call, 'invalid_arguments', REPEATED_ID)
    if (call.id) ids?.add(call.id)
    if (call.isUnfinished) return failure(call, 'invalid_arguments', UNFINISHED)
    const idempotencyKey = key === undefined ? undefined : `${key} ${index}`
    return answer(turnContext, call, cancellation, { idempotencyKey, userApproves })
  }
  const answers = await Cancellation.during(signal, (cancellation) =>
    Promise.all(calls.map(async (call, index) => start(call, index, cancellation))),
  )
  // Tools are loaded in the order of the calls, whichever search ended first.
  const promised: Offer[] = []
  return calls.map((call, index) => {
    const answered = answers[index] as Answer
    if ('result' in answered) return turnContext.layout.format.reply(call, answered.result)
    return load(turnContext, call, answered.found, promised)
  })
}

const REPEATED_ID = 'An earlier call has the same id, so this one was not run. If you still need it, call it again.'
const UNFINISHED =
  'Your answer ended early, so this call was not run. If you still need it, call it again, more briefly.'
/** Some proxies pack kilobytes of signature into an id. The reply has it whole, and the record its start. */
const MAX_RECORDED_ID = 200

async function answer(
  turnContext: TurnContext,
  call: ModelCall,
  cancellation: Cancellation | undefined,
  extras: Extras,
): Promise<Answer> {
  try {
    return await dispatch(turnContext, call, cancellation, extras)
  } catch (error) {
    return refusedOutright(unanswered(error, cancellation?.reason !== undefined), call.id)
  }
}

function dispatch(
  turnContext: TurnContext,
  call: ModelCall,
  cancellation: Cancellation | undefined,
  extras: Extras,
): Promise<Answer> | Answer {
  if (turnContext.search && call.name === SEARCH_TOOL)
    return search(turnContext, turnContext.search, call, cancellation)
  const id = call.id ? String(call.id).slice(0, MAX_RECORDED_ID) : undefined
  const { backend, layout, loaded, callable } = turnContext
  const tool = callable.get(call.name)
  if (!tool && call.name === DESCRIBE_TOOL.name) return describe(turnContext, call)
  if (!tool && call.name === READ_RESULT)
    return backend.readResult(layout.show(READ_RESULT_TOOL).projection.restore(call.arguments), layout.maxResultTokens)
  const restored = tool?.restore ? tool.restore(call.arguments) : call.arguments
  const waiting = loaded.waiting.find((each) => isSameCall(each, call, restored))
  // A call that waited stays on the version that the model saw, whatever later turns have shown.
  const handle = waiting?.handle ?? tool?.handle
  const isScript = !tool && call.name === RUN_CODE && layout.offersCode
  if (handle === undefined && !isScript) return refuseUnloaded(turnContext, call, id)
  if (waiting && !tool && call.name === RUN_CODE && !isScript)
    return failure(call, 'unavailable', 'This script goes on only in a turn that has "code: true". Nothing was run.')
  if (tool) loaded.touch(tool.id)
  const args = waiting ? parseJson(waiting.arguments) : restored
  const sent = { arguments: args, id, ...extras, ...(waiting && { idempotencyKey: waiting.key }) }
  const running = isScript
    ? backend.runScript(sent, layout.effects, cancellation)
    : backend.call({ target: { handle: handle! }, ...sent }, cancellation)
  return running.then(async (outcome) => {
    const { code, offer } = outcome
    const notice = code === 'approval_required' ? noticeIn(outcome.result) : undefined
    if (notice && offer) {
      const { id: toolId, version, effect } = offer
      const texts = { arguments: canonicalJson(args), item: stringifyJson(call.item) }
      const about = {
        callId: id,
        name: call.name,
        tool: { id: toolId, version, effect },
        handle: handle ?? offer.handle,
      }
      loaded.noteCall(waiting, { ...notice, ...about, ...texts, key: waiting?.key ?? notice.approval })
    } else if (waiting && !MAY_PASS.has(code)) loaded.noteCall(waiting, undefined)
    const fitted = await backend.fit(isScript ? { ...outcome, offer: undefined } : outcome, layout.maxResultTokens)
    if (isPreview(fitted.result)) loaded.needsReadResult = true
    return fitted
  })
}

/** After these a call still has its approval, and may be tried again. */
const MAY_PASS: ReadonlySet<CallCode | undefined> = new Set(['rate_limited', 'unavailable', 'cancelled'] as const)

/** A model that is told of an approval makes the call again under a new id. A host gives the very same item. */
function isSameCall(waiting: SavedCall, { name, item }: ModelCall, args: unknown): boolean {
  return waiting.name === name && (waiting.item === stringifyJson(item) || waiting.arguments === canonicalJson(args))
}

/** Describes a tool as this turn showed it. */
async function describe({ backend, layout, callable }: TurnContext, call: ModelCall): Promise<Answer> {
  const reply = await describeTool(layout.show(DESCRIBE_TOOL).projection.restore(call.arguments), async (target) => {
    const shown = [...callable.values()].find(({ id }) => 'id' in target && id === target.id)
    const { found } = await backend.load({ targets: [shown ? { handle: shown.handle } : target], patterns: [] })
    return found[0] ?? undefined
  })
  return reply instanceof Refusal ? refusedOutright(reply, call.id) : { result: reply }
}

/** The registry records the call and gives its code, but only the turn knows what the model can do instead. */
async function refuseUnloaded(turnContext: TurnContext, call: ModelCall, id: string | undefined): Promise<Answer> {
  const target = { unloaded: String(call.name) }
  const outcome = await turnContext.backend.call({ target, arguments: call.arguments, id })
  const { code } = outcome
  if (code !== 'unknown_tool' && code !== 'not_loaded') return outcome
  const asked = JSON.stringify(askedFor(target))
  // It is not run under its id, as a host's approval rules go by the name.
  const [name] = [...turnContext.callable].find(([, tool]) => tool.id === call.name) ?? []
  if (name) return failure(call, code, `${asked} is the tool's id. Call it by its name, ${name}.`)
  return turnContext.search
    ? outcome
    : failure(call, code, `${asked} is not among your tools. Use those that you were given.`)
}

function search(
  { backend, layout }: TurnContext,
  tool: ShownTool,
  call: ModelCall,
  cancellation?: Cancellation,
): Promise<Answer> | Answer {
  const sent = readArguments(tool.projection.restore(call.arguments), DEFAULT_LIMITS)
  const request = sent instanceof Refusal ? sent : parseSearchArguments(sent.args)
  if (request instanceof Refusal) return failure(call, request.code, request.message)
  return new Promise((resolve, reject) => {
    cancellation?.onCancel(({ message }) => resolve(failure(call, 'cancelled', message)))
    const answerWith = async (found: SearchResult): Promise<Answer> =>
      layout.offersCode ? { result: signaturesReply(await backend.signaturesOf(found.offers), found.gap) } : { found }
    backend.search(request).then(answerWith).then(resolve, reject)
  })
}

/** Loads what a search found, as far as the next turn has room, so that the reply promises nothing false. */
function load(
  { layout, loaded, search, pinned }: TurnContext,
  call: ModelCall,
  found: SearchResult,
  promised: Offer[],
): unknown {
  const ranked = new Map([...pinned, ...promised, ...found.offers].map((offer) => [offer.id, offer]))
  const left = new Set(layout.overflow(search, [...ranked.values()]).map(({ id }) => id))
  const offers = found.offers.filter(({ id }) => !left.has(id))
  promised.push(...offers)
  loaded.add(offers, layout.native !== undefined)

  const unfit = found.offers.filter(({ id }) => left.has(id)).map(({ id }) => id)
  const noRoom =
    unfit.length > 0 ? `There is no room to load ${unfit.join(', ')}. Search for one alone if you need it.` : undefined
  const result = loadedReply(offers, [found.gap, noRoom].filter(Boolean).join(' '))
  if (!layout.native) return layout.format.reply(call, result)
  const shown = offers.map(({ definition }) => layout.show(definition, true))
  return copyJson(layout.native.reply(call, shown, result))
}

function failure({ id }: ModelCall, code: CallCode, message: string): Answer {
  return refusedOutright(new Refusal(code, message), id)
}
