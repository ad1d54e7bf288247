import * as z from 'zod'
import { tryConstraint } from '../constraint.ts'
import { splitReference } from '../pattern.ts'
import { nameField, tagsField, toolIdField, toolPatternField, versionField } from './fields.ts'

const MOST_TOOLS = 10_000

const selectorField = z.string().refine((reference) => {
  const { tool, version } = splitReference(reference)
  return toolPatternField.safeParse(tool).success && (version === undefined || tryConstraint(version) !== undefined)
}, 'Write a tool pattern such as orders.*, or one with a constraint, such as orders.*@^1.')

/** The versions that an agent was tested with. */
export const lockSpec = z.strictObject({
  consumer: nameField,
  only: z
    .array(selectorField.max(400))
    .max(1000)
    .optional()
    .describe('The tools that the agent uses, each pattern with the constraint that it asks for, if any.'),
  tools: z
    .record(
      toolIdField,
      z.strictObject({
        version: versionField,
        digest: z.string().regex(/^[\da-f]{64}$/, 'A digest is 64 hexadecimal digits.'),
      }),
    )
    .refine((tools) => Object.keys(tools).length > 0, 'A lock needs at least one tool.')
    .refine((tools) => Object.keys(tools).length <= MOST_TOOLS, `A lock holds at most ${MOST_TOOLS} tools.`),
})

/** The file also keeps what the command stated, so that a later one asks as the same caller. */
export const lockFileSpec = lockSpec.extend({ stage: nameField.optional(), tags: tagsField.optional() })

export type Lock = z.infer<typeof lockSpec>
