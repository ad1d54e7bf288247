import { isDeepStrictEqual } from 'node:util'
import { isSpecType } from '@modelcontextprotocol/server'
import { LRUCache } from 'lru-cache'
import { Cancellation } from '../../base/cancellation.ts'
import { messageOf } from '../../base/errors.ts'
import type { JsonObject } from '../../base/json.ts'
import type { Logger } from '../../base/logger.ts'
import { waitAtMost } from '../../base/wait.ts'
import { pagesOf } from '../../sources/mcp/pages.ts'
import { RPC, rpcCodeOf } from '../../sources/mcp/protocol.ts'
import { mask } from './masked-bigints.ts'
import { ask, upstreamKey, isOffering, isServing, type Upstream } from './upstreams.ts'

/** How long a client is kept waiting for one slow upstream. */
export const PATIENCE_MS = 2000
const MAX_ITEMS = 100_000

export interface ListSpec {
  readonly method: string
  /** The result's array. */
  readonly field: string
  readonly capability: 'prompts' | 'resources'
  /** The field that an item is asked for by. */
  readonly key: string
  readonly isValid: (item: unknown) => boolean
}

export const PROMPTS: ListSpec = {
  method: 'prompts/list',
  field: 'prompts',
  capability: 'prompts',
  key: 'name',
  isValid: isSpecType.Prompt,
}

export const RESOURCES: ListSpec = {
  method: 'resources/list',
  field: 'resources',
  capability: 'resources',
  key: 'uri',
  isValid: isSpecType.Resource,
}

export const TEMPLATES: ListSpec = {
  method: 'resources/templates/list',
  field: 'resourceTemplates',
  capability: 'resources',
  key: 'uriTemplate',
  isValid: isSpecType.ResourceTemplate,
}

/** The prompts, resources and templates of each upstream, as each caller last saw them. */
export class UpstreamLists {
  readonly #known = new LRUCache<string, readonly JsonObject[]>({
    max: 2000,
    maxSize: 2 * MAX_ITEMS,
    sizeCalculation: (items) => items.length + 1,
  })
  readonly #reading = new LRUCache<string, { readonly source: string; readonly wait: Promise<void> }>({ max: 2000 })
  readonly #logger: Logger
  readonly #onLateChange: (source: string, capability: ListSpec['capability']) => void

  constructor(logger: Logger, onLateChange: (source: string, capability: ListSpec['capability']) => void) {
    this.#logger = logger
    this.#onLateChange = onLateChange
  }

  known(upstream: Upstream, spec: ListSpec): readonly JsonObject[] | undefined {
    return this.#known.get(keyOf(upstream, spec))
  }

  /** Reads a list again. A slow upstream is waited for once, and briefly; what it then sends counts as a change. */
  async refresh(upstream: Upstream, spec: ListSpec): Promise<void> {
    // Templates are read even with no grant, since they say to which namespace a refused URI belongs.
    const isWanted = spec === TEMPLATES ? isOffering(upstream, spec.capability) : isServing(upstream, spec.capability)
    if (!isWanted) return
    const key = keyOf(upstream, spec)
    const underWay = this.#reading.get(key)
    if (underWay) return underWay.wait

    const source = upstream.settings.name
    let late = false
    const read = readAllPages(upstream, spec)
      .then((items) => {
        const newer = this.#reading.peek(key)
        if (newer && newer !== reading) return
        const changed = !isDeepStrictEqual(items, this.#known.get(key) ?? [])
        this.#known.set(key, items)
        if (late && changed) this.#onLateChange(source, spec.capability)
      })
      .catch((error: unknown) => this.#logger.warn({ source, error: messageOf(error) }, `${spec.method} failed`))
      .finally(() => this.#reading.peek(key) === reading && this.#reading.delete(key))
    const reading = {
      source,
      wait: waitAtMost(PATIENCE_MS, read).then(() => {
        late = true
      }),
    }
    this.#reading.set(key, reading)
    await reading.wait
  }

  /** After an upstream says that a list changed, a reading that began earlier may be out of date. */
  abandonReadings(source: string): void {
    for (const [key, reading] of Array.from(this.#reading)) if (reading.source === source) this.#reading.delete(key)
  }
}

function keyOf(upstream: Upstream, { method }: ListSpec): string {
  return `${method} ${upstreamKey(upstream)}`
}

/** One malformed item would fail the client's whole list, so it is left out. */
async function readAllPages(upstream: Upstream, spec: ListSpec): Promise<JsonObject[]> {
  const items: JsonObject[] = []
  const readPage = (params: JsonObject): Promise<JsonObject> =>
    ask(upstream, spec.method, params, { cancellation: new Cancellation() })
  let count = 0
  try {
    for await (const page of pagesOf(spec.field, readPage)) {
      if ((count += page.length) > MAX_ITEMS) throw new Error(`The list has more than ${MAX_ITEMS} items.`)
      for (const item of page) if (spec.isValid(mask(item))) items.push(item as JsonObject)
    }
  } catch (error) {
    // Many servers declare resources and have no templates method.
    if (rpcCodeOf(error) !== RPC.methodNotFound) throw error
  }
  return items
}
