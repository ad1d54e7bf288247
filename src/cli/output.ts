import { stripVTControlCharacters, styleText } from 'node:util'
import { stringifyJson } from '../base/json.ts'
import { truncate } from '../base/truncate.ts'

export type Style = Parameters<typeof styleText>[0]

// Controls but for tab and newline, and the marks that reorder what a terminal shows.
const UNPRINTABLE = /[^\P{Cc}\t\n]|[\u202a-\u202e\u2066-\u2069]/gu
const DOUBLE_WIDTH = /[\u2e80-\ua4cf\uac00-\ud7a3\uff01-\uff60]/g

/** Users' text, made safe for a terminal. Its lines are kept. */
export function plain(text: string): string {
  const printable = stripVTControlCharacters(text).replace(UNPRINTABLE, '')
  // The runners of GitHub and Azure obey these anywhere in a line of the log.
  return printable.replace(/##(?=(?:vso)?\[)/g, '## ')
}

/** Users' text on one line, so that it cannot pass for a line of ours. */
export function oneLine(text: string, maxLength = Infinity): string {
  const line = plain(text).replace(/\s+/g, ' ').trim()
  return line.length > maxLength ? truncate(line, maxLength - 1) : line
}

/** Plain text in a style, where the stream is a terminal that wants colour or FORCE_COLOR is set. */
export function paint(style: Style, text: string, stream: NodeJS.WriteStream = process.stdout): string {
  return styleText(style, plain(text), { validateStream: true, stream })
}

export type Cell = string | number | undefined | { readonly text: string; readonly style: Style }

/** Aligned columns, under a head if there is one. Every cell is put on one plain line. */
export function table(rows: readonly (readonly Cell[])[], head?: readonly string[]): string {
  const all = head ? [head.map((text): Cell => ({ text, style: 'bold' })), ...rows] : rows
  // A table of who moves has a row for each consumer of each tool, and few distinct cells.
  const measured = new Map([...new Set(all.flat())].map((cell) => [cell, measure(cell)]))
  const lines = all.map((row) => row.map((cell) => measured.get(cell)!))
  const widths: number[] = []
  for (const line of lines) line.forEach(({ width }, column) => (widths[column] = Math.max(width, widths[column] ?? 0)))
  return lines
    .map((line) => line.map(({ shown, width }, column) => shown + ' '.repeat((widths[column] ?? 0) - width)))
    .map((cells) => cells.join('  ').trimEnd())
    .join('\n')
}

function measure(cell: Cell): { shown: string; width: number } {
  const text = oneLine(typeof cell === 'object' ? cell.text : String(cell ?? ''))
  const shown = typeof cell === 'object' ? paint(cell.style, text) : text
  return { shown, width: text.length + (text.match(DOUBLE_WIDTH)?.length ?? 0) }
}

/** Indented JSON that reads back exactly, with whatever a terminal would obey written as an escape. */
export function jsonText(value: unknown): string {
  const escape = (character: string): string => `\\u${character.charCodeAt(0).toString(16).padStart(4, '0')}`
  return stringifyJson(value ?? null, 2).replace(UNPRINTABLE, escape)
}

/** Says how far a long step is. Standard output is for the result. */
export function progress(message: string): void {
  process.stderr.write(`${plain(message)}\n`)
}

/** On standard error, so that it never mixes with a command's result. */
export function warn(message: string): void {
  process.stderr.write(`${paint('yellow', 'warning:', process.stderr)} ${plain(message)}\n`)
}
