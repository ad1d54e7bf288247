import { DAY_MS } from '../../base/duration.ts'
import { Cases, EVERY, measured, noData, type Rule } from './rule.ts'

const RESOLVE_TARGET_MS = 10
const CALLS_SAMPLED = 5000

export const fastResolver: Rule = {
  id: 'fast-resolver',
  title: `Resolver p99 is under ${RESOLVE_TARGET_MS} ms`,
  unit: 'ms',
  target: `under ${RESOLVE_TARGET_MS} ms`,
  fix: 'Resolving reads only memory, so look for a node that is short of CPU or memory. A slow call counts for 24 hours.',
  async measure({ calls }, now) {
    const { records } = await calls.query({ since: now - DAY_MS, limit: CALLS_SAMPLED })
    const resolved = records.filter(({ version }) => version !== undefined).sort((a, b) => b.resolveMs - a.resolveMs)
    const p99 = resolved[Math.floor(resolved.length / 100)]?.resolveMs
    if (p99 === undefined) return noData('No call was resolved in the last 24 hours.')
    const passes = p99 < RESOLVE_TARGET_MS
    const slow = passes ? [] : resolved.filter(({ resolveMs }) => resolveMs >= RESOLVE_TARGET_MS)
    const offenders = slow.map(({ id, tool, version, consumer, resolveMs }) => ({
      name: `${tool}@${version}`,
      problem: `The call ${id} took ${rounded(resolveMs)} ms to resolve.`,
      tool,
      version,
      consumer,
    }))
    return measured(passes, rounded(p99), `${rounded(p99)} ms (calls: ${resolved.length})`, offenders)
  },
}

export const callsRecorded: Rule = {
  id: 'calls-recorded',
  title: 'Every call is recorded with agent, tool, version and result',
  ...EVERY,
  fix: 'Name a consumer in every task and call. Records are dropped only while the store is away or refuses them. A past call counts for 24 hours.',
  async measure({ calls }, now) {
    const cases = new Cases()
    // The pipeline gives each record its result, and its tool and version wherever the call came to have them.
    for (const { consumer, tool, calls: count } of await calls.usage({ since: now - DAY_MS, by: ['consumer', 'tool'] }))
      cases.add(
        !consumer && { name: tool ?? 'unknown tools', tool, problem: `Calls with no consumer: ${count}.` },
        count,
      )
    const { dropped } = calls
    if (dropped > 0) cases.add({ name: 'this node', problem: `Records dropped since it started: ${dropped}.` }, dropped)
    else if ((await calls.lastLoss()) > now - DAY_MS)
      cases.add({
        name: 'the store',
        problem: 'Another node, or an earlier run, dropped records or cannot write them.',
      })
    return cases.share('calls', 'No call was made in the last 24 hours.')
  },
}

function rounded(milliseconds: number): number {
  return Number(milliseconds.toPrecision(3))
}
