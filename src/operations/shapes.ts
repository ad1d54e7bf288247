import * as z from 'zod'
import { DURATION, toMilliseconds } from '../base/duration.ts'
import { EFFECTS } from '../base/tool.ts'
import { DEFAULT_POOL, type Stamp } from '../registry/model.ts'
import { splitReference } from '../registry/pattern.ts'
import { nameField } from '../registry/specs/fields.ts'
import { jsonObjectField } from '../registry/specs/manifest.ts'
import { STANDINGS } from '../resolver/standing.ts'

export const reasonField = z.string().min(1).max(1000).optional().describe('Why, for the audit trail.')
export const forceField = z.boolean().optional().describe('Go ahead in spite of the objections.')
export const targetField = z.string().describe('ID@VERSION, or NAMESPACE.*@VERSION for all of them together.')
/** Text that is copied from a page often brings a blank along. */
export const filterField = z
  .string()
  .trim()
  .transform((text) => text || undefined)
  .optional()
export const poolField = nameField.default(DEFAULT_POOL)
export const acceptUnknownField = z
  .boolean()
  .optional()
  .describe("An admin's word that what could not be decided is compatible. Needs a reason.")

export const effectShape = z.enum(EFFECTS)
export const standingShape = z.enum(STANDINGS)
export const verdictShape = z.enum(['compatible', 'breaking', 'unknown'])
export const bumpShape = z.enum(['none', 'patch', 'minor', 'major'])

export const definitionShape = z
  .looseObject({
    name: z.string(),
    title: z.string().optional(),
    description: z.string().optional(),
    inputSchema: jsonObjectField,
    outputSchema: jsonObjectField.optional(),
    annotations: jsonObjectField.optional(),
  })
  .describe('An MCP Tool.')

export const deprecationShape = z.object({
  replacement: z.string().optional(),
  sunset: z.string().optional(),
  message: z.string().optional(),
})

export const stampShape = z.object({
  revision: z.int(),
  time: z.iso.datetime(),
  actor: z.string(),
  reason: z.string().optional(),
})

export function showStamp({ revision, time, actor, reason }: Stamp): z.output<typeof stampShape> {
  return { revision, time: new Date(time).toISOString(), actor, reason }
}

const sideShape = z.object({ verdict: verdictShape, witness: z.unknown().optional() })

export const comparisonShape = z.object({
  verdict: verdictShape,
  bump: bumpShape,
  changes: z.array(
    z.object({
      class: z.enum([
        'documentation',
        'optional-added',
        'constraint-changed',
        'required-added',
        'removed',
        'behaviour-changed',
      ]),
      side: z.enum(['input', 'output', 'tool']),
      path: z.string(),
      verdict: verdictShape,
      bump: bumpShape,
      message: z.string(),
      witness: z.unknown().optional(),
      renamedTo: z.string().optional(),
      keyword: z.string().optional(),
    }),
  ),
  input: sideShape,
  output: sideShape,
})

/** A moment, read as milliseconds since the epoch. */
export const momentField = z
  .string()
  .describe('An ISO date or time, or how long ago: 15m, 24h, 30d.')
  .transform((text) =>
    DURATION.test(text) ? Date.now() - toMilliseconds(text) : /^\d{4}-/.test(text) ? Date.parse(text) : Number.NaN,
  )
  .refine((time) => !Number.isNaN(time), 'Write an ISO date such as 2027-01-31, or how long ago, such as 24h.')

/** Lists show a tool as `id@version`, or by its handle, so their filters take those too. */
export function withVersionApart<Filter extends { tool?: string; version?: string }>(filter: Filter): Filter {
  const { tool, version } = splitReference(filter.tool?.replace(/#\w*$/, '') ?? '')
  return version ? { ...filter, tool, version } : filter
}

export const movesShape = z
  .array(
    z.object({
      consumer: z.string(),
      pool: z.string(),
      tool: z.string(),
      from: z.string().optional(),
      to: z.string().optional(),
    }),
  )
  .describe('Who gets another version; without `to`, none.')
