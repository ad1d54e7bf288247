import { DAY_MS } from '../../base/duration.ts'
import { groupBy } from '../../base/group-by.ts'
import { referenceOf } from '../../registry/model.ts'
import { namespaceOf } from '../../registry/names.ts'
import type { Usage, UsageFilter } from '../../store/usage.ts'
import type { Core } from '../core.ts'

const RECENT_DAYS = 7

/** The sums of these tools' calls, in one query for each namespace. */
export async function usageOf({ calls }: Core, ids: readonly string[], filter: UsageFilter): Promise<Usage[]> {
  const wanted = new Set(ids)
  const found: Usage[][] = []
  for (const [namespace, [first, second]] of groupBy(wanted, namespaceOf))
    found.push(await calls.usage({ ...filter, tool: second === undefined ? first : `${namespace}.*` }))
  return found.flat().filter(({ tool = '' }) => wanted.has(tool))
}

/** A sentence for each consumer that has lately called one of these versions. */
export async function recentUse(core: Core, versions: readonly { tool: string; version: string }[]): Promise<string[]> {
  const wanted = new Set(versions.map(referenceOf))
  const since = Date.now() - RECENT_DAYS * DAY_MS
  const usage = await usageOf(
    core,
    versions.map(({ tool }) => tool),
    { since },
  )
  return usage.flatMap(({ consumer = 'A caller with no consumer', tool, version, calls }) =>
    wanted.has(`${tool}@${version}`)
      ? `${consumer} called ${tool}@${version} in the last ${RECENT_DAYS} days (calls: ${calls}).`
      : [],
  )
}

export function withoutCallCount(sentence: string): string {
  return sentence.replace(/ \(calls: \d+\)/, '')
}
