/** Whether a name fits a pattern, in which `*` stands for any run of characters. */
export function compilePattern(pattern: string): (name: string) => boolean {
  const [first = '', ...rest] = pattern.split('*')
  const last = rest.pop()
  if (last === undefined) return (name) => name === pattern
  return (name) => {
    if (!name.startsWith(first)) return false
    let position = first.length
    for (const part of rest) {
      const found = name.indexOf(part, position)
      if (found < 0) return false
      position = found + part.length
    }
    return position <= name.length - last.length && name.endsWith(last)
  }
}

export function compilePatterns(patterns: readonly string[]): (name: string) => boolean {
  const tests = patterns.map(compilePattern)
  return (name) => tests.some((fits) => fits(name))
}

/** Whether a pattern can fit a tool of this namespace. */
export function reachesNamespace(pattern: string, namespace: string): boolean {
  const star = pattern.indexOf('*')
  if (star >= 0 && star <= namespace.length) return namespace.startsWith(pattern.slice(0, star))
  return pattern[namespace.length] === '.' && pattern.startsWith(namespace)
}

export interface PatternEntry<Value> {
  readonly pattern: string
  readonly value: Value
}

/** Values by pattern. An exact name beats a pattern; then the longest literal prefix wins, then the longest pattern. */
export class PatternMap<Value> {
  readonly #exact = new Map<string, PatternEntry<Value>>()
  readonly #wild: (PatternEntry<Value> & { readonly fits: (name: string) => boolean })[] = []

  constructor(entries: Iterable<readonly [pattern: string, value: Value]>) {
    for (const [pattern, value] of entries) {
      if (pattern.includes('*')) this.#wild.push({ pattern, value, fits: compilePattern(pattern) })
      else this.#exact.set(pattern, { pattern, value })
    }
    this.#wild.sort(
      ({ pattern: a }, { pattern: b }) => b.indexOf('*') - a.indexOf('*') || b.length - a.length || (a < b ? -1 : 1),
    )
  }

  best(name: string): PatternEntry<Value> | undefined {
    return this.#exact.get(name) ?? this.#wild.find(({ fits }) => fits(name))
  }

  /** Every entry that fits, the best first. */
  all(name: string): PatternEntry<Value>[] {
    const exact = this.#exact.get(name)
    const wild = this.#wild.filter(({ fits }) => fits(name))
    return exact ? [exact, ...wild] : wild
  }
}

/** Splits `orders.get_order@^1` into its tool (or pattern) and what follows the `@`. */
export function splitReference(reference: string): { tool: string; version: string | undefined } {
  const at = reference.indexOf('@')
  return at < 0
    ? { tool: reference, version: undefined }
    : { tool: reference.slice(0, at), version: reference.slice(at + 1) }
}
