import type * as Refa from 'refa'
import { loadRefa, type RefaLibrary } from '#packages'
import { parsePattern, readingsOf } from '../../pattern.ts'
import type { ProofBudget } from './budget.ts'
import { tryMatch } from './satisfies.ts'
import { firstFound, found, NONE, type Solution, unknown } from './solution.ts'
import { type TextState, TextAutomaton } from './text-automaton.ts'

interface TextDemands {
  readonly patterns: readonly { readonly source: string; readonly holds: boolean }[]
  readonly excluded: readonly string[]
  readonly min: number
  readonly max: number
}

interface Prefix {
  readonly state: TextState
  readonly length: number
  readonly last?: { readonly character: number; readonly before: Prefix }
}

/** Finds a short text that matches some patterns and fails others. */
export function findMatch(demands: TextDemands, budget: ProofBudget): Solution<string> {
  // Loading takes longer than most comparisons, and few need it.
  const library = loadRefa()
  const keyword = budget.chargeTo('pattern')
  // There is no text only if there is none under any engine's reading.
  const readings = demands.patterns.map(({ source }) => readingsOf(source))
  const engines = readings.find((each) => new Set(each).size > 1)?.keys() ?? [0]
  const solution = firstFound(engines, (engine) =>
    search(
      demands,
      readings.map((each) => each[engine] ?? each[0]),
      library,
      budget,
    ),
  )
  budget.chargeTo(keyword)
  return solution
}

function search(
  { patterns, excluded, min, max }: TextDemands,
  readings: readonly (string | undefined)[],
  refa: RefaLibrary,
  budget: ProofBudget,
): Solution<string> {
  const automaton = new TextAutomaton(refa, budget)
  const conditions = excluded.map((text) => automaton.not(automaton.exactly(text)))
  for (const [index, { holds }] of patterns.entries()) {
    const reading = readings[index]
    budget.spend((reading?.length ?? 0) * 4)
    const parsed = reading === undefined ? undefined : parse(reading, refa)
    // A pattern that no automaton can express is left out: "none" still holds, and a text is checked against it below.
    const state = parsed && automaton.searching(parsed.expression, parsed.isUnicode)
    if (state) conditions.push(holds ? state : automaton.not(state))
  }

  const start: Prefix = { state: automaton.all(conditions), length: 0 }
  // Depth first up to the least length, which a long text would never reach breadth first; from there, shortest first.
  const tooShort: Prefix[] = [start]
  const longEnough: Prefix[] = []
  const shortest = new Map<string, number>()
  let [misses, taken] = [0, 0]
  for (let prefix; (prefix = taken < longEnough.length ? longEnough[taken++] : tooShort.pop());) {
    if (prefix.length >= min && automaton.accepts(prefix.state)) {
      const text = spell(prefix)
      const fits = Array.from(text).length === prefix.length
      if (fits && patterns.every(({ source, holds }) => tryMatch(source, text, budget) === holds)) return found(text)
      misses++
    }
    if (prefix.length === max) continue
    const length = prefix.length + 1
    const next: Prefix[] = []
    for (const { character, state } of automaton.stepsFrom(prefix.state)) {
      budget.spend(4)
      const key = `${state.id},${Math.min(length, min)}`
      // A shorter way to a known state matters only where there is a greatest length to stay within.
      if (shortest.has(key) && (max === Infinity || shortest.get(key)! <= length)) continue
      shortest.set(key, length)
      next.push({ state, length, last: { character, before: prefix } })
    }
    if (length < min) tooShort.push(...next.reverse())
    else longEnough.push(...next)
  }
  return misses > 0 ? unknown('pattern') : NONE
}

function spell(prefix: Prefix): string {
  const characters: string[] = []
  for (let { last } = prefix; last; { last } = last.before) characters.push(String.fromCodePoint(last.character))
  return characters.reverse().join('')
}

function parse(source: string, { JS }: RefaLibrary): { expression: Refa.Expression; isUnicode: boolean } | undefined {
  try {
    const { flags, unicode } = parsePattern(source).native
    const parser = JS.Parser.fromLiteral({ source, flags })
    const { expression } = parser.parse({ backreferences: 'unknown', maxBackreferenceWords: 0, simplify: false })
    return { expression, isUnicode: unicode }
  } catch {
    // The pattern is valid, but too large for the parser.
    return undefined
  }
}
