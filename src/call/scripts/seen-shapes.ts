// The shapes of the results that scripts got, for tools that declare none. Keys can be private, so each caller has its own.
import { LRUCache } from 'lru-cache'
import type { Caller } from '../../access/caller.ts'
import { canonicalJson, isJsonObject } from '../../base/json.ts'
import { Shape } from '../../results/shape.ts'
import type { Offer } from '../view/offer.ts'

const MOST_SHAPES = 2000
/** A shape learns from this many results, and from this many values of each, which also bounds its size. */
const MOST_RESULTS = 8
const MOST_VALUES = 250
const MOST_ITEMS = 8

const byRegistry = new WeakMap<object, LRUCache<string, { readonly shape: Shape; results: number }>>()

export function noteShape(registry: object, caller: Caller, offer: Offer, data: unknown): void {
  if (offer.definition.outputSchema) return
  const shapes = byRegistry.get(registry) ?? new LRUCache({ max: MOST_SHAPES })
  byRegistry.set(registry, shapes)
  const key = keyOf(caller, offer)
  const seen = shapes.get(key) ?? { shape: new Shape(), results: 0 }
  // An empty list says nothing of its items.
  if (seen.results === MOST_RESULTS || (seen.results > 0 && Array.isArray(data) && data.length === 0)) return
  seen.results++
  seen.shape.add(sampleOf(data, { values: MOST_VALUES }))
  shapes.set(key, seen)
}

export function seenShape(registry: object, caller: Caller, offer: Offer): Shape | undefined {
  return byRegistry.get(registry)?.get(keyOf(caller, offer))?.shape
}

function keyOf({ consumer, subject, tags = {} }: Caller, { handle }: Offer): string {
  return canonicalJson([consumer, subject, tags, handle])
}

/** Items from all over each list. An object that is begun keeps its keys, since a missing one would read as optional. */
function sampleOf(value: unknown, left: { values: number }): unknown {
  left.values--
  if (Array.isArray(value)) {
    const items: unknown[] = []
    const stride = Math.ceil(value.length / MOST_ITEMS)
    for (let index = 0; index < value.length && left.values > 0; index += stride)
      items.push(sampleOf(value[index], left))
    return items
  }
  if (!isJsonObject(value)) return value
  if (left.values < -MOST_VALUES) return {}
  const keys = Object.keys(value).slice(0, MOST_VALUES)
  return Object.fromEntries(keys.map((key) => [key, sampleOf(value[key], left)]))
}
