import type { RegistryState } from '../../call/view/visibility.ts'
import type { ToolVersion } from '../../registry/model.ts'
import type { EqualitySpec } from '../../registry/specs/rollout.ts'
import type { Sandboxes } from '../control/version-pairs.ts'
import {
  countCall,
  emptyTally,
  isCounted,
  type CallEnding,
  type RolloutSide,
  type Tallies,
  type Tally,
} from '../statistics/tally.ts'
import { comparePair, type CallAnswer } from './comparison.ts'
import { sendCopy, type Original } from './copy.ts'
import { rulesOf, type EqualityRules } from './difference.ts'
import type { Example, Recorder } from './recorder.ts'

/** Where the outcome of trials goes. */
export interface TrialLog {
  readonly state: RegistryState
  readonly recorder: Recorder
  readonly rules: EqualityRules
  tally(tool: string): Tally
  count(tool: string, side: RolloutSide, ending: CallEnding): void
  example(example: Example): void
}

/** For trials outside any rollout. It stores nothing. */
export class UnstoredTrialLog implements TrialLog {
  readonly state: RegistryState
  readonly recorder: Recorder
  readonly rules: EqualityRules
  readonly tallies: Tallies = {}
  readonly examples = new Map<string, Example>()

  constructor(state: RegistryState, recorder: Recorder, equality: EqualitySpec) {
    this.state = state
    this.recorder = recorder
    this.rules = rulesOf(equality)
  }

  tally(tool: string): Tally {
    return (this.tallies[tool] ??= emptyTally())
  }

  count(tool: string, side: RolloutSide, ending: CallEnding): void {
    countCall(this.tally(tool)[side], ending)
  }

  example(example: Example): void {
    this.examples.set(`${example.tool} ${example.path}`, example)
  }
}

/** One call, put to both versions. */
export interface Trial extends Record<RolloutSide, ToolVersion> {
  readonly original: Original
  /** Which versions' copies run in a sandbox. */
  readonly sandboxes: Sandboxes
  /** The side that answered a caller, which is counted already if it is the candidate and took the call. */
  readonly live?: { readonly side: RolloutSide; readonly answer: CallAnswer }
}

export async function runTrial(log: TrialLog, trial: Trial): Promise<void> {
  const { original, sandboxes, live } = trial
  const inSandbox = sandboxes !== 'none'
  const { tool } = trial.candidate
  const ask = (side: RolloutSide): Promise<CallAnswer> => sendCopy(log.state, original, trial[side])
  const baseline = live?.side === 'baseline' && sandboxes !== 'both' ? live.answer : await ask('baseline')
  if (!isCounted(baseline.record.code)) return
  const candidate = live?.side === 'candidate' ? live.answer : await ask('candidate')
  if (original.cancellation?.reason) return
  // Arguments that the baseline took are no mistake of the caller's. A sandbox may just lack the data.
  const isPicky = candidate.record.code === 'invalid_arguments' && !baseline.record.code && !inSandbox
  if (!isPicky && !isCounted(candidate.record.code)) return

  // A sandbox's speed and cost say nothing of the real source's.
  const endingOf = ({ record }: CallAnswer): CallEnding => (inSandbox ? { code: record.code } : record)
  log.count(tool, 'baseline', endingOf(baseline))
  if (isPicky) return log.count(tool, 'candidate', { code: 'tool_error' })
  if (live?.side !== 'candidate') log.count(tool, 'candidate', endingOf(candidate))

  const again = async (): Promise<CallAnswer> => {
    // A write changes its sandbox's data, so both sandboxes get it again and stay in step.
    if (inSandbox) await ask('candidate')
    return ask('baseline')
  }
  const shapeOnly = sandboxes === 'candidate'
  const pair = { baseline, candidate, again: shapeOnly ? undefined : again }
  const real = await comparePair(() => log.tally(tool), pair, { ...log.rules, shapeOnly })
  for (const difference of real) {
    // Paths past the limit are counted together, and have no example.
    if (!log.tally(tool).paths[difference.key]) continue
    const example = log.recorder.exampleOf(tool, original.sent, difference)
    if (example) log.example(example)
  }
}
