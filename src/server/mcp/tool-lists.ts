import { hash } from 'node:crypto'
import { isDeepStrictEqual } from 'node:util'
import { LRUCache } from 'lru-cache'
import type { Caller } from '../../access/caller.ts'
import { pendingOf } from '../../access/pending-config.ts'
import { canonicalJson, stringifyJson } from '../../base/json.ts'
import type { ToolDefinition } from '../../base/tool.ts'
import { listedTools } from '../../call/meta-tools/meta-tools.ts'
import type { Core } from '../../operations/core.ts'
import type { Catalog } from '../../registry/catalog.ts'
import { listable } from './listable.ts'
import type { Era } from './protocol.ts'

const CACHED_TOOLS = 50_000

/** One caller's tools, written as JSON once. */
export class ToolList {
  readonly definitions: readonly ToolDefinition[]
  readonly #json: { [era in Era]?: Buffer } = {}
  #listed: readonly ToolDefinition[] | undefined
  #digest: string | undefined
  #hasValueOutput: boolean | undefined

  constructor(definitions: readonly ToolDefinition[]) {
    this.definitions = definitions
  }

  /** The definitions as a client gets them. */
  get listed(): readonly ToolDefinition[] {
    return (this.#listed ??= this.definitions.map(listable))
  }

  /** Equal for equal lists. */
  get digest(): string {
    return (this.#digest ??= hash('sha1', this.json('legacy'), 'base64'))
  }

  /** Whether some tool returns anything but an object, which the older revision cannot say as it stands. */
  get hasValueOutput(): boolean {
    return (this.#hasValueOutput ??= this.listed.some(returnsValue))
  }

  json(era: Era): Buffer {
    return (this.#json[era] ??= Buffer.from(
      stringifyJson(era === 'modern' ? this.listed.map(withoutExecution) : this.listed),
    ))
  }
}

/** Works out a caller's list once for each state of the registry, and gives the same ToolList to all who see the same. */
export class ToolLists {
  readonly #core: Core
  readonly #recent = new LRUCache<ToolList, ToolList>({
    max: 64,
    maxSize: CACHED_TOOLS,
    sizeCalculation: ({ definitions }) => Math.min(definitions.length + 1, CACHED_TOOLS),
  })
  /** Weak, so that `#recent` alone bounds the memory. */
  readonly #byCaller = new LRUCache<string, WeakRef<ToolList>>({ max: 1024 })
  #state = ''
  #pending: Catalog | undefined

  constructor(core: Core) {
    this.#core = core
  }

  of(caller: Caller): ToolList {
    const state = stateOf(this.#core)
    const pending = pendingOf(this.#core.catalog)
    if (state !== this.#state || pending !== this.#pending) this.#byCaller.clear()
    this.#pending = pending
    this.#state = state
    const key = canonicalJson(caller)
    const unchanged = this.#byCaller.get(key)?.deref()
    if (unchanged) return unchanged

    const definitions = listedTools(this.#core.gateway.view(caller))
    const list = this.#recent.find((known) => areSame(known.definitions, definitions)) ?? new ToolList(definitions)
    this.#recent.set(list, list)
    this.#byCaller.set(key, new WeakRef(list))
    return list
  }
}

/** All that a served list depends on, besides its caller. */
function stateOf({ catalog, sources }: Core): string {
  return [catalog.revision, ...Array.from(catalog.sources.keys(), (name) => sources.get(name)?.health.state)].join()
}

export function returnsValue({ outputSchema }: ToolDefinition): boolean {
  return outputSchema !== undefined && outputSchema.type !== 'object'
}

// Definitions keep their identity, but for the search tool's, which comes first and is made for each list.
function areSame(left: readonly ToolDefinition[], right: readonly ToolDefinition[]): boolean {
  if (left.length !== right.length || !isDeepStrictEqual(left[0], right[0])) return false
  return left.every((definition, index) => index === 0 || definition === right[index])
}

function withoutExecution(definition: ToolDefinition): ToolDefinition {
  return 'execution' in definition ? { ...definition, execution: undefined } : definition
}
