import { hash } from 'node:crypto'
import { diffArrays } from 'diff'

/** A word, number, time or id, or else one character. Scripts that are written without spaces go by the character. */
const PART = /[\p{LC}\p{M}\p{N}_-]+(?:[.:/+][\p{LC}\p{M}\p{N}_-]+)*|\S/gu
const WORD = /^[\p{L}\p{M}]+$/u
const MEANINGFUL = /[\p{L}\p{N}]/u
/** Lining up two texts takes time in the square of this, on the thread that serves calls. */
const MOST_EDITS = 300

export interface TextComparison {
  /** A name for each place at which the texts differ. It is the same in other answers of the same form. */
  readonly places: readonly string[]
  /** How many words and numbers the texts share. */
  readonly agreed: number
}

/** Compares two texts word by word. Undefined if the baseline is a single part, or the two cannot be lined up. */
export function compareText(
  baseline: string,
  candidate: string,
  isAlike: (ours: string, theirs: string) => boolean,
): TextComparison | undefined {
  const [ours, theirs] = [baseline.match(PART) ?? [], candidate.match(PART) ?? []]
  const changes = ours.length > 1 ? lineUp(ours, theirs, isAlike) : undefined
  if (!changes) return undefined

  // A place is named by the word before it, since its position moves with the length of the data. The name is a short
  // hash, because tallies are stored and the word may be a caller's data.
  const places = new Set<string>()
  let [word, distance, agreed] = ['', 0, 0]
  const mark = (how: string): unknown => places.add(`${word} ${distance} ${how}`)
  for (const [index, part] of ours.entries()) {
    if (changes.inserted.has(index)) mark('inserted')
    if (changes.changed.has(index)) mark('changed')
    else if (MEANINGFUL.test(part)) agreed++
    if (WORD.test(part)) [word, distance] = [part, 0]
    else distance++
  }
  if (changes.inserted.has(ours.length)) mark('inserted')
  return { places: Array.from(places, (place) => hash('sha256', place).slice(0, 5)), agreed }
}

/** The indexes of our parts that the other text lacks, and of those before which it has more. */
function lineUp(ours: string[], theirs: string[], isAlike: (ours: string, theirs: string) => boolean) {
  const [changed, inserted] = [new Set<number>(), new Set<number>()]
  if (ours.length === theirs.length) {
    for (const [index, part] of ours.entries()) if (!isAlike(part, theirs[index]!)) changed.add(index)
    return { changed, inserted }
  }
  const runs = diffArrays(ours, theirs, { comparator: isAlike, maxEditLength: MOST_EDITS })
  if (!runs) return undefined
  let index = 0
  for (const { added, removed, count } of runs) {
    if (added && !changed.has(index - 1)) inserted.add(index)
    if (added) continue
    for (const end = index + count; index < end; index++) if (removed) changed.add(index)
  }
  return { changed, inserted }
}
