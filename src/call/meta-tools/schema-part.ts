import { firstFew } from '../../base/first-few.ts'
import type { JsonObject } from '../../base/json.ts'
import { abridgeSchema } from '../../schema/abridge.ts'
import { schemaAt } from '../../schema/schema-at.ts'
import { invalidArguments, type Refusal } from '../refusal.ts'
import type { Offer } from '../view/offer.ts'
import { CHARACTERS_PER_TOKEN, MAX_SCHEMA_TOKENS } from '../view/offers.ts'

/** The part of a tool's input schema at a path such as `query.bool.must[]`. A large part is abridged in its turn. */
export function schemaPart({ id, definition, wholeSchema }: Offer, path: string): { schema: JsonObject } | Refusal {
  // Models also write a JSON Pointer, or an index.
  const keys = path
    .replace(/\[\d*\]/g, '')
    .split(path.startsWith('/') ? '/' : '.')
    .filter(Boolean)
  const found = schemaAt(wholeSchema ?? definition.inputSchema, keys)
  if ('schema' in found)
    return { schema: abridgeSchema(found.schema, MAX_SCHEMA_TOKENS * CHARACTERS_PER_TOKEN) ?? found.schema }
  const place = found.depth === 0 ? 'at the top' : `under ${keys.slice(0, found.depth).join('.')}`
  const known = found.keys.length > 0 ? `The keys there are ${firstFew(found.keys, 100)}.` : 'It declares none there.'
  return invalidArguments(`${id} has no key ${JSON.stringify(keys[found.depth]!.slice(0, 100))} ${place}. ${known}`)
}
