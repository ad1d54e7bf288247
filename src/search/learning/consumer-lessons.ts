import { DAY_MS } from '../../base/duration.ts'
import { groupBy } from '../../base/group-by.ts'
import { sum } from '../../base/sum.ts'
import type { Similarity } from '../semantic-index.ts'
import { wordsOf } from '../words.ts'
import type { Lesson } from './lesson.ts'

const MAX_LESSONS = 3000
const MAX_PER_USER_AND_TOOL = 10
const MAX_MISSES_PER_USER = 200
const HALF_LIFE_MS = 30 * DAY_MS

/** With a model, shared words are this part of how alike two requests are, and meaning is the rest. */
const WORDS_SHARE = 0.3
/** Requests that are less alike say nothing about each other. By words alone, even related ones are little alike. */
const LEAST_LIKENESS = 0.15
const LEAST_LIKENESS_BY_WORDS = 0.03
/** What a tool's three most relevant lessons count for. Together they bound what learning adds to a score. */
const LESSON_WEIGHTS = [1.2, 0.6, 0.3]
/** As if there were so many more lessons, so that words have a rarity while there are only a few. */
const UNSEEN_LESSONS = 20

interface Vote {
  readonly lesson: Lesson
  readonly strength: number
}

/** What one consumer's users have taught. */
export class ConsumerLessons {
  /** By id, the oldest first. */
  readonly #entries = new Map<string, { lesson: Lesson; stems: ReadonlySet<string> }>()
  /** How many lessons hold each stem. */
  readonly #holders = new Map<string, number>()

  get all(): Lesson[] {
    return Array.from(this.#entries.values(), ({ lesson }) => lesson)
  }

  /** Takes what the store holds now. A lesson that has not changed stays the same object, and so keeps its vector. */
  replaceAll(newestFirst: readonly Lesson[]): void {
    const stored = new Set(newestFirst.map(({ id }) => id))
    for (const id of this.#entries.keys()) if (!stored.has(id)) this.#remove(id)
    for (const lesson of newestFirst.toReversed())
      if (this.#entries.get(lesson.id)?.lesson.time !== lesson.time) this.#put(lesson)
  }

  /** Returns the ids of the lessons that had to make room. */
  add(lesson: Lesson): string[] {
    this.#put(lesson)
    const alike = this.all.filter(({ subject, tool }) => subject === lesson.subject && tool === lesson.tool)
    const dropped = alike.slice(0, -(lesson.tool ? MAX_PER_USER_AND_TOOL : MAX_MISSES_PER_USER))
    for (const { id } of dropped) this.#remove(id)
    while (this.#entries.size > MAX_LESSONS) {
      // The user with the most lessons gives way, so that nobody can push out the lessons of others.
      const users = [...groupBy(this.all, ({ subject }) => subject).values()]
      const oldest = users.reduce((most, own) => (own.length > most.length ? own : most))[0]!
      this.#remove(oldest.id)
      dropped.push(oldest)
    }
    return dropped.map(({ id }) => id)
  }

  /** By tool id, what the lessons add to its score for this user's request. */
  scoresFor(query: string, subject: string, similarity: Similarity | undefined): Map<string, number> {
    const asked = stemsOf(query)
    const askedLength = this.#lengthOf([...asked])
    const now = Date.now()
    const votes: Vote[] = []
    for (const { lesson, stems } of this.#entries.values()) {
      if (!lesson.tool) continue
      const shared = [...asked].filter((stem) => stems.has(stem))
      const byWords = shared.length && this.#lengthOf(shared) ** 2 / askedLength / this.#lengthOf([...stems])
      const byMeaning = similarity?.toRequest(lesson)
      const likeness =
        byMeaning === undefined
          ? byWords - LEAST_LIKENESS_BY_WORDS
          : WORDS_SHARE * byWords + (1 - WORDS_SHARE) * byMeaning - LEAST_LIKENESS
      if (likeness > 0) votes.push({ lesson, strength: likeness * 0.5 ** ((now - lesson.time) / HALF_LIFE_MS) })
    }
    const byTool = groupBy(votes.sort(strongestFirst), ({ lesson }) => lesson.tool)
    const scores = Array.from(byTool, ([tool, ofTool]) => [tool, scoreOf(ofTool, subject)] as const)
    return new Map(scores.filter(([, score]) => score > 0))
  }

  #put(lesson: Lesson): void {
    this.#remove(lesson.id)
    const stems = stemsOf(lesson.tool ? lesson.query : '')
    this.#entries.set(lesson.id, { lesson, stems })
    for (const stem of stems) this.#holders.set(stem, (this.#holders.get(stem) ?? 0) + 1)
  }

  #remove(id: string): void {
    for (const stem of this.#entries.get(id)?.stems ?? []) {
      const others = this.#holders.get(stem)! - 1
      if (others > 0) this.#holders.set(stem, others)
      else this.#holders.delete(stem)
    }
    this.#entries.delete(id)
  }

  /** The length of these stems as a vector in which each weighs as much as it is rare. */
  #lengthOf(stems: readonly string[]): number {
    const rarity = (stem: string) =>
      Math.log(1 + (this.#entries.size + UNSEEN_LESSONS) / ((this.#holders.get(stem) ?? 0) + 1))
    return Math.hypot(...stems.map(rarity))
  }
}

/**
 * A user's own lessons all count. Each other user has one vote, and the strongest of those is left out, so that one
 * user alone changes nothing for the others.
 */
function scoreOf(strongestVotesFirst: readonly Vote[], subject: string): number {
  const byUser = groupBy(strongestVotesFirst, ({ lesson }) => lesson.subject)
  const own = byUser.get(subject) ?? []
  byUser.delete(subject)
  const others = Array.from(byUser.values(), (votes) => votes[0]!).slice(1)
  const counted = [...own, ...others].sort(strongestFirst)
  return sum(LESSON_WEIGHTS.map((weight, at) => weight * (counted[at]?.strength ?? 0)))
}

function strongestFirst(a: Vote, b: Vote): number {
  return b.strength - a.strength
}

export function stemsOf(text: string): Set<string> {
  return new Set(wordsOf(text).flatMap(({ kind, stem }) => (kind === 'content' ? stem : [])))
}
