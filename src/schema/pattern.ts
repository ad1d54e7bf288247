import type { AST, RegExpParser } from '@eslint-community/regexpp'
import { loadRegexpp } from '#packages'
import { messageOf } from '../base/errors.ts'
import { type Budget, Undecided } from './budget.ts'
import { buildAutomaton } from './regex/automaton.ts'
import { worstCaseSteps } from './regex/backtracking.ts'
import { ENGINES } from './regex/engines.ts'
import { roughTranslation, translate } from './regex/translate.ts'

/**
 * Whether a text has a match; undefined where that depends on the engine that a pattern was written for. Throws
 * Undecided if the budget runs out first.
 */
export type Matcher = (text: string, budget: Budget) => boolean | undefined

interface Pattern {
  readonly matcher: Matcher
  readonly readings: () => readonly string[]
}

/** Past this, the cache starts afresh. */
const MAX_CACHED = 1000
const MAX_TRANSLATED = 4096
/** The built-in engine takes milliseconds to compile each `\p{…}`. */
const MAX_PROPERTIES = 200
const NATIVE_STEPS_PER_UNIT = 16
const CHEAP_STEPS_PER_CHARACTER = 128

// What ECMAScript without the `u` flag would take for plain letters and brackets, such as `\A` and `[[:alpha:]]`.
const MISREAD = /\\[AGHKNPQRUXZaehpz]|\\[ux]\{|\[:\^?[a-z]+:\]|\{,\d+\}|\[\^?\]|&&/
const ESCAPED_PUNCTUATION = /\\[^a-zA-Z]/g

const patterns = new Map<string, Pattern>()

let loadedParser: RegExpParser | undefined

// One grammar on every Node version, so that replicas agree on what is valid.
const parser = (): RegExpParser => (loadedParser ??= new (loadRegexpp().RegExpParser)({ ecmaVersion: 2024 }))

/** Patterns are read as Unicode; one that is valid only without that flag, such as `\_`, is read without. */
export function parsePattern(source: string): { ast: AST.Pattern; native: RegExp } {
  let native: RegExp
  try {
    native = new RegExp(source, 'u')
  } catch {
    native = new RegExp(source)
  }
  return { native, ast: parser().parsePattern(source, 0, source.length, { unicode: native.unicode }) }
}

/** Why this is no regular expression, if it is none. */
export function patternProblem(source: string): string | undefined {
  try {
    patternOf(source)
    return undefined
  } catch (error) {
    return messageOf(error).split(': ').at(-1)
  }
}

/**
 * Throws a SyntaxError for an invalid pattern. Valid ECMAScript may still have been written for another engine, in which
 * `\w` takes "ü". With `forAnyEngine`, there is no answer where such an engine would give another.
 */
export function matcherOf(source: string, forAnyEngine = false): Matcher {
  const { matcher } = patternOf(source)
  if (!forAnyEngine || !isEcmaScript(source)) return matcher
  let others: Matcher[] | undefined
  return (text, budget) => {
    const answer = matcher(text, budget)
    others ??= otherEnginesOf(source)
    return others.every((matches) => matches(text, budget) === answer) ? answer : undefined
  }
}

function otherEnginesOf(source: string): Matcher[] {
  try {
    return [...new Set(foreignPattern(source).readings())].map((reading) => createMatcher(parsePattern(reading)))
  } catch {
    // No other engine would take it.
    return []
  }
}

/**
 * What a pattern means, in ECMAScript. One in the syntax of Python, Go or Rust has a reading for each of `ENGINES`, or
 * none if it cannot be translated.
 */
export function readingsOf(source: string): readonly string[] {
  return patternOf(source).readings()
}

/** Whether a pattern is written as JSON Schema asks. */
export function isEcmaScript(source: string): boolean {
  return !isHeavy(source) && asEcmaScript(source) !== undefined
}

function asEcmaScript(source: string): ReturnType<typeof parsePattern> | undefined {
  try {
    const parsed = parsePattern(source)
    return parsed.native.unicode || !MISREAD.test(source.replace(ESCAPED_PUNCTUATION, '_')) ? parsed : undefined
  } catch {
    return undefined
  }
}

function patternOf(source: string): Pattern {
  let pattern = patterns.get(source)
  if (!pattern) {
    if (isHeavy(source)) throw new SyntaxError(`it has more than ${MAX_PROPERTIES} Unicode properties`)
    const parsed = asEcmaScript(source)
    pattern = parsed ? { matcher: createMatcher(parsed), readings: () => [source] } : foreignPattern(source)
    if (patterns.size >= MAX_CACHED) patterns.clear()
    patterns.set(source, pattern)
  }
  return pattern
}

function isHeavy(source: string): boolean {
  return (source.match(/\\p\{/gi)?.length ?? 0) > MAX_PROPERTIES
}

function foreignPattern(source: string): Pattern {
  if (source.length > MAX_TRANSLATED)
    throw new SyntaxError(`it is not ECMAScript, and only one of up to ${MAX_TRANSLATED} characters is translated`)
  parser().parsePattern(roughTranslation(source, ENGINES[0]!), 0, undefined, { unicode: true })
  let translations: (string | undefined)[] | undefined
  let matchers: Matcher[] | undefined
  const readings = (): string[] => {
    translations ??= ENGINES.map((engine) => translate(source, engine)).map((each) =>
      each && isHeavy(each) ? undefined : each,
    )
    return translations.every((each) => each !== undefined) ? translations : []
  }
  const matcher: Matcher = (text, budget) => {
    matchers ??= [...new Set(readings())].map((reading) => createMatcher(parsePattern(reading)))
    const [first, ...others] = matchers.map((matches) => matches(text, budget))
    return others.every((answer) => answer === first) ? first : undefined
  }
  return { matcher, readings }
}

/** Uses the built-in engine for texts on which its worst case is provably cheap, and a linear-time automaton for the rest. */
function createMatcher({ ast, native }: ReturnType<typeof parsePattern>): Matcher {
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

/** Whether a text has a match, or undefined if that cannot be told in good time. */
export function matchesPattern(source: string, text: string): boolean | undefined {
  let left = 1_000_000 + 16 * text.length
  const spend = (steps: number): void => {
    if (!((left -= steps) >= 0)) throw new Undecided()
  }
  try {
    return matcherOf(source)(text, { spend })
  } catch (error) {
    if (error instanceof Undecided) return undefined
    throw error
  }
}
