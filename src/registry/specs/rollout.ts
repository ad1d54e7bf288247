import * as z from 'zod'
import { durationField, toolPatternField } from './fields.ts'
import { urlField } from './source.ts'

const STEP_HINT = 'A step is replay, shadow, compare, or a percentage above 0 and up to 100.'

const stepsField = z
  .array(
    z.union([
      z.enum(['replay', 'shadow', 'compare'], STEP_HINT),
      z.number(STEP_HINT).gt(0, STEP_HINT).max(100, STEP_HINT),
    ]),
  )
  .min(1)
  .max(20)

const pathsField = z
  .array(
    z
      .string()
      .max(500)
      .regex(
        /^(?:\$?\[[\d*]*\]|[^.[\]/\s][^.[\]]*)(?:\[[\d*]*\]|\.[^.[\]]+)*$/,
        'Write a path such as customer.email, items[].price or **.updated_at.',
      ),
  )
  .max(200)

const shareField = z.number().min(0).max(1, 'Write a share from 0 to 1, such as 0.02 for 2%.')
const factorField = z.number().min(1, 'Write a factor of at least 1, such as 1.5.')

export const gatesSpec = z.strictObject({
  errors: shareField.optional().describe("How far the error rate may exceed the baseline's. Default: 0.01."),
  invalidOutputs: shareField.optional().describe('The same for results that break their schema. Default: 0.005.'),
  latency: factorField.optional().describe('How many times as slow the candidate may be. Default: 1.5.'),
  cost: factorField.optional().describe('How many times as costly. Default: 1.25.'),
  differences: shareField.optional().describe('The share of answers that may differ. Default: 0.02.'),
})

export const equalitySpec = z.strictObject({
  ignore: pathsField.optional().describe('Paths in a result that may differ.'),
  unordered: pathsField.optional().describe('Paths of arrays whose order means nothing.'),
  tolerance: z.number().nonnegative().optional().describe('How far apart two numbers may be. Default: 0.'),
})

/** The config's defaults for every rollout, and what one rollout says over them. */
export const rolloutSpec = z.strictObject({
  steps: stepsField
    .optional()
    .describe('In order; a number is a percentage of callers. Default: replay, shadow, compare, 5, 25, 50, 100.'),
  advance: z
    .enum(['auto', 'manual'])
    .optional()
    .describe(
      'With manual, each step waits for `promote`; with auto, none. By default only the first live calls of a write do.',
    ),
  minCalls: z.int().min(1).optional().describe('How many calls the candidate must get in a step. Default: 200.'),
  minTime: durationField.optional().describe('The least time that a step lasts. Default: 0s.'),
  confidence: z.number().min(0.9).lt(1).optional().describe('How sure a gate must be to fail. Default: 0.995.'),
  gates: gatesSpec.optional().describe('How much worse than the baseline the candidate may be.'),
  equality: equalitySpec.optional().describe('Which differences between two answers do not count.'),
})

export type RolloutSpec = z.infer<typeof rolloutSpec>
export type EqualitySpec = z.infer<typeof equalitySpec>

/** What a rollout was started with. It is in the change log, so every node judges alike. */
export interface RolloutSettings {
  readonly advance: 'auto' | 'manual'
  readonly minCalls: number
  readonly minTimeMs: number
  readonly confidence: number
  readonly gates: Required<z.infer<typeof gatesSpec>>
  readonly equality: EqualitySpec
}

export const recordingSpec = z.strictObject({
  tools: z.array(toolPatternField).min(1).describe('Patterns of the tools whose calls are recorded.'),
  sample: shareField.optional().describe('The share of calls that is kept. Default: 0.1.'),
  redact: pathsField.optional().describe('Paths in arguments and results whose values are never stored.'),
  keep: durationField.optional().describe('How long a recording is kept. Default: 7d.'),
})

export type RecordingSpec = z.infer<typeof recordingSpec>

export const EVENT_TYPES = [
  'rollout.started',
  'rollout.advanced',
  'rollout.stepped-back',
  'rollout.paused',
  'rollout.resumed',
  'rollout.stalled',
  'rollout.released',
  'rollout.rolled-back',
  'rollout.cancelled',
  'version.rolled-back',
  'source.breaking-change',
  'source.drift',
  'tool.blocked',
  'tool.unblocked',
  'consumer.revoked',
  'token.revoked',
  'drill.failed',
  'approval.requested',
] as const

export const webhookSpec = z.strictObject({
  url: urlField.describe('Where each event is posted, as JSON.'),
  secret: z.string().min(1).optional().describe('Signs each request, as the Standard Webhooks specification says.'),
  events: z.array(z.enum(EVENT_TYPES)).min(1).optional().describe('The types of event that are posted. Default: all.'),
})

export type WebhookSpec = z.infer<typeof webhookSpec>
