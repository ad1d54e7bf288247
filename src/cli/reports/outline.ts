import { oneLine, paint, type Style } from '../output.ts'
import { markdownComment, markdownText } from './markdown.ts'

/** A report, before it is put in a format. All of its text may be users', and is escaped here. */
export interface Outline {
  readonly sections: readonly { readonly title: string; readonly entries: readonly Entry[] }[]
  readonly conclusion: string
  readonly failed: boolean
}

export interface Entry {
  readonly label?: { readonly text: string; readonly style: Style }
  readonly text: string
  readonly details?: readonly string[]
}

const MOST_ENTRIES = 200
const MOST_DETAILS = 20

export function render(outline: Outline, format: string): string {
  const sections = outline.sections
    .filter(({ entries }) => entries.length > 0)
    .map(({ title, entries }) => ({
      title,
      entries: firstOf(entries, MOST_ENTRIES, (text): Entry => ({ text })).map((entry) => ({
        ...entry,
        details: firstOf(entry.details ?? [], MOST_DETAILS, String),
      })),
    }))
  return (format === 'markdown' ? asMarkdown : asText)({ ...outline, sections })
}

function firstOf<Item>(items: readonly Item[], most: number, say: (text: string) => Item): readonly Item[] {
  return items.length > most ? [...items.slice(0, most), say(`… and ${items.length - most} more, in --json.`)] : items
}

function asText({ sections, conclusion, failed }: Outline): string {
  const lines = sections.flatMap(({ title, entries }) => {
    const width = Math.max(...entries.map(({ label }) => (label ? label.text.length + 2 : 0)))
    const indent = ' '.repeat(width + 4)
    const body = entries.flatMap(({ label, text, details = [] }) => [
      `  ${label ? paint(label.style, label.text.padEnd(width)) : ''}${oneLine(text, 2000)}`,
      ...details.map((detail) => indent + oneLine(detail, 500)),
    ])
    return [paint('bold', oneLine(title)), ...body, '']
  })
  return [...lines, paint(failed ? 'red' : 'green', oneLine(conclusion))].join('\n')
}

function asMarkdown({ sections, conclusion }: Outline): string {
  const lines = sections.flatMap(({ title, entries }) => {
    const body = entries.flatMap(({ label, text, details = [] }) => [
      `- ${label ? `**${label.text}** ` : ''}${markdownText(text)}`,
      ...details.map((detail) => `  - ${markdownText(detail)}`),
    ])
    return [`#### ${markdownText(title)}`, '', ...body, '']
  })
  return markdownComment([`### toolcrib: ${markdownText(conclusion)}`, '', ...lines])
}
