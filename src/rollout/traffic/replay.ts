import { setImmediate as yieldToCalls } from 'node:timers/promises'
import { Cancellation } from '../../base/cancellation.ts'
import type { ToolVersion } from '../../registry/model.ts'
import type { RecordedCall, Recordings } from '../../store/recordings.ts'
import { sandboxesOf, whyNoCopies, type VersionPair } from '../control/version-pairs.ts'
import { isCounted } from '../statistics/tally.ts'
import { recordedOriginal, sendCopy } from './copy.ts'
import { runTrial, type TrialLog } from './trial.ts'

const AT_ONCE = 4

/** Runs up to `limit` recorded calls of each tool, and says how many there were. */
export async function replayRecordings(
  log: TrialLog,
  recordings: Recordings,
  pairs: readonly VersionPair[],
  { limit, cancellation }: { limit: number; cancellation?: Cancellation },
): Promise<number> {
  let recorded = 0
  const running = new Set<Cancellation>()
  cancellation?.onCancel(() => running.forEach((each) => each.cancel()))
  for (const { baseline, candidate } of pairs) {
    if (!baseline || whyNoCopies(log.state.catalog, { baseline, candidate })) continue
    const calls = await recordings.calls(candidate.tool, limit)
    recorded += calls.length
    const work = async (): Promise<void> => {
      for (let call = calls.shift(); call && !cancellation?.reason; call = calls.shift()) {
        const own = new Cancellation()
        running.add(own)
        await replayOne(log, baseline, candidate, call, own)
        running.delete(own)
        await yieldToCalls()
      }
    }
    await Promise.all(Array.from({ length: AT_ONCE }, work))
  }
  return recorded
}

// The data has moved on since the recording, so a read is compared with what the baseline answers now.
async function replayOne(
  log: TrialLog,
  baseline: ToolVersion,
  candidate: ToolVersion,
  call: RecordedCall,
  cancellation: Cancellation,
): Promise<void> {
  const original = { ...recordedOriginal(call, baseline), cancellation }
  const sandboxes = sandboxesOf(log.state.catalog, baseline, candidate)
  if (sandboxes === 'none' || sandboxes === 'both') return runTrial(log, { baseline, candidate, original, sandboxes })

  const { code } = (await sendCopy(log.state, original, candidate)).record
  if (!isCounted(code)) return
  log.count(candidate.tool, 'baseline', { code: call.failed ? 'tool_error' : undefined })
  log.count(candidate.tool, 'candidate', { code })
}
