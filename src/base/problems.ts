import { distance } from 'fastest-levenshtein'
import type * as z from 'zod'
import { ToolcribError } from './errors.ts'

export type Path = readonly PropertyKey[]

/** One thing that is wrong with an input. Unless a field's own message does, it never repeats the value. */
export interface Problem {
  readonly path: Path
  readonly message: string
  /** The type that was wanted, where the value has another. */
  readonly expected?: string
}

export type Checked<Value> =
  | { readonly ok: true; readonly value: Value }
  | { readonly ok: false; readonly problems: readonly Problem[] }

const MOST_SHOWN = 50

/** Checks a value, and says everything that is wrong with it in sentences. */
export function checkInput<Value>(schema: z.ZodType<Value>, input: unknown): Checked<Value> {
  // Options make zod several times slower on a small value, so only a wrong one is parsed with them.
  const result = schema.safeParse(input)
  if (result.success) return { ok: true, value: result.data }
  const { error = result.error } = schema.safeParse(input, { error: sentenceFor })
  return { ok: false, problems: withoutEchoes(problemsOf(error.issues, [])) }
}

/** Like `checkInput`, but throws an `invalid` error with one line for each problem. */
export function parseInput<Value>(schema: z.ZodType<Value>, input: unknown, code = 'invalid_input'): Value {
  const checked = checkInput(schema, input)
  if (checked.ok) return checked.value
  const problems = checked.problems.map(({ path, message }) => ({ where: formatPath(path), message }))
  throw problemsError(code, problems)
}

export interface LocatedProblem {
  /** Such as `toolcrib.yaml:12: consumers.a.token`; empty for the input as a whole. */
  readonly where: string
  readonly message: string
}

export function problemsError(code: string, problems: readonly LocatedProblem[]): ToolcribError {
  const shown = problems.slice(0, MOST_SHOWN)
  const lines = shown.map(({ where, message }) => (where ? `${where}: ${message}` : message))
  if (problems.length > shown.length) lines.push(`… and ${problems.length - shown.length} more.`)
  const text = problems.length > 1 ? [`${problems.length} problems:`, ...lines].join('\n  ') : lines.join('')
  return new ToolcribError('invalid', code, text, { details: { problems: shown } })
}

/** `consumers.a.tools["orders.*"]`, `policies[0].bind`. */
export function formatPath(path: Path): string {
  const steps = path.map((key) => {
    if (typeof key === 'number') return `[${key}]`
    // `TOKEN=abc` and `token:abc` are read as keys, and what follows the sign may be a secret.
    const name = String(key).replace(/(?<=[:=]).+|(?<=^.{80}).+/s, '…')
    return /^[\w$-]+$/.test(name) ? `.${name}` : `[${JSON.stringify(name)}]`
  })
  return steps.join('').replace(/^\./, '')
}

/** ` Did you mean "x"?` for the choice that is nearest to a word, or nothing when none is near. */
export function didYouMean(word: string, choices: Iterable<string>): string {
  const simple = (text: string): string => text.slice(0, 200).toLowerCase().replace(/[_-]/g, '')
  const typed = simple(word)
  let best: string | undefined
  let least = typed.length < 4 ? 2 : Math.max(3, typed.length / 4)
  for (const choice of choices) {
    const edits = distance(typed, simple(choice))
    if (edits < least) [best, least] = [choice, edits]
  }
  return best === undefined ? '' : ` Did you mean ${JSON.stringify(best)}?`
}

const TYPE_NAMES: Readonly<Record<string, string>> = {
  string: 'text',
  number: 'a number',
  bigint: 'a number',
  int: 'a whole number',
  boolean: 'true or false',
  array: 'a list',
  object: 'an object',
  record: 'an object',
  function: 'a function',
}

