// The registry takes any definition whose meaning is plain. The official clients are stricter, and refuse a whole
// list for one tool that they cannot read.
import { isSpecType } from '@modelcontextprotocol/server'
import { isJsonObject, type JsonObject } from '../../base/json.ts'
import type { ToolDefinition } from '../../base/tool.ts'
import { entriesOf, forEachSubschema, listOf, type Shape, SHAPES } from '../../schema/keywords.ts'

/** The definition in a form that clients accept. Calls are still checked against the one that was published. */
export function listable(definition: ToolDefinition): ToolDefinition {
  const { inputSchema, outputSchema, annotations, icons, execution } = definition
  const listed: JsonObject = { ...definition, inputSchema: withPlainRoot(inputSchema) }
  if (outputSchema) listed.outputSchema = compiles(outputSchema) ? withPlainRoot(outputSchema) : undefined
  if (isJsonObject(annotations) && annotations.title === null) listed.annotations = { ...annotations, title: undefined }
  if (Array.isArray(icons)) listed.icons = icons.filter((icon) => isSpecType.Icon(icon))
  if (execution && !isSpecType.ToolExecution(execution)) listed.execution = undefined
  return listed as ToolDefinition
}

/** Means the same, with `properties` as a map of objects and `required` as a list. */
function withPlainRoot(schema: JsonObject): JsonObject {
  const { $schema, properties = {}, required = [] } = schema
  const hasPlainProperties = isJsonObject(properties) && Object.values(properties).every(isJsonObject)
  if ($schema !== null && hasPlainProperties && Array.isArray(required)) return schema
  const members = entriesOf(properties).map(([key, member]) => [
    key,
    typeof member !== 'boolean' ? member : member ? {} : { not: {} },
  ])
  return {
    ...schema,
    $schema: $schema ?? undefined,
    properties: Object.fromEntries(members),
    required: listOf(required),
  }
}

/** Where the registry is looser than the validator with which clients compile each output schema. */
const STRICT: { readonly [shape in Shape]?: (value: unknown) => boolean } = {
  names: Array.isArray,
  exclusiveBound: (bound) => typeof bound !== 'boolean',
  list: (values) => listOf(values).length > 0,
  types: (types) => !listOf(types).includes(null),
  schemaMap: isJsonObject,
  schemaOrNamesMap: isJsonObject,
  namesMap: isJsonObject,
}

function compiles(schema: JsonObject): boolean {
  for (const keyword in schema) {
    const shape = SHAPES.get(keyword)
    if (shape && (schema[keyword] === null || STRICT[shape]?.(schema[keyword]) === false)) return false
  }
  const { id, nullable, type, format = '', pattern, patternProperties } = schema
  if (id !== undefined || typeof format !== 'string') return false
  if (nullable !== undefined && (typeof nullable !== 'boolean' || type === undefined)) return false
  if (nullable === false && [type].flat().includes('null')) return false
  if (typeof pattern === 'string' && !isUnicodePattern(pattern)) return false
  let all = entriesOf(patternProperties).every(([source]) => isUnicodePattern(source))
  forEachSubschema(schema, (subschema) => (all &&= compiles(subschema)))
  return all
}

function isUnicodePattern(source: string): boolean {
  try {
    return new RegExp(source, 'u').unicode
  } catch {
    return false
  }
}
