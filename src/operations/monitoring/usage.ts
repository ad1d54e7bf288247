import * as z from 'zod'
import { readableNamespaces } from '../../access/principal.ts'
import { tokenCounter } from '../../agent/tokens.ts'
import { MOST_WEIGHED, weighAll } from '../../analysis/definition-tokens.ts'
import { MINUTE_MS, DURATION, toMilliseconds } from '../../base/duration.ts'
import { CALL_CODES } from '../../base/tool.ts'
import { MAX_SEARCH_LIMIT, searchToolDefinition } from '../../call/meta-tools/meta-tools.ts'
import type { Usage } from '../../store/usage.ts'
import { callerOperation, operation } from '../operation.ts'
import { filterField, momentField, withVersionApart } from '../shapes.ts'

const DIMENSIONS = ['tool', 'version', 'consumer'] as const

const bucketField = z
  .string()
  .regex(DURATION, 'Write a duration such as 1m, 1h or 1d.')
  .transform(toMilliseconds)
  .refine((width) => width > 0 && width % MINUTE_MS === 0 && Number.isSafeInteger(width), 'Use whole minutes.')

const byField = z
  .string()
  .transform((text) => text.split(',').filter(Boolean))
  .pipe(z.array(z.enum(DIMENSIONS)))

const sumShape = z.object({
  calls: z.int().describe('Failed ones included.'),
  failed: z.int(),
  errors: z.partialRecord(z.enum(CALL_CODES), z.int()),
  meanMs: z.number(),
  cost: z.number(),
})

export const usageOperations = {
  'GET /v1/usage': operation({
    name: 'usage',
    summary: 'Sums over the calls of every node. They outlive the call records, and leave out copies',
    role: 'viewer',
    input: z.strictObject({
      tool: filterField.describe('An id, or id@version. With a final *, a prefix.'),
      version: filterField,
      consumer: filterField,
      since: momentField.prefault('24h'),
      until: momentField.optional(),
      bucket: bucketField
        .optional()
        .describe(
          'Such as 1m, 1h or 1d. Sums are kept by the minute for 3 hours, by the hour for 8 days, then by day.',
        ),
      by: byField.optional().describe('What to keep apart, with commas: tool, version, consumer. By default nothing.'),
      limit: z.coerce.number<number>().int().min(1).max(10_000).default(1000),
    }),
    output: z.object({
      items: z
        .array(
          sumShape.extend({
            time: z.iso.datetime().optional().describe('The start of the bucket. One without calls has no item.'),
            tool: z.string().optional(),
            version: z.string().optional(),
            consumer: z.string().optional(),
            lastUsed: z.iso.datetime(),
          }),
        )
        .describe('The oldest bucket first, and within a bucket the most calls first.'),
      total: sumShape,
      omitted: z.int().describe('How many items, those with the fewest calls, are past the limit.'),
    }),
    async handler({ bucket: bucketMs, by = [], limit, ...filter }, { core, operator }) {
      const sums = await core.calls.usage({
        ...withVersionApart(filter),
        namespaces: readableNamespaces(operator),
        bucketMs,
        by,
      })
      const items = sums
        .toSorted((a, b) => b.calls - a.calls)
        .slice(0, limit)
        .sort((a, b) => (a.bucket ?? 0) - (b.bucket ?? 0))
        .map((sum) => ({
          time: sum.bucket === undefined ? undefined : new Date(sum.bucket).toISOString(),
          tool: sum.tool,
          version: sum.version,
          consumer: sum.consumer,
          ...totalOf([sum]),
          lastUsed: new Date(sum.lastUsed).toISOString(),
        }))
      return { items, total: totalOf(sums), omitted: sums.length - items.length }
    },
  }),

  'POST /v1/savings': callerOperation({
    name: 'savings',
    summary: 'The definition tokens that a search saves the caller, against loading every tool that it has',
    role: 'viewer',
    input: z.strictObject({
      query: z.string(),
      category: z.string().optional(),
      limit: z.int().min(1).max(MAX_SEARCH_LIMIT).optional(),
    }),
    output: z.object({
      all: z.object({
        tools: z.int(),
        tokens: z.int(),
        estimated: z.boolean().describe(`Scaled up from a sample, as it is past ${MOST_WEIGHED} tools.`),
      }),
      loaded: z
        .object({ tools: z.int(), tokens: z.int() })
        .describe("The hits and the preloaded tools. The tokens include search_tools' own."),
      saved: z.int().describe('In o200k tokens. Negative where the caller has so few tools that searching costs more.'),
    }),
    async handler(request, { core, caller }) {
      const view = core.gateway.view(caller)
      const [count, { offers }] = await Promise.all([tokenCounter(), view.search({ ...request, uncounted: true })])
      const all = weighAll(core.gateway, caller, count)
      const shown = [...new Set([...view.preloaded(), ...offers])]
      const loaded = [searchToolDefinition(view.namespaces()), ...shown.map(({ definition }) => definition)]
      const tokens = loaded.reduce((sum, definition) => sum + count(definition), 0)
      return { all, loaded: { tools: shown.length, tokens }, saved: all.tokens - tokens }
    },
  }),
}

function totalOf(sums: readonly Usage[]): z.output<typeof sumShape> {
  const add = (read: (sum: Usage) => number): number => sums.reduce((total, sum) => total + read(sum), 0)
  const byCode = CALL_CODES.map((code) => [code, add(({ errors }) => errors[code] ?? 0)] as const)
  const calls = add((sum) => sum.calls)
  return {
    calls,
    failed: byCode.reduce((total, [, count]) => total + count, 0),
    errors: Object.fromEntries(byCode.filter(([, count]) => count > 0)),
    meanMs: calls > 0 ? add((sum) => sum.durationMs) / calls : 0,
    cost: add((sum) => sum.cost),
  }
}
