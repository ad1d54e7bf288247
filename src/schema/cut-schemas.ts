import type { JsonObject } from '../base/json.ts'
import { entriesOf } from './keywords.ts'
import { sameJson } from './same-json.ts'

/** Stands under `$defs` for a definition that was left out, to keep a schema small. It allows anything. */
export const NOT_FOLLOWED: JsonObject = Object.freeze({ $comment: 'not followed' })

/** Two schemas, each without the definitions that either one left out, so that where they were cut is no change. */
export function cutAlike(a: JsonObject, b: JsonObject): [JsonObject, JsonObject] {
  const cutIn = ({ $defs }: JsonObject) => entriesOf($defs).filter(([, schema]) => sameJson(schema, NOT_FOLLOWED))
  const cut = Object.fromEntries([...cutIn(a), ...cutIn(b)])
  if (Object.keys(cut).length === 0) return [a, b]
  const without = (schema: JsonObject) => ({
    ...schema,
    $defs: { ...Object.fromEntries(entriesOf(schema.$defs)), ...cut },
  })
  return [without(a), without(b)]
}
