import * as z from 'zod'
import { forEachPaced } from '../../base/pace.ts'
import type { Catalog } from '../../registry/catalog.ts'
import { requireTool } from '../../registry/lookup.ts'
import type { Tool } from '../../registry/model.ts'
import { compilePattern, splitReference } from '../../registry/pattern.ts'
import { traitsOf } from '../../registry/traits.ts'
import type { Standing } from '../../resolver/standing.ts'
import type { Core } from '../core.ts'
import { operation } from '../operation.ts'
import { pageInput, pageOfIds, pageShape } from '../paging.ts'
import { effectShape, standingShape } from '../shapes.ts'
import { baselineOf, toolCountsOf, headsOf, labelsOf } from './tool-counts.ts'

const toolSummaryShape = z.object({
  id: z.string(),
  version: z.string().describe('The highest released version, else the highest.'),
  standing: standingShape,
  waiting: z.string().optional().describe('The highest version that is held or in a rollout.'),
  allWaiting: z
    .array(z.object({ version: z.string(), standing: standingShape, baseline: z.string().optional() }))
    .describe('That version, and any of an older major, each with the version that it would replace.'),
  name: z.string().describe('The wire name.'),
  effect: effectShape,
  source: z.string().optional(),
  description: z.string(),
})

export const toolListOperations = {
  'GET /v1/tools': operation({
    name: 'listTools',
    summary: 'List tools by id, or search them',
    role: 'viewer',
    input: z.strictObject({
      pattern: z.string().trim().default('*').describe('Such as orders.* or *invoice*.'),
      query: z
        .string()
        .trim()
        .optional()
        .describe('Part of an id, or a request in words. Gives one page, the best first, whether released or not.'),
      standing: standingShape
        .optional()
        .describe(
          'Only tools whose current or waiting version stands so, or of which a released one is drifted, partly served or bridged.',
        ),
      waiting: z.enum(['breaking']).optional().describe('Only tools whose waiting version breaks callers, or may.'),
      ...pageInput,
    }),
    output: pageShape(toolSummaryShape).extend({ total: z.int() }),
    async handler({ pattern, query, standing, waiting, ...page }, { core }) {
      const { catalog } = core
      const filter = { pattern: splitReference(pattern).tool, standing, waiting }
      const { keys, next, total } = query
        ? await bestOf(core, filter, query, page.limit)
        : pageOfIds(await idsThatFit(core, filter), page)
      return { items: keys.map((id) => summarize(catalog, requireTool(catalog, id))), next, total }
    },
  }),
}

interface Filter {
  readonly pattern: string
  readonly standing?: Standing
  readonly waiting?: 'breaking'
}

function hasLabels(catalog: Catalog, id: string, { standing, waiting }: Filter): boolean {
  const labels = labelsOf(catalog, requireTool(catalog, id))
  return labels.includes(standing ?? 'any') && labels.includes(waiting ?? 'any')
}

/** By namespace. */
async function idsThatFit(core: Core, filter: Filter): Promise<string[][]> {
  const { pattern, standing, waiting } = filter
  const fits = compilePattern(pattern)
  const groups: string[][] = []
  for (const [namespace] of core.gateway.directory.near([pattern])) {
    const labelled = (await toolCountsOf(core, namespace)).ids.get(waiting ?? standing ?? 'any') ?? []
    const ids = pattern === '*' ? labelled : labelled.filter(fits)
    groups.push(waiting && standing ? ids.filter((id) => hasLabels(core.catalog, id, filter)) : ids)
  }
  return groups
}

/** Ids that hold the text come first, then what the search index finds. */
async function bestOf(core: Core, filter: Filter, query: string, limit: number): Promise<ReturnType<typeof pageOfIds>> {
  const { catalog, gateway } = core
  const text = splitReference(query.toLowerCase()).tool
  const holding: string[][] = []
  // No id holds a blank.
  await forEachPaced(text === '' || text.includes(' ') ? [] : await idsThatFit(core, filter), (ids) =>
    holding.push(ids.filter((id) => id.toLowerCase().includes(text))),
  )
  const named = pageOfIds(holding, { limit })
  if (named.total >= limit) return { keys: named.keys, total: named.total }
  const fits = compilePattern(filter.pattern)
  const found = await gateway.search.index.search({
    query,
    limit,
    visible: ({ id, version }) => fits(id) && isListed(catalog, id, version) && hasLabels(catalog, id, filter),
  })
  const keys = [...new Set([...named.keys, ...found.map(({ id }) => id)])].slice(0, limit)
  return { keys, total: keys.length }
}

/** Whether a tool's row names this version. */
function isListed(catalog: Catalog, id: string, version: string): boolean {
  return headsOf(catalog, requireTool(catalog, id))
    .flat()
    .some((head) => head.version.version === version)
}

function summarize(catalog: Catalog, tool: Tool): z.output<typeof toolSummaryShape> {
  const [{ version, standing }, waiting] = headsOf(catalog, tool)
  return {
    id: tool.id,
    version: version.version,
    standing,
    waiting: waiting[0]?.version.version,
    allWaiting: waiting.map((head) => ({
      version: head.version.version,
      standing: head.standing,
      baseline: baselineOf(tool, head.version)?.version,
    })),
    name: version.wireName,
    effect: traitsOf(catalog, version).effect,
    source: version.binding.source,
    description: (version.definition.description ?? '').slice(0, 300),
  }
}
