import validVersion from 'semver/functions/valid.js'
import * as z from 'zod'
import { DAY_MS, DURATION, toMilliseconds } from '../../base/duration.ts'
import { quoted } from '../../base/problems.ts'
import { EFFECTS } from '../../base/tool.ts'
import { describeBadConstraint, tryConstraint } from '../constraint.ts'
import { NAME, toolIdProblem } from '../names.ts'

export const nameField = z.string().regex(NAME, 'Use up to 64 letters, digits, "_" and "-".')

export const toolIdField = z
  .string()
  .refine((id) => !toolIdProblem(id), { error: ({ input }) => toolIdProblem(String(input)) })

export const toolPatternField = z.string().refine((text) => /^(?:[^.@]*\*[^@]*|[^.@]+\.[^@]+)$/.test(text), {
  error: ({ input }) => `${quoted(input)} fits no tool id. Write namespace.name, or namespace.* for all its tools.`,
})

const describeBadVersion = ({ input }: { input?: unknown }): string =>
  input === undefined
    ? 'A version is needed, such as "1.0.0".'
    : `${quoted(input)} is not a version. Write all three numbers, such as "1.10.0".`

export const versionField = z
  .string({ error: describeBadVersion })
  .refine((text) => validVersion(text) === text, { error: describeBadVersion })

const constraintField = z
  .string({ error: ({ input }) => `${describeBadConstraint(input)} In YAML, put it in quotes.` })
  .refine((text) => tryConstraint(text) !== undefined, { error: ({ input }) => describeBadConstraint(input) })

/** Tool patterns, each with the versions that it allows. */
export const contractField = z.record(toolPatternField, constraintField)

const NEEDS_UNIT = 'Write a duration with its unit, such as 500ms, 60s, 5m, 12h or 30d.'

export const durationField = z.string(NEEDS_UNIT).regex(DURATION, NEEDS_UNIT)

/** For durations that drive a timer: Node runs a longer one at once. */
export const timerField = durationField.refine(
  (text) => !(toMilliseconds(text) < 1 || toMilliseconds(text) > 24 * DAY_MS),
  'Use a duration from 1ms to 24d.',
)

export const schemaUrlField = z.string().optional().describe("Where editors find this file's JSON Schema.")

export const tagsField = z.record(nameField, z.string())

/** A value of the caller's identity, for `bind` and `forward`. */
export const identityField = z
  .string()
  .regex(
    /^caller\.(?:consumer|subject|stage|tags\.[\w-]+)$/,
    'Use caller.subject, caller.consumer, caller.stage or caller.tags.NAME.',
  )

/** The operator's word on a tool, beside its definition. */
export const traitsSpec = z.strictObject({
  effect: z.enum(EFFECTS).optional().describe('Only a read is retried, shadowed or replayed. Default: write.'),
  categories: z.array(z.string().min(1)).optional().describe('For browsing and filtering a search.'),
  examples: z.array(z.string().min(1)).optional().describe('Requests that the tool answers; they feed search.'),
  cost: z.number().nonnegative().optional().describe('The cost of one call, in any unit.'),
})

export type Traits = z.infer<typeof traitsSpec>

/** Any fewer, and a preview could not hold its handle and its note. */
export const resultTokensField = z.int().min(200).optional()

/** What a source's `overrides` can set: traits, and how a tool is shown and checked. */
export const overrideSpec = traitsSpec.extend({
  description: z.string().optional().describe("Shown and searched in place of the tool's own."),
  validate: z
    .boolean()
    .optional()
    .describe('false passes calls and results on without checking them against its schemas.'),
  maxResultTokens: resultTokensField.describe(
    "A larger result is kept aside, and a model gets a preview. Default: its consumer's.",
  ),
  maxSchemaTokens: z
    .int()
    .min(100)
    .optional()
    .describe('A larger input schema is shown only to a depth that fits. Default: 6000.'),
})

export type Override = z.infer<typeof overrideSpec>
