import * as z from 'zod'
import { contractField, nameField, tagsField, toolPatternField } from './fields.ts'

/** What a consumer may use. It holds no token, so all of it can enter the log. */
export const consumerSpec = z.strictObject({
  anonymous: z.boolean().optional().describe('Serve requests without a token as this consumer, on loopback only.'),
  tools: contractField.optional().describe('The contract: tool patterns and their version constraints.'),
  deny: z.array(toolPatternField).optional(),
  pool: nameField.optional().describe('Default: stable.'),
  pools: z
    .array(z.strictObject({ match: tagsField, pool: nameField }))
    .optional()
    .describe("Pools by the caller's tags; the first match wins."),
  expose: z.enum(['all', 'search']).optional().describe('Default: all.'),
  preload: z.array(toolPatternField).optional(),
  stages: z.record(nameField, z.array(toolPatternField)).optional(),
  tags: tagsField.optional(),
  asserts: z.array(nameField).optional().describe('What this consumer may state per request: subject, and tag names.'),
})

export type ConsumerSpec = z.infer<typeof consumerSpec>
