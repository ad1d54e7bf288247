import type { World } from '../call/visibility.ts'
import type { Rollout, ToolVersion } from '../registry/model.ts'
import { isDown } from '../sources/source.ts'
import { contestsOf } from './contests.ts'
import type { GateVerdict } from './verdict.ts'

/** Whether the candidate's source is down, as this node sees it. */
export function availabilityOf({ catalog, deployment }: World, rollout: Rollout): GateVerdict {
  const gate = 'availability'
  const isOut = (version: ToolVersion | undefined): boolean => {
    const source = deployment.source(version?.binding.source ?? '')
    return source !== undefined && isDown(source.health)
  }
  const out = contestsOf(catalog, rollout).find(({ candidate }) => isOut(candidate))
  if (!out) return { gate, verdict: 'pass', reason: 'the candidate is not down' }
  const reason = `the source ${out.candidate.binding.source} is down`
  // What takes both down, such as this node's own network, is no fault of the candidate's.
  if (isOut(out.baseline)) return { gate, verdict: 'wait', reason: `${reason}, and so is the baseline's` }
  return { gate, verdict: 'fail', reason }
}
