import { isKeys, isWithin, sharedStart, writePath } from '../path.ts'
import { type Field, isKeyField, isOnly, itemOf, takes } from './fields.ts'
import { replacements } from './value-steps.ts'
import { nameLikeness, textLikeness, unitIn, wordsOf } from './words.ts'

const MOST_PAIRS = 10_000
const SCALARS = ['string', 'number', 'integer', 'boolean']

type Fields = ReadonlyMap<string, Field>

export interface Rename {
  readonly from: Field
  readonly to: Field
  /** Whether the two names have the same words, so that this is hardly a guess. */
  readonly isRespelled: boolean
  readonly score: number
}

/** The fields of `ours` for which `theirs` has no place: no such path, or a single value on one side and an object on the other. */
export function unmatched(ours: Fields, theirs: Fields): Field[] {
  return [...ours].flatMap(([text, field]) => {
    const twin = theirs.get(text)
    if (!isKeyField(field)) return []
    if (twin) return twin.types && isOnly(twin, 'object') && !takes(field, 'object') ? [field] : []
    let holder = field.parent!
    while (holder.parent && !theirs.has(writePath(holder.path))) holder = holder.parent
    return holder.parent && theirs.get(writePath(holder.path))!.isFreeForm ? [] : [field]
  })
}

/** The likely renames and moves, the likeliest first. A field may be in several. */
export function findRenames(sender: Fields, receiver: Fields): Rename[] {
  const [gone, come] = [unmatched(sender, receiver), unmatched(receiver, sender)]
  if (gone.length * come.length > MOST_PAIRS) return []
  const renames = gone.flatMap((from) => {
    const rivals = (others: readonly Field[], field: Field) =>
      others.filter((other) => other.parent === field.parent && other.required === field.required).length
    return come.flatMap((to) => {
      const isAlone = rivals(gone, from) === 1 && rivals(come, to) === 1
      return judge(from, to, isAlone) ?? []
    })
  })
  return renames.sort((a, b) => b.score - a.score)
}

function judge(from: Field, to: Field, isAlone: boolean): Rename | undefined {
  const { length } = sharedStart(from.path, to.path)
  const [source, target] = [from.path.slice(length), to.path.slice(length)]
  const fit = typeFit(from, to)
  if (!isKeys(source) || !isKeys(target) || fit === 0) return undefined

  // `address.city` may have become `address_city`, or `city`.
  const spellings = (field: Field, keys: readonly string[]) =>
    [field.path.at(-1) as string, keys.join(' ')].map(wordsOf).flatMap((words) => [words, withoutUnit(words)])
  const name = Math.max(...spellings(from, source).flatMap((a) => spellings(to, target).map((b) => nameLikeness(a, b))))
  // What follows the first sentence is mostly advice, which changes more freely than the meaning.
  const text = Math.max(
    textLikeness(from.description, to.description),
    textLikeness(firstSentence(from), firstSentence(to)),
  )
  const isDescribed = from.description !== '' && to.description !== ''
  const respelled =
    from.values.length > 1 ? (2 * replacements(from, to).length) / (from.values.length + to.values.length) : 0
  const contents = Math.max(overlap(from.values, to.values), respelled, overlap(keysOf(from), keysOf(to)))
  const isSibling = source.length === 1 && target.length === 1
  const isNested = isWithin(from.path, to.path) || isWithin(to.path, from.path)
  const bothRequired = from.required && to.required

  const isLikely =
    name === 1 ||
    (name > 0.5 && (!isDescribed || text >= 0.3 || bothRequired)) ||
    (text >= 0.6 && (isSibling || name > 0)) ||
    (isSibling && contents >= 0.6) ||
    (isSibling && fit === 1 && bothRequired && (isAlone || name >= 0.5)) ||
    (isNested &&
      isOnlyCandidate(from.path.length > to.path.length ? from : to, from.path.length > to.path.length ? to : from))
  if (!isLikely) return undefined
  const [a, b] = [from, to].map(({ path }) => wordsOf(path.at(-1) as string).join(''))
  // Of two equal guesses, the shallow one goes first, since it takes what is inside it along.
  const score =
    2 * name + text + 2.5 * contents + fit / 2 + Number(bothRequired) / 4 - (source.length + target.length) / 100
  return { from, to, isRespelled: a === b, score }
}

/** Whether, of the members of its object, only `inner` can stand for the single value `outer`. */
function isOnlyCandidate(inner: Field, outer: Field): boolean {
  const fitting = inner.parent!.children.filter((child) => typeFit(child, outer) === 1)
  const best = fitting.length > 1 ? fitting.filter(({ required }) => required) : fitting
  return best.length === 1 && best[0] === inner
}

function firstSentence({ description }: Field): string {
  return description.split('. ', 1)[0]!
}

function withoutUnit(words: readonly string[]): readonly string[] {
  const unit = unitIn(words)
  return unit ? words.filter((word) => word !== unit.word && word !== 'in') : words
}

/** 1 if the two share a type, less if a step can make them, and 0 if none can. */
function typeFit(from: Field, to: Field): number {
  if (!from.types || from.types.some((type) => takes(to, type))) return 1
  const [ours, theirs] = [itemOf(from), itemOf(to)]
  // That a list of anything became one value says nothing of the value.
  if (ours && !ours.types) return 0
  if (ours || theirs) return 0.8 * typeFit(ours ?? from, theirs ?? to)
  if (to.values.length > 0) return replacements(from, to).length > 0 ? 0.6 : 0
  const isScalar = ({ types }: Field) => types?.some((type) => SCALARS.includes(type))
  return isScalar(from) && isScalar(to) && (takes(from, 'string') || takes(to, 'string')) ? 0.6 : 0
}

function keysOf(field: Field): unknown[] {
  return (itemOf(field) ?? field).children.map(({ path }) => path.at(-1))
}

function overlap(a: readonly unknown[], b: readonly unknown[]): number {
  const [ours, theirs] = [a, b].map((all) =>
    all.filter((each) => typeof each === 'string').map((each) => wordsOf(each).join('')),
  )
  const shared = ours!.filter((each) => theirs!.includes(each)).length
  return shared === 0 ? 0 : (2 * shared) / (a.length + b.length)
}
