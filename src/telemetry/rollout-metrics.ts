import { LRUCache } from 'lru-cache'
import type { CallRecord } from '../base/call-record.ts'
import { counter, gauge, type Sample } from './exposition.ts'

export const MOST_ROLLOUTS = 50

/** A rollout that is under way, with the figures of every node. */
export interface RolloutStanding {
  readonly target: string
  readonly id: string
  readonly state: string
  readonly percent: number
  /** Of the current step. */
  readonly figures: { readonly compared: number; readonly different: number }
}

type Sides = Record<'baseline' | 'candidate' | 'canary', number>

/** Where this node sent the calls that took part in a rollout, beside what the rollout intends. */
export class RolloutMetrics {
  readonly #calls = new LRUCache<string, Sides>({ max: MOST_ROLLOUTS })

  count({ rollout, reason }: CallRecord): void {
    if (rollout === undefined || reason === undefined || reason === 'copy' || reason === 'resumed') return
    let sides = this.#calls.get(rollout)
    if (!sides) this.#calls.set(rollout, (sides = { baseline: 0, candidate: 0, canary: 0 }))
    sides[reason === 'canary' ? reason : reason === 'bucket' || reason === 'split' ? 'candidate' : 'baseline']++
  }

  render(underWay: readonly RolloutStanding[]): string {
    const each = (read: (rollout: RolloutStanding) => number, rollouts = underWay): Sample[] =>
      rollouts.map((rollout) => [{ rollout: rollout.id, target: rollout.target }, read(rollout)])
    return [
      counter(
        'toolcrib_rollout_calls_total',
        'Calls that took part in a rollout. The side is baseline, candidate, or canary for those who ask for the candidate.',
        [...this.#calls].flatMap(([rollout, sides]) =>
          Object.entries(sides).map(([side, count]): Sample => [{ rollout, side }, count]),
        ),
      ),
      gauge(
        'toolcrib_rollout_intended_ratio',
        'The share of callers that the candidate is meant to answer.',
        each(({ percent }) => percent / 100),
      ),
      gauge(
        'toolcrib_rollout_difference_ratio',
        'The share of compared answers that differ in the current step, over all nodes.',
        each(
          ({ figures }) => figures.different / figures.compared,
          underWay.filter(({ figures }) => figures.compared > 0),
        ),
      ),
      gauge(
        'toolcrib_rollout_paused',
        'Whether a rollout waits for a person.',
        each(({ state }) => Number(state === 'paused')),
      ),
    ].join('')
  }
}
