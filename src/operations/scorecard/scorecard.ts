import * as z from 'zod'
import { operation } from '../operation.ts'
import { constraintsResolve, noOverdueConsumers } from './consumers.ts'
import { noDrift, stagedRemovals } from './endings.ts'
import { approvedBreaks, drilledRollback, provedVerdicts, rolledOutUpgrades } from './releases.ts'
import { scoreShape, type Rule } from './rule.ts'
import { callsRecorded, fastResolver } from './traffic.ts'
import { statedVersions, traceableChanges } from './versions.ts'

const RULES: readonly Rule[] = [
  statedVersions,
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
        rules.push({ id, number: rules.length + 1, title, ...(await rule.measure(core, now)), unit, target, fix })
      }
      const count = (wanted: string): number => rules.filter(({ status }) => status === wanted).length
      return { rules, passed: count('pass'), failed: count('fail'), noData: count('no-data') }
    },
  }),
}
