const FILLERS = new Set('a an and are as be by for from if in is it of on or that the this to use used with'.split(' '))

/** The words of a name or a sentence, in lower case and in the singular: `filePaths` is file, path. */
export function wordsOf(text: string): string[] {
  const spaced = text.replace(/(?<=[\p{Ll}\d])(?=\p{Lu})|(?<=\p{Lu})(?=\p{Lu}\p{Ll}{2})/gu, ' ').toLowerCase()
  const words = spaced.match(/[\p{L}\p{N}]+/gu) ?? []
  return words.map((word) => (word.length > 2 ? word.replace(/ies$/, 'y').replace(/(?<!s)s$/, '') : word))
}

/** From 0 to 1, how many of their words two names share. A word also matches its abbreviation, as `org` and `q` do. */
export function nameLikeness(a: readonly string[], b: readonly string[]): number {
  if (a.length === 0 || b.length === 0) return 0
  if (a.join('') === b.join('')) return 1
  const weight = (word: string) =>
    b.includes(word) ? 1 : b.some((other) => other.startsWith(word) || word.startsWith(other)) ? 0.7 : 0
  return Math.min(0.95, (2 * a.reduce((sum, word) => sum + weight(word), 0)) / (a.length + b.length))
}

/** From 0 to 1, how alike two descriptions are. One that only gained a sentence counts as very like its old self. */
export function textLikeness(a: string, b: string): number {
  const [ours, theirs] = [a, b].map(
    (text) => new Set(wordsOf(text.slice(0, 2000)).filter((word) => !FILLERS.has(word))),
  )
  const [fewer, more] = [Math.min(ours!.size, theirs!.size), Math.max(ours!.size, theirs!.size)]
  const shared = [...ours!].filter((word) => theirs!.has(word)).length
  return fewer === 0 ? 0 : (shared / fewer + shared / more) / 2
}

/** Units by the words that name them, each with its size among those of its kind. */
const UNITS: readonly (readonly [kind: string, size: number, words: string])[] = [
  ['time', 0.001, 'us micro microsecond'],
  ['time', 1, 'ms milli millisecond msec'],
  ['time', 1000, 's sec second'],
  ['time', 60_000, 'minute'],
  ['time', 3_600_000, 'hour'],
  ['time', 86_400_000, 'day'],
  ['money', 1, 'cent pence minor'],
  ['money', 100, 'dollar euro major'],
  ['length', 1, 'mm'],
  ['length', 10, 'cm'],
  ['length', 1000, 'meter metre'],
  ['length', 1_000_000, 'km'],
  ['weight', 1, 'gram'],
  ['weight', 1000, 'kg'],
]

/** Units whose sizes are a matter of convention, or that no factor converts. */
const OTHER_UNITS = 'byte kb mb gb kib mib gib percent pct bp usd eur gbp mile lb px celsiu fahrenheit degree radian'

export interface Unit {
  readonly word: string
  readonly kind?: string
  readonly size?: number
}

export function unitIn(words: readonly string[]): Unit | undefined {
  for (const word of words.toReversed()) {
    const known = UNITS.find(([, , names]) => names.split(' ').includes(word))
    if (known) return { word, kind: known[0], size: known[1] }
    if (OTHER_UNITS.split(' ').includes(word)) return { word }
  }
  return undefined
}
