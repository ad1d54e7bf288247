import type { JsonObject } from '../../base/json.ts'
import type { ToolDefinition } from '../../base/tool.ts'
import type { ListingProblem } from '../../registry/listing.ts'
import { sameJson } from '../../schema/same-json.ts'
import type { ToolRoute } from '../http/route.ts'
import { type ConvertedDocument, problemOf } from './convert.ts'
import type { OpenApiDocument } from './document.ts'
import type { RoutedTool } from './operation.ts'
import { operationUrlOf } from './servers.ts'

interface Endpoint extends RoutedTool {
  readonly base: URL
  readonly former?: RoutedTool
}

/** Where each tool of a document is called. It does not keep the document, which may be large. */
export class Endpoints {
  readonly base: URL
  readonly problems: readonly ListingProblem[]
  /** By tool name. */
  readonly responseSchemas: ReadonlyMap<string, JsonObject>
  readonly #byName = new Map<string, Endpoint>()

  constructor({ tools, problems }: ConvertedDocument, document: OpenApiDocument, base: URL) {
    const unreachable: ListingProblem[] = []
    for (const { definition, route, former, operation } of tools) {
      try {
        this.#byName.set(definition.name, {
          definition,
          route,
          former,
          base: operationUrlOf(operation, document, base),
        })
      } catch (error) {
        unreachable.push(problemOf(definition.name, operation, error))
      }
    }
    this.base = base
    this.responseSchemas = new Map(tools.map(({ definition, responseSchema }) => [definition.name, responseSchema]))
    this.problems = [...problems, ...unreachable]
  }

  get tools(): ToolDefinition[] {
    return [...this.#byName.values()].map(({ definition }) => definition)
  }

  get formerTools(): ToolDefinition[] {
    return [...this.#byName.values()].flatMap(({ former }) => former?.definition ?? [])
  }

  find({ name, inputSchema }: ToolDefinition): { base: URL; route: ToolRoute } | undefined {
    const endpoint = this.#byName.get(name)
    const former = endpoint?.former
    return former && sameJson(former.definition.inputSchema, inputSchema) ? { ...endpoint, ...former } : endpoint
  }
}
