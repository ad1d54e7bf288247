import { isJsonObject } from '../base/json.ts'

export type Environment = Readonly<Record<string, string | undefined>>

const REFERENCE = /\$\$\{|\$\{([A-Za-z_]\w*)(?::-([^}]*))?\}/g

/**
 * Fills in `${NAME}` and `${NAME:-default}` in every string of a value; `$${` stands for a literal `${`. A variable
 * that is unset or empty, and has no default, is named in `missing` and left as written: do not use such a value.
 */
export function fillVariables<Value>(
  value: Value,
  env: Environment,
): { value: Value; missing: string[]; used: Map<string, string> } {
  const missing = new Set<string>()
  const used = new Map<string, string>()
  const replace = (written: string, name: string | undefined, fallback: string | undefined): string => {
    if (name === undefined) return '${'
    const found = (Object.hasOwn(env, name) && env[name]) || fallback
    if (found === undefined) missing.add(name)
    else if (found !== fallback) used.set(name, found)
    return found ?? written
  }
  const fill = (part: unknown): unknown => {
    if (typeof part === 'string') return part.replace(REFERENCE, replace)
    if (Array.isArray(part)) return part.map(fill)
    if (!isJsonObject(part)) return part
    return Object.fromEntries(Object.entries(part).map(([key, member]) => [key, fill(member)]))
  }
  return { value: fill(value) as Value, missing: [...missing], used }
}

/** A text that `fillVariables` gives back unchanged. */
export function escapeVariables(text: string): string {
  return text.replaceAll('${', () => '$${')
}

/** Whether a text has a `${` that `fillVariables` would pass on as it is, such as `${env:NAME}` or `${NAME`. */
export function hasMalformedVariable(text: string): boolean {
  return text.replace(REFERENCE, '').includes('${')
}
