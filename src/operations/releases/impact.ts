import * as z from 'zod'
import type { Scope } from '../../access/scope.ts'
import { mayReach } from '../../analysis/contract-key.ts'
import { everyScope } from '../../analysis/moves.ts'
import { DAY_MS, toMilliseconds } from '../../base/duration.ts'
import { ToolcribError } from '../../base/errors.ts'
import { groupBy } from '../../base/group-by.ts'
import { forEachPaced } from '../../base/pace.ts'
import { predictImpact, type History, type ProposedChange } from '../../check/impact/impact.ts'
import { GAPS, IMPACT_VERDICTS, type Gap } from '../../check/impact/verdict.ts'
import { definitionProblem } from '../../registry/definition.ts'
import { requireTool } from '../../registry/lookup.ts'
import type { Tool } from '../../registry/model.ts'
import { bridgeSpec, destinationOf } from '../../registry/specs/bridge.ts'
import { durationField, toolIdField, traitsSpec, versionField } from '../../registry/specs/fields.ts'
import { jsonObjectField } from '../../registry/specs/manifest.ts'
import type { RecordedCall } from '../../store/recordings.ts'
import type { Usage } from '../../store/usage.ts'
import type { Core } from '../core.ts'
import { operation } from '../operation.ts'
import { definitionShape } from '../shapes.ts'
import { usageOf } from './recent-use.ts'

const verdictShape = z.enum(IMPACT_VERDICTS)

const consumerImpactShape = z.object({
  consumer: z.string().optional().describe("Absent for the host's own calls."),
  version: z.string().describe('The version that it has now.'),
  constraint: z.string(),
  exposed: z.boolean().describe('Whether it gets the change without changing its contract.'),
  bridge: z.string().optional().describe('The bridge through which the verdict is given.'),
  verdict: verdictShape,
  message: z.string(),
  calls: z.int(),
  share: z.number().optional().describe('Of its calls, those known to break.'),
  gaps: z.array(z.enum(Object.keys(GAPS) as Gap[])).describe('What is not known.'),
  changes: z
    .array(z.object({ message: z.string(), least: z.int(), most: z.int() }))
    .describe('Each break, with how many of the calls it touches.'),
  replay: z
    .object({ calls: z.int(), rejected: z.int(), undecided: z.int(), example: z.string().optional() })
    .optional(),
  locks: z.array(z.string()).describe('The labels of its registered locks that the change does not satisfy.'),
})

export const impactOperations = {
  'POST /v1/impact': operation({
    name: 'impact',
    summary: 'Whose calls a change would break, by contracts, counted and recorded calls, and locks',
    role: 'viewer',
    input: z.strictObject({
      changes: z
        .array(
          z.strictObject({
            id: toolIdField,
            version: versionField.optional().describe('Without one, the tool changes in place.'),
            definition: definitionShape.optional().describe('Without one, the tool is removed.'),
            responseSchema: jsonObjectField.optional().describe('What an OpenAPI operation is to answer.'),
            traits: traitsSpec.optional().describe('By default, as they are.'),
          }),
        )
        .max(10_000),
      bridges: z
        .array(bridgeSpec)
        .max(1000)
        .default([])
        .describe("Those that come with the changes. The registry's own count too."),
      window: durationField
        .refine((text) => !(toMilliseconds(text) < 1 || toMilliseconds(text) > 3650 * DAY_MS), 'Use 1ms to 3650d.')
        .default('30d'),
    }),
    output: z.object({
      verdict: verdictShape,
      window: z.string(),
      tools: z.array(
        z.object({
          id: z.string(),
          version: z.string().optional(),
          verdict: verdictShape,
          consumers: z.array(consumerImpactShape),
        }),
      ),
    }),
    async handler({ changes, window, bridges: given }, { core }) {
      const { catalog, gateway, limits } = core
      const proposals: (ProposedChange & { id: string; tool: Tool })[] = []
      const bridges = [...given, ...[...catalog.bridges.values()].map(({ spec }) => spec)]
      const ends = new Set(bridges.map(({ to }) => destinationOf(to).tool))
      const successors = [
        ...[...ends]
          .flatMap((id) => catalog.tools.get(id ?? '')?.versions.toReversed() ?? [])
          .map((each) => ({ ...each, id: each.tool })),
        ...changes.flatMap(({ definition, traits = {}, ...change }) =>
          definition && ends.has(change.id) ? { ...change, definition, traits } : [],
        ),
      ]
      await forEachPaced(changes, (change) => {
        const problem = change.definition && definitionProblem(change.definition, limits, change.version === undefined)
        if (problem) throw new ToolcribError('invalid', 'invalid_definition', `${change.id}: ${problem}.`)
        // A new tool has no callers. It is only here because a bridge leads to it.
        if (ends.has(change.id) && !catalog.tools.get(change.id)) return
        proposals.push({ ...change, bridges, successors, tool: requireTool(catalog, change.id) })
      })
      const historyOf = await readHistories(
        core,
        changes.map(({ id }) => id),
        window,
      )
      const scopes = everyScope(catalog)
      const concerned = new Map<string, Scope[]>()
      const tools: (ReturnType<typeof predictImpact> & { id: string; version?: string })[] = []
      await forEachPaced(proposals, ({ id, tool, ...proposal }) => {
        const near = concerned.get(tool.namespace) ?? scopes.filter((scope) => mayReach(scope, tool.namespace))
        concerned.set(tool.namespace, near)
        tools.push({ id, version: proposal.version, ...predictImpact(gateway, near, tool, proposal, historyOf(id)) })
      })
      const verdicts = new Set(tools.map(({ verdict }) => verdict))
      return { verdict: IMPACT_VERDICTS.find((each) => verdicts.has(each)) ?? 'compatible', window, tools }
    },
  }),
}

async function readHistories(core: Core, ids: readonly string[], window: string): Promise<(id: string) => History> {
  const { calls, store } = core
  const since = Date.now() - toMilliseconds(window)
  await core.rollouts.flush()
  const droppedRecords = (await calls.lastLoss()) >= since
  const byTool = (sums: readonly Usage[]): Map<string | undefined, Usage[]> => groupBy(sums, ({ tool }) => tool)
  const usage = byTool(await usageOf(core, ids, { since }))
  const earlier = byTool(await usageOf(core, ids, { until: since, by: ['tool', 'consumer'] }))
  const recorded = await store.recordings.recordedTools()
  const recordings = new Map<string, RecordedCall[]>()
  for (const id of ids) if (recorded.has(id)) recordings.set(id, await store.recordings.calls(id, undefined, since))
  return (id) => ({
    window,
    usage: usage.get(id) ?? [],
    earlier: earlier.get(id) ?? [],
    recordings: recordings.get(id) ?? [],
    droppedRecords,
  })
}
