import * as z from 'zod'
import { requireNamespace, requireRole, type Operator } from '../../access/principal.ts'
import { movesTo } from '../../analysis/moves.ts'
import { ToolcribError } from '../../base/errors.ts'
import { blockOf } from '../../registry/blocks.ts'
import type { Catalog } from '../../registry/catalog.ts'
import { requireTool } from '../../registry/lookup.ts'
import type { Block } from '../../registry/model.ts'
import { namespaceOf } from '../../registry/names.ts'
import { reachesNamespace } from '../../registry/pattern.ts'
import type { Core } from '../core.ts'
import { operation } from '../operation.ts'
import { movesShape, reasonField, showStamp, stampShape } from '../shapes.ts'
import { commit } from '../writing.ts'

const blockInput = z.strictObject({
  pattern: z
    .string()
    .max(300)
    .regex(/^[^@]+$/, 'A block is for every version, so name none. To stop one version, roll it back or retire it.')
    .describe('A tool id, or a pattern such as orders.*.'),
  reason: reasonField,
  dryRun: z.boolean().optional().describe('Only say what would happen.'),
})

const outcomeShape = z.object({
  pattern: z.string(),
  tools: z.array(z.string()).describe('Those that fit the pattern now.'),
  changed: z.boolean().describe('False where all was so already.'),
  dryRun: z.boolean(),
  moves: movesShape,
  notes: z.array(z.string()),
})

export const blockShape = stampShape.extend({ pattern: z.string() })

export function showBlock(block: Block): z.output<typeof blockShape> {
  return { ...showStamp(block), pattern: block.pattern }
}

function setBlock(core: Core, operator: Operator, input: z.output<typeof blockInput>, type: 'blocked' | 'unblocked') {
  const { pattern, reason, dryRun = false } = input
  if (/^[^.]*\*/.test(pattern)) requireRole(operator, 'admin', 'A pattern that can fit several namespaces')
  else if (pattern.includes('.')) requireNamespace(operator, namespaceOf(pattern))
  return commit(core, operator, { reason, dryRun }, (draft) => {
    const { catalog } = draft
    const tools = [...core.gateway.directory.matching(pattern)]
    const isThere = catalog.blocks.get(pattern) !== undefined
    if (!isThere && tools.length === 0) requireSomethingToBlock(catalog, pattern)
    const wider =
      type === 'unblocked' && !isThere ? [pattern, ...tools].map((id) => blockOf(catalog, id)).find(Boolean) : undefined
    if (wider) {
      const message = `There is no block of ${pattern} itself. It is stopped by another: toolcrib unblock '${wider.pattern}'`
      throw new ToolcribError('refused', 'other_block', message)
    }
    const changed = isThere !== (type === 'blocked')
    if (changed) draft.add({ type, name: pattern, tools })
    const others = new Set(type === 'unblocked' ? tools.flatMap((id) => blockOf(catalog, id)?.pattern ?? []) : [])
    const notes = Array.from(others, (other) => `What fits ${other} is still blocked.`)
    return { pattern, tools, changed, dryRun, moves: movesTo(core.gateway, catalog, tools), notes }
  })
}

/** A misspelt block would report success and stop nothing. A source with no tools yet may still get some, or have resources. */
function requireSomethingToBlock(catalog: Catalog, pattern: string): void {
  if (!pattern.includes('*')) return void requireTool(catalog, pattern)
  const isWholeSource =
    /^[^.]*\.?\*$/.test(pattern) &&
    [...catalog.sources.values()].some(({ namespace }) => reachesNamespace(pattern, namespace))
  if (!isWholeSource)
    throw new ToolcribError('not-found', 'unknown_tool', `No tool matches ${JSON.stringify(pattern)}.`)
}

export const blockOperations = {
  'POST /v1/block': operation({
    name: 'block',
    summary: 'Stop every version of the tools that fit a pattern, present and future',
    role: 'publisher',
    input: blockInput,
    output: outcomeShape,
    handler: (input, { core, operator }) => setBlock(core, operator, input, 'blocked'),
  }),

  'POST /v1/unblock': operation({
    name: 'unblock',
    summary: 'Lift a block',
    role: 'publisher',
    input: blockInput,
    output: outcomeShape,
    handler: (input, { core, operator }) => setBlock(core, operator, input, 'unblocked'),
  }),

  'GET /v1/blocks': operation({
    name: 'listBlocks',
    summary: 'The blocks that are in force',
    role: 'viewer',
    input: z.strictObject({}),
    output: z.object({ items: z.array(blockShape) }),
    handler: (_, { core }) => ({ items: Array.from(core.catalog.blocks.values(), showBlock) }),
  }),
}
