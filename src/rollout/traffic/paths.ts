import { isJsonObject } from '../../base/json.ts'
import { compilePattern } from '../../registry/pattern.ts'

export type ValuePath = readonly (string | number)[]

export const REDACTED = '[redacted]'

/** `undefined` is `**`. */
type Token = ((segment: string) => boolean) | undefined

/**
 * Places in a JSON value: `customer.email`, `items[].price`, `*_at`, `**.id`. The step into an array may be left out,
 * and a key with dots in it counts as several, so that a path which looks right never misses what it should redact.
 */
export class PathSet {
  readonly isEmpty: boolean
  readonly #patterns: readonly (readonly Token[])[]

  constructor(patterns: readonly string[] = []) {
    this.isEmpty = patterns.length === 0
    this.#patterns = patterns.map((pattern) =>
      pattern
        .replace(/^\$(?=[.[]|$)/, '')
        .replaceAll(/\[\*?\]/g, '.*')
        .split(/[.[\]]/)
        .filter(Boolean)
        .map((token) => (token === '**' ? undefined : compilePattern(token))),
    )
  }

  has(path: ValuePath): boolean {
    return this.#matches(path, false)
  }

  /** Whether the path is one of these, or lies under one. */
  covers(path: ValuePath): boolean {
    return this.#matches(path, true)
  }

  /** A copy of the value that lies at `path`, without what these paths hold. */
  redact(value: unknown, path: ValuePath = []): unknown {
    if (this.isEmpty) return value
    if (this.covers(path)) return REDACTED
    if (Array.isArray(value)) return value.map((member, index) => this.redact(member, [...path, index]))
    if (!isJsonObject(value)) return value
    return Object.fromEntries(Object.entries(value).map(([key, member]) => [key, this.redact(member, [...path, key])]))
  }

  #matches(written: ValuePath, orUnder: boolean): boolean {
    if (this.isEmpty) return false
    const path = written.flatMap<string | number>((segment) =>
      typeof segment === 'string' ? segment.split('.') : segment,
    )
    return this.#patterns.some((tokens) => {
      const fits = (next: number, depth: number): boolean => {
        if (next === tokens.length) return orUnder || depth === path.length
        const [token, segment] = [tokens[next], path[depth]]
        if (!token) return fits(next + 1, depth) || (segment !== undefined && fits(next, depth + 1))
        if (segment === undefined) return false
        return (
          (token(String(segment)) && fits(next + 1, depth + 1)) ||
          (typeof segment === 'number' && fits(next, depth + 1))
        )
      }
      return fits(0, 0)
    })
  }
}

const FIELD_NAME = /^(?!.*\d{3})[\p{L}_$][\p{L}\d_$-]{0,47}$/u

/** Groups like places. A key that looks like data, such as an id or an address, is not shown. */
export function pathLabel(path: ValuePath): string {
  const step = (segment: string | number): string =>
    typeof segment === 'number' ? '[]' : FIELD_NAME.test(segment) ? `.${segment}` : '.*'
  return path.slice(0, 16).map(step).join('')
}
