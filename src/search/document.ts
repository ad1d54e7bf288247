import { isJsonObject, type JsonObject } from '../base/json.ts'
import type { ToolDefinition } from '../base/tool.ts'

/** One version of a tool, as search sees it. */
export interface SearchDocument {
  /** `id@version` */
  readonly key: string
  /** `namespace.name` */
  readonly id: string
  readonly wireName: string
  readonly digest: string
  readonly definition: ToolDefinition
  readonly categories: readonly string[]
  readonly examples: readonly string[]
}

export function splitId(id: string): [namespace: string, name: string] {
  const dot = id.indexOf('.')
  return [id.slice(0, Math.max(dot, 0)), id.slice(dot + 1)]
}

/** A tool's namespace is one of its categories. Case does not matter. */
export function isInCategory({ id, categories }: SearchDocument, category: string): boolean {
  return [splitId(id)[0], ...categories].some((each) => each.toLowerCase() === category.toLowerCase())
}

export interface SchemaText {
  readonly names: string[]
  readonly values: string[]
  readonly descriptions: string[]
}

const MAX_SCHEMA_NODES = 2000

/** The parameter names, allowed values and descriptions in a schema, outermost first. */
export function schemaText(schema: unknown): SchemaText {
  const text: SchemaText = { names: [], values: [], descriptions: [] }
  const nodes: JsonObject[] = []
  const visit = (node: unknown) => {
    if (nodes.length < MAX_SCHEMA_NODES && isJsonObject(node)) nodes.push(node)
  }
  visit(schema)
  for (const node of nodes) {
    // Schemas come in so many shapes that asking each for every keyword is slow.
    for (const keyword in node) {
      const value = node[keyword]
      switch (keyword) {
        case 'description':
          if (typeof value === 'string') text.descriptions.push(value)
          break
        case 'const':
        case 'enum':
          for (const each of Array.isArray(value) ? value : [value])
            if (typeof each === 'string') text.values.push(each)
          break
        case 'properties':
        case '$defs':
        case 'definitions':
          if (!isJsonObject(value)) break
          for (const name in value) {
            if (keyword === 'properties') text.names.push(name)
            visit(value[name])
          }
          break
        case 'items':
        case 'prefixItems':
        case 'additionalProperties':
        case 'anyOf':
        case 'oneOf':
        case 'allOf':
        case 'then':
        case 'else':
          if (Array.isArray(value)) value.forEach(visit)
          else visit(value)
      }
    }
  }
  return text
}
