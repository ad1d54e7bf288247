import { isJsonObject } from '../base/json.ts'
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

export interface SchemaText {
  readonly names: string[]
  readonly values: string[]
  readonly descriptions: string[]
}

const MAX_SCHEMA_NODES = 2000
const SUBSCHEMA_KEYWORDS = ['items', 'prefixItems', 'additionalProperties', 'anyOf', 'oneOf', 'allOf', 'then', 'else']
const SCHEMA_MAP_KEYWORDS = ['properties', '$defs', 'definitions']

/** The parameter names, allowed values and descriptions in a schema, outermost first. */
export function schemaText(schema: unknown): SchemaText {
  const text: SchemaText = { names: [], values: [], descriptions: [] }
  const nodes = [schema]
  const visit = (node: unknown) => {
    if (nodes.length < MAX_SCHEMA_NODES && isJsonObject(node)) nodes.push(node)
  }
  for (const node of nodes) {
    if (!isJsonObject(node)) continue
    if (typeof node.description === 'string') text.descriptions.push(node.description)
    if (typeof node.const === 'string') text.values.push(node.const)
    if (Array.isArray(node.enum)) for (const value of node.enum) if (typeof value === 'string') text.values.push(value)
    if (isJsonObject(node.properties)) for (const name of Object.keys(node.properties)) text.names.push(name)
    for (const keyword of SCHEMA_MAP_KEYWORDS) {
      const members = node[keyword]
      if (isJsonObject(members)) Object.values(members).forEach(visit)
    }
    for (const keyword of SUBSCHEMA_KEYWORDS) {
      const child = node[keyword]
      if (Array.isArray(child)) child.forEach(visit)
      else visit(child)
    }
  }
  return text
}
