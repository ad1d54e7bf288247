import { writePath } from '../path.ts'
import { CONVERSIONS, type Step } from '../steps.ts'
import { type Field, isOnly, itemOf, takes } from './fields.ts'
import { nameLikeness, wordsOf } from './words.ts'

const FLAG_WORDS = [
  [true, /^(?:true|yes|on|enabled?)$/i],
  [false, /^(?:false|no|off|disabled?)$/i],
] as const

/** The next step that brings the values of one field nearer to what the field at the same path takes, if there is one. */
export function valueStep(from: Field, to: Field): Step | undefined {
  const path = writePath(from.path)
  const rejected = from.types?.filter((type) => !takes(to, type)) ?? []
  const [ours, theirs] = [itemOf(from), itemOf(to)]
  if (theirs && isOnly(to, 'array') && rejected.some((type) => type !== 'object' || takes(theirs, type)))
    return { wrap: path }
  if (ours && rejected.includes('array') && (!isOnly(ours, 'object') || takes(to, 'object'))) return { unwrap: path }

  const values = replacements(from, to)
  if (values.length > 0) return { map: path, values: Object.fromEntries(values) }

  const type = CONVERSIONS.find((each) => isOnly(to, each))
  const isConvertible = (own: string) => (type === 'string' ? own !== 'object' && own !== 'array' : own === 'string')
  if (type && to.values.length === 0 && rejected.length > 0 && rejected.every(isConvertible))
    return { convert: path, to: type }
  return undefined
}

/** For each listed value that is no longer taken, the new one that is spelled most like it. */
export function replacements(from: Field, to: Field): [string, unknown][] {
  const sent = isOnly(from, 'boolean') ? [true, false] : from.values
  const offered = isOnly(to, 'boolean') ? [true, false] : to.values
  const lost = sent.filter((value) => typeof value !== 'object' && !to.accepts(value))
  const gained = offered.filter((value) => !sent.includes(value))
  const wordsFor = (value: unknown) => {
    const flag = FLAG_WORDS.find(([, words]) => words.test(String(value)))
    return wordsOf(String(flag ? flag[0] : value))
  }
  const ranked = lost
    .flatMap((value) =>
      gained.map((other) => ({ value, other, score: nameLikeness(wordsFor(value), wordsFor(other)) })),
    )
    .filter(({ score }) => score > 0.6 || (lost.length === 1 && gained.length === 1 && to.types?.length === 1))
    .sort((a, b) => b.score - a.score)
  const chosen = new Map<unknown, unknown>()
  for (const { value, other } of ranked)
    if (!chosen.has(value) && ![...chosen.values()].includes(other)) chosen.set(value, other)
  return lost.filter((value) => chosen.has(value)).map((value) => [String(value), chosen.get(value)])
}
