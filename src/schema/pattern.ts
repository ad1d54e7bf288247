import { type AST, RegExpParser } from '@eslint-community/regexpp'
import { messageOf } from '../base/errors.ts'
import { type Budget, Undecided } from './budget.ts'
import { buildAutomaton } from './regex/automaton.ts'
import { worstCaseSteps } from './regex/backtracking.ts'

/** Whether a text has a match. Throws Undecided if the budget runs out first. */
export type Matcher = (text: string, budget: Budget) => boolean

const MAX_CACHED = 1000
const NATIVE_STEPS_PER_UNIT = 16
const CHEAP_STEPS_PER_CHARACTER = 128

const matchers = new Map<string, Matcher>()

// One grammar on every Node version, so that replicas agree on what is valid.
const parser = new RegExpParser({ ecmaVersion: 2024 })

/** Patterns are read as Unicode; one that is valid only without that flag, such as `\_`, is read without. */
export function parsePattern(source: string): { ast: AST.Pattern; native: RegExp } {
  let native: RegExp
  try {
    native = new RegExp(source, 'u')
  } catch {
    native = new RegExp(source)
  }
  return { native, ast: parser.parsePattern(source, 0, source.length, { unicode: native.unicode }) }
}

/** Why this is no regular expression, if it is none. */
export function patternProblem(source: string): string | undefined {
  try {
    compilePattern(source)
    return undefined
  } catch (error) {
    return messageOf(error).split(': ').at(-1)
  }
}

/**
 * Uses the built-in engine for texts on which its worst case is provably cheap, and a linear-time automaton for the
 * rest. Throws a SyntaxError for an invalid pattern.
 */
export function compilePattern(source: string): Matcher {
  let matcher = matchers.get(source)
  if (!matcher) {
    if (matchers.size >= MAX_CACHED) matchers.clear()
    matchers.set(source, (matcher = createMatcher(source)))
  }
  return matcher
}

function createMatcher(source: string): Matcher {
  const { ast, native } = parsePattern(source)
  const stepsByLengthBits: number[] = []
  // An automaton can be large, and is quickly built again.
  let kept: WeakRef<Matcher> | undefined
  let isRegular = true
  return (text, budget) => {
    const bits = 32 - Math.clz32(text.length)
    const steps = (stepsByLengthBits[bits] ??= worstCaseSteps(ast, 2 ** bits))
    const cheap = steps <= CHEAP_STEPS_PER_CHARACTER * (text.length + 16) && text.length < 2 ** 18
    if (!cheap && isRegular) {
      const known = kept?.deref()
      const automaton = known ?? buildAutomaton(ast, native.flags, budget)
      if (automaton && !known) kept = new WeakRef(automaton)
      if (automaton) return automaton(text, budget)
      isRegular = false
    }
    budget.spend(steps / NATIVE_STEPS_PER_UNIT)
    return native.test(text)
  }
}

/** Whether a text has a match, or undefined if that would take too long to tell. */
export function matchesPattern(source: string, text: string): boolean | undefined {
  let left = 1_000_000 + 16 * text.length
  const spend = (steps: number): void => {
    if (!((left -= steps) >= 0)) throw new Undecided()
  }
  try {
    return compilePattern(source)(text, { spend })
  } catch (error) {
    if (error instanceof Undecided) return undefined
    throw error
  }
}
