import type { RegistryState } from '../../call/view/visibility.ts'
import { versionOf, type Rollout, type ToolVersion } from '../../registry/model.ts'
import { isDown } from '../../sources/source.ts'
import { versionPairsOf } from '../control/version-pairs.ts'
import type { CallEnding } from './tally.ts'
import type { GateVerdict } from './verdict.ts'

/** A source may be down this long, as when it restarts, before that alone fails it. */
const DOWN_GRACE_MS = 2000
/** After an outage of both, each source is reached again on its own schedule. */
const RECOVERY_MS = 45_000

function isOut({ deployment }: RegistryState, version: ToolVersion | undefined): boolean {
  const source = deployment.source(version?.binding.source ?? '')
  return source !== undefined && isDown(source.health)
}

/** Whether the candidate's source is down, as this node sees it. */
export function availabilityOf(state: RegistryState, rollout: Rollout): GateVerdict {
  const gate = 'availability'
  const out = versionPairsOf(state.catalog, rollout).find(({ candidate }) => isOut(state, candidate))
  if (!out) return { gate, verdict: 'pass', reason: 'the candidate is not down' }
  const reason = `the source ${out.candidate.binding.source} is down`
  // What takes both down, such as this node's own network, is no fault of the candidate's.
  if (isOut(state, out.baseline)) return { gate, verdict: 'wait', reason: `${reason}, and so is the baseline's` }
  return { gate, verdict: 'fail', reason }
}

/** Tells the candidate's own outage from a restart, and from one that it shares with the baseline. */
export class Outages {
  readonly #state: RegistryState
  #downSince: number | undefined
  #excusedUntil = 0
  #heldUntil = 0

  constructor(state: RegistryState) {
    this.#state = state
  }

  judge(rollout: Rollout, now: number): GateVerdict {
    const found = availabilityOf(this.#state, rollout)
    if (found.verdict !== 'fail') {
      this.#downSince = undefined
      this.#excusedUntil = found.verdict === 'wait' ? now + RECOVERY_MS : 0
      if (found.verdict === 'wait' || now >= this.#heldUntil) return found
      return { ...found, verdict: 'wait', reason: "calls failed a moment ago, while the baseline's source was out too" }
    }
    this.#downSince ??= now
    return now < Math.max(this.#downSince + DOWN_GRACE_MS, this.#excusedUntil) ? { ...found, verdict: 'wait' } : found
  }

  /**
   * Calls to a baseline that is down are refused and never counted, so the candidate's failures would stand alone.
   * They hold the step instead.
   */
  excuses({ tools }: Rollout, tool: string, { code }: CallEnding, now: number): boolean {
    if (code !== 'unavailable' && code !== 'timeout') return false
    const baseline = versionOf(this.#state.catalog.tools.get(tool), tools[tool]?.baseline ?? '')
    const isExcused = now < this.#excusedUntil || isOut(this.#state, baseline)
    if (isExcused) this.#heldUntil = now + RECOVERY_MS
    return isExcused
  }
}
