import type { ToolDefinition } from '../../base/tool.ts'
import { truncate } from '../../base/truncate.ts'
import type { ToolComparison } from '../compare-tools.ts'
import { withBump } from '../compat/changes/change.ts'
import { sameJson } from '../same-json.ts'
import { readSchema } from './read-schema.ts'

/** Nothing is proved of a part that could not be read. So a comparison is not `compatible` where such a part changed. */
export function withUnreadParts(
  comparison: ToolComparison,
  before: ToolDefinition,
  after: ToolDefinition,
): ToolComparison {
  let result = comparison
  for (const side of ['input', 'output'] as const) {
    const [was, is] = [before[`${side}Schema`], after[`${side}Schema`]]
    if (!was || !is || sameJson(was, is)) continue
    const [lost, lostNow] = [readSchema(was).lost, readSchema(is).lost]
    const part = lostNow.find((each) => !lost.includes(each)) ?? lost.find((each) => !lostNow.includes(each))
    if (part === undefined) continue
    const message = `A part of the ${side} schema that cannot be read has changed: ${truncate(part)}.`
    result = {
      ...result,
      verdict: result.verdict === 'breaking' ? 'breaking' : 'unknown',
      bump: 'major',
      changes: [
        ...result.changes,
        withBump({ class: 'constraint-changed', side, path: '', verdict: 'unknown', message }),
      ],
      [side]: result[side].verdict === 'breaking' ? result[side] : { verdict: 'unknown' },
    }
  }
  return result
}
