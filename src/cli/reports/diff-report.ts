import { count } from '../../base/count.ts'
import { stringifyJson } from '../../base/json.ts'
import type { Diff, ToolDiff } from '../../check/diff.ts'
import type { ToolChange, Verdict } from '../../schema/compare-tools.ts'
import { oneLine, paint, type Style } from '../output.ts'
import { markdownCode, markdownText } from './markdown.ts'

const STYLES: Readonly<Record<Verdict, Style>> = { breaking: 'red', unknown: 'yellow', compatible: 'green' }
const MARKS: Readonly<Record<Verdict, string>> = { breaking: '✗', unknown: '?', compatible: '✓' }

export function diffData({ tools, ...totals }: Diff) {
  return {
    ...totals,
    tools: tools.map(({ before, after, ...tool }) => ({ ...tool, from: before?.version, to: after?.version })),
  }
}

export function diffSummary({ tools, unchanged, bump }: Diff): string {
  if (tools.length === 0) return `No changes in ${count(unchanged, 'tool')}.`
  const amounts = ['breaking', 'unknown', 'bridged', 'compatible', 'added'].map(
    (word) => [tools.filter((tool) => wordFor(tool) === word).length, word] as const,
  )
  const parts = [...amounts, [unchanged, 'unchanged'] as const].filter(([amount]) => amount > 0)
  return `Tools: ${parts.map((part) => part.join(' ')).join(', ')}. Least bump: ${bump}.`
}

export function diffLines({ tools }: Diff): string[] {
  return tools.flatMap((tool) => [
    `${paint(STYLES[tool.verdict], wordFor(tool).padEnd(10))} ${paint('bold', oneLine(tool.id))} ${stepOf(tool)}`.trimEnd(),
    ...tool.changes.flatMap((change) => [
      `  ${paint(STYLES[change.verdict], MARKS[change.verdict])} ${oneLine(change.message, 2000)} ${paint('dim', `[${change.class}]`)}`,
      ...witnessOf(change).map(([label, json]) => paint('dim', `      ${label}: ${oneLine(json, 500)}`)),
    ]),
    ...(tool.changes.length > 0 ? [''] : []),
  ])
}

export function diffMarkdown({ tools }: Diff): string[] {
  return tools.flatMap((tool) => [
    `- **${wordFor(tool)}** ${markdownCode(tool.id)} ${stepOf(tool)}`.trimEnd(),
    ...tool.changes.map((change) => {
      const witness = witnessOf(change).map(([label, json]) => ` (${label}: ${markdownCode(json)})`)
      return `  - ${MARKS[change.verdict]} _${change.class}_: ${markdownText(change.message)}${witness.join('')}`
    }),
  ])
}

function wordFor({ status, verdict, bridge }: ToolDiff): string {
  if (bridge && verdict === 'compatible') return 'bridged'
  return status === 'added' ? status : verdict
}

function stepOf({ before, after, status, bump, bridge }: ToolDiff): string {
  const versions = [before?.version, after?.version].filter(Boolean).join(' → ')
  const step = status === 'changed' && bump !== 'none' ? `${versions} (${bump})`.trim() : versions
  if (!bridge) return step
  const way = `through ${bridge.lossy ? 'a lossy' : 'a'} bridge${after ? '' : ` to ${oneLine(bridge.to)}`}`
  return `${step} ${way}`.trim()
}

function witnessOf({ side, witness }: ToolChange): [label: string, json: string][] {
  if (witness === undefined) return []
  return [[side === 'output' ? 'a result that shows it' : 'a call that shows it', stringifyJson(witness)]]
}
