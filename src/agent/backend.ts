import type { Caller } from '../access/caller.ts'
import { noticeIn, unknownApproval, userOf, type ApprovalNotice, type Verdict } from '../base/approval.ts'
import type { Cancellation } from '../base/cancellation.ts'
import { ToolcribError } from '../base/errors.ts'
import type { JsonObject } from '../base/json.ts'
import type { Effect } from '../base/tool.ts'
import { approvalsNeeded } from '../call/approvals-needed.ts'
import type { Gateway } from '../call/gateway.ts'
import { fitToBudget, readResult } from '../call/meta-tools/result-budget.ts'
import type { CallOutcome, CallRequest, Target } from '../call/request.ts'
import type { Offer } from '../call/view/offer.ts'
import type { SearchRequest, SearchResult, View } from '../call/view/view.ts'
import { callWithHost, type HostOptions } from './host-questions.ts'

export interface LoadRequest {
  readonly targets: readonly Target[]
  /** Tool ids, or patterns such as `orders.*`. */
  readonly patterns: readonly string[]
}

export interface LoadResult {
  /** For each target, what the caller gets for it now. */
  readonly found: readonly (Offer | null)[]
  /** For each pattern, the tools that fit it. */
  readonly matched: readonly (readonly Offer[])[]
  /** The consumer's own preloads. */
  readonly preloaded: readonly Offer[]
  readonly namespaces: readonly string[]
}

export type TaskCall = Pick<CallRequest, 'target' | 'arguments' | 'id' | 'idempotencyKey' | 'userApproves'>

/** The registry as one caller's task sees it. */
export interface TaskBackend {
  search(request: SearchRequest): Promise<SearchResult>
  load(request: LoadRequest): Promise<LoadResult>
  call(call: TaskCall, cancellation?: Cancellation): Promise<CallOutcome>
  /** The outcome as a model may be given it. */
  fit(outcome: CallOutcome, maxResultTokens: number | undefined): CallOutcome | Promise<CallOutcome>
  readResult(args: unknown, maxResultTokens: number | undefined): Promise<CallOutcome>
  /** Runs a script, which may call tools of these effects. */
  runScript(
    call: Omit<TaskCall, 'target'>,
    effects?: readonly Effect[],
    cancellation?: Cancellation,
  ): Promise<CallOutcome>
  /** These tools as a script calls them. */
  signaturesOf(offers: readonly Offer[]): Promise<string>
  /** Whether a policy asks for the approval of any call of this tool. */
  mayNeedApproval(offer: Offer): boolean
  /** Who must approve this call, if anyone. An operator is asked now, and nothing runs. */
  ask(call: TaskCall): Promise<Partial<ApprovalNotice> | undefined>
  /** The answer of the user for whom this task's calls are made. */
  decide(approval: string, verdict: Omit<Verdict, 'actor'>): Promise<void>
  /** The same caller in another stage. */
  atStage(stage: string): TaskBackend
  /** The function that was registered for a version, where that is in this process. */
  functionOf(offer: Offer): object | undefined
  /** What that function would get for these arguments. Nothing if they would be refused. */
  argumentsFor(offer: Offer, sent: unknown): JsonObject | undefined
}

export function localBackend(
  gateway: Gateway,
  caller: Caller,
  context?: unknown,
  way: Pick<CallRequest, 'via' | 'meta'> & HostOptions = { via: 'library' },
): TaskBackend {
  const { via, meta } = way
  const send = (request: CallRequest): Promise<CallOutcome> =>
    way.elicit || way.onProgress ? callWithHost(gateway, caller, request, way) : gateway.call(caller, request)
  return {
    search: async (request) => gateway.view(caller).search(request),
    load: async (request) => loadFrom(gateway.view(caller), request),
    call({ target, arguments: args, id, idempotencyKey, userApproves }, cancellation) {
      const request = { target, arguments: args, id, via, meta, context, cancellation, idempotencyKey, userApproves }
      return send(request)
    },
    async runScript({ arguments: args, id, idempotencyKey }, effects, cancellation) {
      const { runScript } = await import('../call/scripts/run-script.ts')
      const request = { arguments: args, id, idempotencyKey, via, effects, cancellation }
      return runScript(gateway, caller, { ...request, send: (call) => send({ via, meta, context, ...call }) })
    },
    async signaturesOf(offers) {
      const { signaturesOf } = await import('../call/scripts/signatures.ts')
      // An adapter shows its framework's tools under their own names, and a script knows only wire names.
      const view = gateway.view(caller)
      return signaturesOf(
        gateway,
        caller,
        offers.flatMap(({ handle }) => view.find({ handle }) ?? []),
      )
    },
    fit: (outcome, maxResultTokens) => fitToBudget(gateway, caller, outcome, { kind: 'model', maxResultTokens }),
    readResult: (args, maxResultTokens) => readResult(gateway, caller, args, { kind: 'model', maxResultTokens }),
    mayNeedApproval({ id }) {
      const tool = gateway.catalog.tools.get(id)
      const policies = gateway.policies.for(caller.consumer)
      return tool?.versions.some((version) => policies.rulesFor(tool, version).approvals.length > 0) === true
    },
    async ask(call) {
      const request = { ...call, via, meta, context, onlyAsk: true }
      const needs = await approvalsNeeded(gateway, caller, request)
      if (needs?.[0]?.by === 'user') return { by: 'user' }
      const outcome = needs && (await gateway.call(caller, request))
      return outcome?.code === 'approval_required' ? noticeIn(outcome.result) : undefined
    },
    async decide(id, verdict) {
      const { approvals } = gateway.deployment
      const approval = await approvals.get(id)
      if (!approval || approval.consumer !== caller.consumer || approval.subject !== caller.subject)
        throw unknownApproval(id)
      if (approval.by !== 'user')
        throw new ToolcribError('forbidden', 'forbidden', 'Only an operator may decide this call.')
      await approvals.decide(approval, { ...verdict, actor: userOf(approval) })
    },
    atStage: (stage) => localBackend(gateway, { ...caller, stage }, context, way),
    functionOf: ({ id, version }) => gateway.deployment.localFunction(id, version)?.registered,
    argumentsFor: ({ handle }, sent) => gateway.view(caller).argumentsFor({ handle }, sent),
  }
}

function loadFrom(view: View, { targets, patterns }: LoadRequest): LoadResult {
  const match = (pattern: string): Offer[] =>
    pattern.includes('*') ? view.matching([pattern]) : [view.find({ id: pattern }) ?? []].flat()
  return {
    found: targets.map((target) => view.find(target) ?? null),
    matched: patterns.map(match),
    preloaded: view.preloaded(),
    namespaces: view.namespaces(),
  }
}
