import * as z from 'zod'
import { ROLLOUT_EVENTS, ROLLOUT_STATES } from '../../registry/model.ts'
import { movesShape } from '../shapes.ts'

const armShape = z.object({
  calls: z.int().describe("Without those that ended by the caller's own mistake."),
  errors: z.int(),
  invalidOutputs: z.int(),
  errorRate: z.number().optional(),
  p50Ms: z.number().optional(),
  p95Ms: z.number().optional(),
  meanCost: z.number().optional(),
})

const figuresShape = z.object({
  baseline: armShape,
  candidate: armShape,
  compared: z.int(),
  uncompared: z.int().describe('Answers that left nothing to compare: all noise, or too large.'),
  different: z.int().describe('Answers that differ in more than noise.'),
  dropped: z.int().describe('Copies that were not made, because too many were under way.'),
})

const gateShape = z.object({
  gate: z.enum(['availability', 'errors', 'invalidOutputs', 'latency', 'cost', 'differences']),
  verdict: z
    .enum(['pass', 'wait', 'fail', 'off', 'undecided'])
    .describe('`off` has nothing to judge in this step. `undecided` was still waiting when the rollout ended.'),
  reason: z.string(),
  tool: z.string().optional().describe('The tool that the verdict rests on, where it is one of several.'),
  baseline: z.number().optional().describe('A rate from 0 to 1, median milliseconds, or mean cost.'),
  candidate: z.number().optional(),
  limit: z.number().optional().describe("The candidate's figure may be this high."),
  evidence: z.number().optional().describe('From 0 to 1; at 1 the gate is sure that the candidate is worse.'),
})

const differenceShape = z.object({
  tool: z.string(),
  path: z.string().describe('Such as $.items[].price.'),
  count: z.int(),
  noise: z.boolean().describe('The baseline differs from itself here, so it does not count.'),
  example: z
    .object({ arguments: z.unknown(), baseline: z.unknown().optional(), candidate: z.unknown().optional() })
    .optional()
    .describe('Where the tool is recorded, for operators who may change its namespace.'),
})

const toolsShape = z.array(z.object({ tool: z.string(), baseline: z.string().optional(), candidate: z.string() }))

const stepShape = z.object({
  name: z.string().describe('replay, shadow, hold, compare, or a percentage such as 5%.'),
  kind: z.enum(['replay', 'shadow', 'hold', 'compare', 'ramp']),
  percent: z.number().optional(),
  status: z.enum(['pending', 'current', 'passed', 'promoted', 'skipped', 'failed', 'stopped']),
  skipped: z.string().optional().describe('Why this step can get no traffic, or too little to end.'),
  estimatedMs: z.number().optional().describe('How long it takes, going by the traffic before the rollout.'),
})

export const rolloutSummaryShape = z.object({
  id: z.string(),
  target: z.string(),
  state: z.enum(ROLLOUT_STATES),
  reason: z.string().describe('Why it last changed.'),
  pool: z.string(),
  match: z.record(z.string(), z.string()).optional(),
  tools: toolsShape,
  steps: z.array(stepShape),
  step: z.int().describe('The index of the current step, or of the one at which it ended.'),
  percent: z.number().describe('The share of callers that the candidate answers now.'),
  startedAt: z.iso.datetime(),
  startedBy: z.string(),
  updatedAt: z.iso.datetime(),
})

export const planShape = rolloutSummaryShape.extend({
  dryRun: z.boolean(),
  consumers: z.array(z.string()).describe('Those whose constraint admits the candidate.'),
  notes: z.array(z.string()),
})

export const rolloutShape = rolloutSummaryShape.extend({
  waiting: z.string().optional().describe('What the current step waits for.'),
  stalled: z.boolean().describe('Whether the current step gets too few calls to end.'),
  untried: z.string().optional().describe('Names the tools of a namespace whose candidate has had no call.'),
  minCalls: z.int(),
  gates: z.array(gateShape).describe('Of the current step.'),
  figures: figuresShape.describe('Of the current step.'),
  steps: z.array(stepShape.extend({ figures: figuresShape.optional() })),
  timeline: z.object({
    widthMs: z.int(),
    points: z.array(z.object({ time: z.iso.datetime(), baseline: armShape, candidate: armShape })),
  }),
  differences: z.array(differenceShape),
  history: z.array(
    z.object({
      time: z.iso.datetime(),
      actor: z.string(),
      event: z.enum(ROLLOUT_EVENTS),
      step: z.int(),
      reason: z.string(),
    }),
  ),
})

export const replayShape = z.object({
  tools: toolsShape,
  verdict: z.enum(['pass', 'wait', 'fail']).describe('`wait` is too few calls to tell.'),
  recorded: z.int(),
  figures: figuresShape,
  gates: z.array(gateShape),
  differences: z.array(differenceShape),
  notes: z.array(z.string()),
})

export const drillShape = z.object({
  versions: z.array(z.string()),
  ok: z.boolean(),
  moves: movesShape,
  probes: z.array(z.object({ tool: z.string(), version: z.string(), ok: z.boolean(), detail: z.string() })),
  problems: z.array(z.string()),
})
