import type { CallRecord } from '../../base/call-record.ts'
import type { CallCode } from '../../base/tool.ts'
import type { Rollout } from '../../registry/model.ts'
import type { RolloutContext } from '../context.ts'
import { membersOf } from '../control/audience.ts'
import { versionPairsOf } from '../control/version-pairs.ts'
import type { RolloutCounters } from './counters.ts'
import { IN_USE_MS } from './coverage.ts'
import { toolFilterOf } from './past-traffic.ts'
import { countCall, isCounted } from './tally.ts'

const MOST_CALLS = 2000

/** Counts the baseline's calls of the last day by the consumers that are to get the candidate. */
export async function countEarlierCalls(
  { gateway, calls }: RolloutContext,
  rollout: Rollout,
  board: RolloutCounters,
): Promise<void> {
  const { target, tools, pool, match, started } = rollout
  const members = membersOf(gateway, versionPairsOf(gateway.catalog, rollout), pool, match)
  const isOnCanary = new Map(
    members
      .filter(({ rejection, onCanary, canMatch }) => !rejection && (onCanary || canMatch))
      .map(({ consumer, pair, onCanary }) => [`${consumer} ${pair.candidate.tool}`, onCanary]),
  )
  const partOf = ({ consumer, tool = '', version }: Pick<CallRecord, 'consumer' | 'tool' | 'version'>) => {
    if (!version || version !== tools[tool]?.baseline) return undefined
    const onCanary = consumer !== undefined && isOnCanary.get(`${consumer} ${tool}`)
    return onCanary === undefined ? undefined : onCanary ? 'earlier canary' : 'earlier'
  }

  const filter = { tool: toolFilterOf(target), since: started.time - IN_USE_MS, until: started.time }
  const [{ records }, usage] = await Promise.all([calls.query({ ...filter, limit: MOST_CALLS }), calls.usage(filter)])
  for (const record of records) {
    const part = record.reason !== 'copy' && partOf(record)
    if (part) countCall(board.tally(part, record.tool ?? '').baseline, record)
  }
  // The latest calls are mostly a busy tool's, so a rare one shows only in the sums.
  for (const { tool = '', calls: all, errors } of usage.filter(partOf)) {
    const refused = Object.entries(errors).filter(([code]) => !isCounted(code as CallCode))
    board.tally('used -1', tool).baseline.calls += refused.reduce((left, [, count]) => left - count, all)
  }
}
