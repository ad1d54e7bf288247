import { setImmediate as afterTheAnswer } from 'node:timers/promises'
import { Cancellation } from '../../base/cancellation.ts'
import { stringifyJson } from '../../base/json.ts'
import type { OnEnd } from '../../call/request.ts'
import type { WatchedCall } from '../../call/watched-call.ts'
import { accepts } from '../../registry/acceptance.ts'
import { hasTags, versionOf, type Rollout } from '../../registry/model.ts'
import type { RolloutContext } from '../context.ts'
import { sandboxesOf } from '../control/version-pairs.ts'
import type { RolloutCounters } from '../statistics/counters.ts'
import type { TallyPart } from '../statistics/populations.ts'
import { isCounted, type RolloutSide } from '../statistics/tally.ts'
import { answerOf } from './comparison.ts'
import { runTrial, type TrialLog, type Trial } from './trial.ts'

/** For each rollout on each node. A hung candidate holds this many calls' memory, and no more. */
const MOST_COPIES = 32

/** Counts a rollout's live calls, and copies them to the other version in the background. */
export class Mirror {
  readonly #context: RolloutContext
  readonly #board: RolloutCounters
  readonly #logFor: (part: TallyPart) => TrialLog
  readonly #copies = new Set<Cancellation>()
  #cohort = { open: 0 }

  constructor(context: RolloutContext, board: RolloutCounters, logFor: (part: TallyPart) => TrialLog) {
    this.#context = context
    this.#board = board
    this.#logFor = logFor
  }

  watch(rollout: Rollout, call: WatchedCall): OnEnd {
    const { tool, version } = call.placement.version
    const side = version === rollout.tools[tool]?.candidate ? 'candidate' : 'baseline'
    const { step } = rollout
    const kind = rollout.steps[step]?.kind
    const takesPart = side === 'candidate' || hasTags(call.scope.tags, rollout.match)
    const isCopied = takesPart && kind === (side === 'baseline' ? 'shadow' : 'compare')
    const copy = isCopied ? this.#prepareCopy(rollout, call, side) : undefined
    const parts = partsOf(rollout, call, side)
    const isUse = side === 'baseline' && (takesPart || isOnCanary(call))
    const cohort = side === 'candidate' ? this.#cohort : { open: 0 }
    cohort.open++
    return (ended) => {
      cohort.open--
      if (!ended) return
      const { record } = ended
      for (const part of parts) this.#logFor(part).count(tool, side, record)
      if (isUse && isCounted(record.code)) this.#board.tally(`used ${step}`, tool).baseline.calls++
      copy?.(ended)
    }
  }

  /** Counts down the copies and the candidate's calls that are under way now. */
  seal(): { readonly open: number } {
    const sealed = this.#cohort
    this.#cohort = { open: 0 }
    return sealed
  }

  close(): void {
    for (const copy of this.#copies) copy.cancel()
  }

  #prepareCopy(rollout: Rollout, { placement, scope, request }: WatchedCall, side: RolloutSide): OnEnd | undefined {
    const { route, version } = placement
    const baseline = side === 'baseline' ? version : route.resolved
    const candidate = versionOf(route.tool, rollout.tools[version.tool]?.candidate ?? '')
    // A later round of a call that asked for input means something only to the upstream that asked.
    if (!baseline || !candidate || request.resume || !accepts(route.tool, candidate, baseline)) return undefined
    const sandboxes = sandboxesOf(this.#context.gateway.catalog, baseline, candidate)
    if (!sandboxes || (sandboxes !== 'none' && side === 'candidate')) return undefined

    const log = this.#logFor(rollout.step)
    const isFull = (): boolean => this.#copies.size >= MOST_COPIES
    const sent = isFull() ? undefined : stringifyJson(request.arguments ?? {})
    return (ended) => {
      if (!ended) return
      const { record, result } = ended
      const isDoubtful = side === 'candidate' && record.code === 'invalid_arguments'
      if (!(isCounted(record.code) || isDoubtful)) return
      if (sent === undefined || isFull()) {
        log.tally(version.tool).dropped++
        return
      }
      const { context, meta } = request
      const cancellation = new Cancellation()
      const trace = meta?.traceparent === undefined ? undefined : { traceparent: meta.traceparent }
      const original = {
        via: 'shadow',
        caller: scope.caller,
        version,
        sent,
        context,
        meta: trace,
        cancellation,
      } as const
      const live = { side, answer: answerOf(record, result) }
      void this.#run(log, { baseline, candidate, original, sandboxes, live }, cancellation)
    }
  }

  async #run(log: TrialLog, trial: Trial, cancellation: Cancellation): Promise<void> {
    const cohort = this.#cohort
    cohort.open++
    this.#copies.add(cancellation)
    try {
      await afterTheAnswer()
      await runTrial(log, trial)
    } catch (err) {
      this.#context.logger.error({ err, tool: trial.candidate.tool }, 'a copied call could not be compared')
    } finally {
      this.#copies.delete(cancellation)
      cohort.open--
    }
  }
}

function isOnCanary({ placement }: WatchedCall): boolean {
  return placement.route.constraint.kind === 'canary'
}

/** Where a live call counts. A trial step counts its own pairs of calls, once both have ended. */
function partsOf(rollout: Rollout, call: WatchedCall, side: RolloutSide): TallyPart[] {
  const { steps, step, match } = rollout
  const isRamp = steps[step]?.kind === 'ramp'
  if (side === 'candidate') return [isRamp && isOnCanary(call) ? `canary ${step}` : step]
  if (isOnCanary(call)) return ['earlier canary']
  if (!hasTags(call.scope.tags, match)) return [`others ${step}`]
  if (!isRamp) return ['earlier', `others ${step}`]
  return [couldHaveMoved(rollout, call) ? step : `others ${step}`]
}

/** Whether only chance kept a call on the baseline. */
function couldHaveMoved({ tools }: Rollout, { scope, placement: { route, version, reason } }: WatchedCall): boolean {
  const candidate = versionOf(route.tool, tools[version.tool]?.candidate ?? '')
  if (!candidate || reason === 'seen') return false
  return Boolean(scope.caller.subject) || accepts(route.tool, candidate, version)
}