function sentenceFor(issue: z.core.$ZodRawIssue): string | undefined {
  switch (issue.code) {
    case 'invalid_type':
      return mustBe(TYPE_NAMES[issue.expected] ?? issue.expected, issue.input)
    case 'invalid_value': {
      const values = issue.values.map(String)
      const hint = typeof issue.input === 'string' && values.length > 1 ? didYouMean(issue.input, values) : ''
      return `This must be ${values.length > 1 ? 'one of ' : ''}${values.join(', ')}.${hint}`
    }
    case 'unrecognized_keys': {
      // A line for each key, which `problemsOf` takes apart again.
      const known = Object.keys((issue.inst as z.ZodObject | undefined)?.shape ?? {}).filter((key) => key !== '$schema')
      return issue.keys.map((key) => describeUnknownKey(key, known)).join('\n')
    }
    case 'too_small':
      if (issue.minimum === 1 && issue.origin !== 'number') return 'This must not be empty.'
      return `This must be ${issue.inclusive ? 'at least' : 'more than'} ${issue.minimum}${unitOf(issue.origin)}.`
    case 'too_big':
      return `This must be ${issue.inclusive ? 'at most' : 'less than'} ${issue.maximum}${unitOf(issue.origin)}.`
    default:
      return undefined
  }
}

function unitOf(origin: string): string {
  if (origin === 'string') return ' characters long'
  return origin === 'array' ? ' items long' : ''
}

export function mustBe(wanted: string, input: unknown): string {
  if (input === undefined) return `This is missing. It must be ${wanted}.`
  if (input === null) return `This has no value. It must be ${wanted}.`
  if (typeof input === 'number' && !Number.isFinite(input)) return `This must be ${wanted}, not ${input}.`
  const found = Array.isArray(input) ? 'array' : typeof input
  return `This must be ${wanted}, not ${TYPE_NAMES[found] ?? found}.${typeof input === 'string' ? fixForText(wanted, input) : ''}`
}

function fixForText(wanted: string, text: string): string {
  if (wanted === TYPE_NAMES.array) return ' Put it in [brackets].'
  return /^(?:-?[\d.]+|true|false)$/.test(text) && wanted !== TYPE_NAMES.object ? ' Remove its quotes.' : ''
}

export function describeUnknownKey(key: string, known: readonly string[]): string {
  if (/[:=]/.test(key)) return 'Unknown key. Write a key, a colon, a space and then the value.'
  const hint = didYouMean(key, known) || (known.length > 0 ? ` The keys here are ${known.join(', ')}.` : '')
  return `Unknown key.${hint}`
}

function problemsOf(issues: readonly z.core.$ZodIssue[], base: Path): Problem[] {
  return issues.flatMap((issue): Problem[] => {
    const path = [...base, ...issue.path]
    switch (issue.code) {
      case 'unrecognized_keys': {
        const lines = issue.message.split('\n')
        return issue.keys.map((key, index) => ({ path: [...path, key], message: lines[index] ?? issue.message }))
      }
      case 'invalid_key':
        return problemsOf(issue.issues, path)
      case 'invalid_union': {
        const nearest = issue.errors.toSorted((a, b) => misfit(a) - misfit(b))[0]
        return nearest ? problemsOf(nearest, path) : [{ path, message: issue.message }]
      }
      case 'invalid_type':
        return [{ path, message: issue.message, expected: issue.expected }]
      default:
        return [{ path, message: issue.message }]
    }
  })
}

/** A misspelt key is one mistake, so the key that was meant is not also called missing. */
function withoutEchoes(problems: readonly Problem[]): Problem[] {
  const meant = new Set(
    problems.flatMap(({ path, message }) => {
      const key = /^Unknown key\. Did you mean "(.*)"/.exec(message)?.[1]
      return key === undefined ? [] : [formatPath(path.with(-1, key))]
    }),
  )
  return problems.filter(({ path, message }) => !message.startsWith('This is missing') || !meant.has(formatPath(path)))
}

/** How unlikely it is that the writer meant this branch of a union. A wrong value under a right key hardly counts. */
function misfit(issues: readonly z.core.$ZodIssue[]): number {
  let total = 0
  for (const issue of issues) {
    if (issue.code !== 'unrecognized_keys') total += issue.path.length === 0 ? 1000 : 0.001
    else if (issue.path.length === 0) total += issue.keys.length - issue.message.split('Did you mean').length / 2
  }
  return total
}

/** A wrong value as the subject of a sentence. It may be of any type, and an object may hold secrets or itself. */
export function quoted(value: unknown): string {
  if (typeof value === 'string') return JSON.stringify(value.slice(0, 200))
  return typeof value === 'number' || typeof value === 'bigint' || typeof value === 'boolean' ? String(value) : 'This'
}
