import { oneLine } from '../output.ts'

// GitHub refuses a comment of more than 65,536 characters.
const LONGEST_COMMENT = 60_000

/** Users' text as it was written: no markup, link, mention or issue reference comes of it. */
export function markdownText(text: string): string {
  return oneLine(text, 2000)
    .replace(/[\\`*_[\]<>|~&!$]/g, '\\$&')
    .replace(/[@#:]|www(?=\.)/gi, (mark, at: number, all: string) => (all[at + 1] === ' ' ? mark : `${mark}&#8203;`))
    .replace(/^(?=#+ |[+-])|(?<=^\d+)(?=[.)] )/, '\\')
}

export function markdownCode(text: string): string {
  const line = oneLine(text, 500)
  const fence = '`'.repeat(Math.max(0, ...(line.match(/`+/g) ?? []).map((run) => run.length)) + 1)
  return fence.length > 1 ? `${fence} ${line} ${fence}` : `${fence}${line}${fence}`
}

/** Joins lines, leaving out the last where they would not fit in a pull-request comment. */
export function markdownComment(lines: readonly string[]): string {
  let length = 0
  const fitting = lines.filter((line) => (length += line.length + 1) <= LONGEST_COMMENT)
  const rest = lines.length - fitting.length
  return [...fitting, ...(rest > 0 ? ['', `… and ${rest} more lines. The JSON output has them all.`] : [])]
    .join('\n')
    .trimEnd()
}
