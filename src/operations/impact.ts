import * as z from 'zod'
import { toMilliseconds } from '../base/duration.ts'
import { ToolcribError } from '../base/errors.ts'
import { predictImpact } from '../check/impact/impact.ts'
import { GAPS, IMPACT_VERDICTS, type Gap } from '../check/impact/verdict.ts'
import { definitionProblem } from '../registry/definition.ts'
import { requireTool } from '../registry/lookup.ts'
import { durationField, toolIdField, traitsSpec, versionField } from '../registry/specs/fields.ts'
import { operation } from './operation.ts'
import { definitionShape } from './shapes.ts'

const verdictShape = z.enum(IMPACT_VERDICTS)

const consumerImpactShape = z.object({
  consumer: z.string().optional().describe("Absent for the host's own calls."),
  version: z.string().describe('The version that it has now.'),
  constraint: z.string(),
  exposed: z.boolean().describe('Whether it gets the change without changing its contract.'),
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
            traits: traitsSpec.optional().describe('By default, as they are.'),
          }),
        )
        .max(10_000),
      window: durationField
        .refine((text) => !(toMilliseconds(text) < 1 || toMilliseconds(text) > 3650 * 86_400_000), 'Use 1ms to 3650d.')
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
    async handler({ changes, window }, { core }) {
      const since = Date.now() - toMilliseconds(window)
      await core.rollouts.flush()
      const droppedRecords = (await core.calls.lastLoss()) >= since
      const tools = []
      for (const { id, ...proposal } of changes) {
        const problem = proposal.definition && definitionProblem(proposal.definition, core.limits)
        if (problem) throw new ToolcribError('invalid', 'invalid_definition', `${id}: ${problem}.`)
        const [usage, earlier, recordings] = await Promise.all([
          core.calls.usage({ tool: id, since }),
          core.calls.usage({ tool: id, until: since, by: ['consumer'] }),
          core.store.recordings.calls(id, undefined, since),
        ])
        const history = { window, usage, earlier, recordings, droppedRecords }
        const impact = predictImpact(core.gateway, requireTool(core.catalog, id), proposal, history)
        tools.push({ id, version: proposal.version, ...impact })
      }
      const verdicts = new Set(tools.map(({ verdict }) => verdict))
      return { verdict: IMPACT_VERDICTS.find((each) => verdicts.has(each)) ?? 'compatible', window, tools }
    },
  }),
}
