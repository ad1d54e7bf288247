import { createRequire } from 'node:module'
import type * as Refa from 'refa'
import { parsePattern } from '../pattern.ts'
import type { Budget } from './budget.ts'
import { found, NONE, type Outcome, unknown } from './outcome.ts'
import { matches } from './satisfies.ts'
import { type State, TextAutomaton } from './text-automaton.ts'

interface TextDemands {
  readonly patterns: readonly { readonly source: string; readonly holds: boolean }[]
  readonly excluded: readonly string[]
  readonly min: number
  readonly max: number
}

interface Prefix {
  readonly state: State
  readonly length: number
  readonly last?: { readonly character: number; readonly before: Prefix }
}

let refa: typeof Refa | undefined

/** Finds the shortest text that matches some patterns and fails others. */
export function findMatch(demands: TextDemands, budget: Budget): Outcome<string> {
  // Loading takes longer than most comparisons, and few need it.
  refa ??= createRequire(import.meta.url)('refa') as typeof Refa
  const keyword = budget.chargeTo('pattern')
  const outcome = search(demands, refa, budget)
  budget.chargeTo(keyword)
  return outcome
}

function search({ patterns, excluded, min, max }: TextDemands, refa: typeof Refa, budget: Budget): Outcome<string> {
  const automaton = new TextAutomaton(refa, budget)
  const conditions = excluded.map((text) => automaton.not(automaton.exactly(text)))
  for (const { source, holds } of patterns) {
    budget.spend(source.length * 4)
    const expression = expressionOf(source, refa)
    // A pattern that no automaton can express is left out: "none" still holds, and a text is checked against it below.
    const state = expression && automaton.searching(expression)
    if (state) conditions.push(holds ? state : automaton.not(state))
  }

  const queue: Prefix[] = [{ state: automaton.all(conditions), length: 0 }]
  const seen = new Set<string>()
  let misses = 0
  for (const prefix of queue) {
    if (prefix.length >= min && automaton.accepts(prefix.state)) {
      const text = textOf(prefix)
      const fits = Array.from(text).length === prefix.length
      if (fits && patterns.every(({ source, holds }) => matches(source, text, budget) === holds)) return found(text)
      misses++
    }
    if (prefix.length === max) continue
    for (const { character, state } of automaton.stepsFrom(prefix.state)) {
      budget.spend(4)
      const key = `${state.id},${Math.min(prefix.length + 1, min)}`
      if (seen.has(key)) continue
      seen.add(key)
      queue.push({ state, length: prefix.length + 1, last: { character, before: prefix } })
    }
  }
  return misses > 0 ? unknown('pattern') : NONE
}

function textOf(prefix: Prefix): string {
  const characters: string[] = []
  for (let { last } = prefix; last; { last } = last.before) characters.push(String.fromCodePoint(last.character))
  return characters.reverse().join('')
}

function expressionOf(source: string, { JS }: typeof Refa): Refa.Expression | undefined {
  try {
    const parser = JS.Parser.fromLiteral({ source, flags: parsePattern(source).native.flags })
    return parser.parse({ backreferences: 'unknown', maxBackreferenceWords: 0, simplify: false }).expression
  } catch {
    // The pattern is valid, but too large for the parser.
    return undefined
  }
}
