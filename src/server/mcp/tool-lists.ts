import { createHash } from 'node:crypto'
import { isDeepStrictEqual } from 'node:util'
import { LRUCache } from 'lru-cache'
import { stringifyJson } from '../../base/json.ts'
import type { ToolDefinition } from '../../base/tool.ts'
import { listedTools } from '../../call/meta-tools.ts'
import type { View } from '../../call/view.ts'
import type { Era } from './protocol.ts'

const CACHED_TOOLS = 50_000

/** One caller's tools, written as JSON once. */
export class ToolList {
  readonly definitions: readonly ToolDefinition[]
  readonly #json: { [era in Era]?: Buffer } = {}
  #digest: string | undefined
  #hasValueOutput: boolean | undefined

  constructor(definitions: readonly ToolDefinition[]) {
    this.definitions = definitions
  }

  /** Equal for equal lists. */
  get digest(): string {
    return (this.#digest ??= createHash('sha1').update(this.json('legacy')).digest('base64'))
  }

  /** Whether some tool returns anything but an object, which the older revision cannot say as it stands. */
  get hasValueOutput(): boolean {
    return (this.#hasValueOutput ??= this.definitions.some(returnsValue))
  }

  json(era: Era): Buffer {
    return (this.#json[era] ??= Buffer.from(
      stringifyJson(era === 'modern' ? this.definitions.map(withoutExecution) : this.definitions),
    ))
  }
}

/** Gives the same ToolList to all who see the same tools. */
export class ToolLists {
  readonly #recent = new LRUCache<ToolList, ToolList>({
    max: 64,
    maxSize: CACHED_TOOLS,
    sizeCalculation: ({ definitions }) => Math.min(definitions.length + 1, CACHED_TOOLS),
  })

  of(view: View): ToolList {
    const definitions = listedTools(view)
    const known = this.#recent.find((list) => areSame(list.definitions, definitions))
    if (known) return known
    const list = new ToolList(definitions)
    this.#recent.set(list, list)
    return list
  }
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
