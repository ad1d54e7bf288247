import type { JsonObject } from '../base/json.ts'
import { entriesOf } from './keywords.ts'

/** A copy of an object schema that neither shows nor requires these top-level keys. */
export function withoutKeys(root: JsonObject, keys: Iterable<string>): JsonObject {
  const hidden = new Set(keys)
  if (hidden.size === 0) return root
  const isShown = (key: unknown): boolean => !hidden.has(key as string)
  const shown = (map: unknown): JsonObject => Object.fromEntries(entriesOf(map).filter(([key]) => isShown(key)))
  return {
    ...root,
    ...(root.properties ? { properties: shown(root.properties) } : {}),
    ...(Array.isArray(root.required) ? { required: root.required.filter(isShown) } : {}),
  }
}
