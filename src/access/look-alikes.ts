import type { JsonObject } from '../base/json.ts'
import { allDeclaredKeys, topLevelKeys } from '../schema/declared-keys.ts'
import { readSchema } from '../schema/loose/read-schema.ts'

const known = new WeakMap<JsonObject, Map<string, readonly string[]>>()

/**
 * The paths at which a schema takes what looks like a bound key, and where `bind` would not set it. For `customer_id`
 * those are `customerId`, `customer_ids`, `filter.customer_id` and `customer.id`. Where the schema lacks the key
 * itself, `customer` and `for_customer_id` count too.
 */
export function lookAlikesOf(schema: JsonObject, key: string): readonly string[] {
  const byKey = known.get(schema) ?? new Map<string, readonly string[]>()
  const paths = byKey.get(key) ?? findLookAlikes(schema, key)
  known.set(schema, byKey.set(key, paths))
  return paths
}

function findLookAlikes(schema: JsonObject, key: string): string[] {
  const wanted = lettersOf(key)
  const stem = /^(.+?)(?:[_-]id|Id|ID)$/.exec(key)?.[1]
  const isLoose = stem !== undefined && !topLevelKeys(schema).has(key)
  return allDeclaredKeys(readSchema(schema).schema)
    .filter(({ path, holdsKeys }) => {
      if (path.length === 1 && path[0] === key) return false
      const [parent = '', own = ''] = ['', ...path].slice(-2).map(lettersOf)
      if (own === wanted || parent + own === wanted) return true
      return isLoose && (own.endsWith(wanted) || (own === lettersOf(stem) && !holdsKeys))
    })
    .map(({ path }) => path.join('.'))
}

/** A name without its case, its punctuation and a plural's `s`. */
function lettersOf(name: string): string {
  return name.toLowerCase().replaceAll(/[^\p{L}\p{N}]|s$/gu, '')
}
