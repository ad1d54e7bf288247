import * as z from 'zod'
import { contractField, nameField, resultTokensField, tagsField, toolPatternField } from './fields.ts'
import { claimsField } from './token.ts'

const limitSpec = z
  .strictObject({
    tools: z
      .array(toolPatternField)
      .min(1)
      .optional()
      .describe('Patterns of the tools that count towards this limit. By default, all.'),
    rate: z
      .string()
      .regex(/^[1-9]\d{0,8}\/(?:[1-9]\d{0,3})?[smhd]$/, 'Write calls and a period, such as 10/s, 600/m or 100/15m.')
      .optional()
      .describe('Calls and a period, such as 10/s, 600/m or 100/15m.'),
    cost: z
      .string()
      .regex(
        /^(?=[\d.]*[1-9])\d{1,12}(?:\.\d{1,6})?\/(?:[1-9]\d{0,3})?[smhd]$/,
        'Write an amount and a period, such as 50/d or 2.5/12h.',
      )
      .optional()
      .describe("A budget in the unit of the tools' `cost`, and a period, such as 50/d."),
    concurrency: z.int().positive().optional().describe('How many calls may run at once.'),
    per: z
      .array(z.enum(['tool', 'subject']))
      .optional()
      .describe('Count each of these apart.'),
  })
  .refine(
    ({ rate, cost, concurrency }) => rate ?? cost ?? concurrency,
    'A limit needs a rate, a cost or a concurrency.',
  )

export type LimitSpec = z.infer<typeof limitSpec>

const itemGrantsField = z.record(nameField, z.array(z.string().min(1))).optional()

/** What a consumer may use. It holds no token, so all of it can enter the log. */
export const consumerSpec = z.strictObject({
  anonymous: z.boolean().optional().describe('Serve requests without a token as this consumer, on loopback only.'),
  claims: claimsField.optional().describe('A JWT with all of these claims is this consumer.'),
  tools: contractField.optional().describe('The contract: tool patterns and their version constraints.'),
  deny: z.array(toolPatternField).optional().describe('Tool patterns that beat every grant.'),
  resources: itemGrantsField.describe(
    'By namespace, patterns of the URIs that it may read, such as orders://customers/${caller.subject}. Default: all, but none where a policy covers the namespace.',
  ),
  prompts: itemGrantsField.describe('The same for the names of prompts.'),
  pool: nameField.optional().describe('The pool that its versions come from. Default: stable.'),
  pools: z
    .array(
      z.strictObject({
        match: tagsField.describe('Tags that the caller must all have.'),
        pool: nameField.describe('The pool for such a caller.'),
      }),
    )
    .optional()
    .describe("Pools by the caller's tags; the first match wins."),
  expose: z
    .enum(['all', 'search', 'code'])
    .optional()
    .describe(
      'What an MCP client is shown: all its tools, the tools that search and call them, or those that search them and run scripts. Default: all.',
    ),
  maxResultTokens: resultTokensField.describe(
    'A larger result is kept aside, and a preview is given. Default: 8000 where the reader is surely a model, else no limit.',
  ),
  preload: z.array(toolPatternField).optional().describe('Tool patterns that are shown without a search.'),
  stages: z
    .record(nameField, z.array(toolPatternField))
    .optional()
    .describe('Named subsets of the contract, as tool patterns.'),
  tags: tagsField.optional().describe('For pools, policies and rollouts.'),
  limits: z.array(limitSpec).optional().describe('A call must pass every entry that applies.'),
  asserts: z.array(nameField).optional().describe('What this consumer may state per request: subject, and tag names.'),
})

export type ConsumerSpec = z.infer<typeof consumerSpec>
