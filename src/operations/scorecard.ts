import * as z from 'zod'
import type { Core } from './core.ts'
import { operation } from './operation.ts'
import { constraintsResolve, noOverdueConsumers } from './scorecard/consumers.ts'
import { noDrift, stagedRemovals } from './scorecard/endings.ts'
import { approvedBreaks, drilledRollback, provedVerdicts, rolledOutUpgrades } from './scorecard/releases.ts'
import { scoreShape, type Measurement, type Rule } from './scorecard/rule.ts'
import { callsRecorded, fastResolver } from './scorecard/traffic.ts'
import { ownVersions, traceableChanges } from './scorecard/versions.ts'

const RULES: readonly Rule[] = [
  ownVersions,
  traceableChanges,
  provedVerdicts,
  approvedBreaks,
  constraintsResolve,
  noOverdueConsumers,
  fastResolver,
  rolledOutUpgrades,
  drilledRollback,
  callsRecorded,
  stagedRemovals,
  noDrift,
]

const REUSE_MS = 10 * 60_000

const remembered = new WeakMap<Core, { revision: number; time: number; byRule: Map<Rule, Measurement> }>()

/** Walking a large Catalog takes a second, and a console asks again and again. */
async function measure(rule: Rule, core: Core, now: number): Promise<Measurement> {
  const { revision } = core.catalog
  let known = remembered.get(core)
  if (known?.revision !== revision || now - known.time > REUSE_MS)
    remembered.set(core, (known = { revision, time: now, byRule: new Map() }))
  const measurement = known.byRule.get(rule) ?? (await rule.measure(core, now))
  if (!rule.live) known.byRule.set(rule, measurement)
  return measurement
}

export const scorecardOperations = {
  'GET /v1/scorecard': operation({
    name: 'scorecard',
    summary: "Twelve rules of good practice, measured from the registry's own data",
    role: 'viewer',
    input: z.strictObject({}),
    output: z.object({ rules: z.array(scoreShape), passed: z.int(), failed: z.int(), noData: z.int() }),
    async handler(_, { core }) {
      const now = Date.now()
      const rules: z.output<typeof scoreShape>[] = []
      for (const rule of RULES) {
        const { id, title, unit, target, fix } = rule
        rules.push({ id, number: rules.length + 1, title, ...(await measure(rule, core, now)), unit, target, fix })
      }
      const count = (wanted: string): number => rules.filter(({ status }) => status === wanted).length
      return { rules, passed: count('pass'), failed: count('fail'), noData: count('no-data') }
    },
  }),
}
