// The registry takes any definition whose meaning is plain. The official clients are stricter, and refuse a whole
// list for one tool that they cannot read. An offer's schemas are valid already; this is what clients ask beyond that.
import { isSpecType } from '@modelcontextprotocol/server'
import { isJsonObject, type JsonObject } from '../../base/json.ts'
import type { ToolDefinition } from '../../base/tool.ts'
import { entriesOf, forEachSubschema } from '../../schema/keywords.ts'

/** The definition in a form that clients accept. Calls are still checked against the one that was published. */
export function listable(definition: ToolDefinition): ToolDefinition {
  const { outputSchema, annotations, icons, execution } = definition
  const listed: JsonObject = { ...definition }
  if (outputSchema && !hasUnicodePatterns(outputSchema)) listed.outputSchema = undefined
  if (isJsonObject(annotations) && annotations.title === null) listed.annotations = { ...annotations, title: undefined }
  if (Array.isArray(icons)) listed.icons = icons.filter((icon) => isSpecType.Icon(icon))
  // It is the gateway that makes a task of such a call, and a client that read this would refuse to make it.
  if (execution && (!isSpecType.ToolExecution(execution) || execution.taskSupport === 'required'))
    listed.execution = undefined
  return listed as ToolDefinition
}

/** Clients compile each output schema, and its patterns as ECMAScript with the `u` flag. */
function hasUnicodePatterns(schema: JsonObject): boolean {
  const { pattern, patternProperties } = schema
  if (typeof pattern === 'string' && !isUnicodePattern(pattern)) return false
  let all = entriesOf(patternProperties).every(([source]) => isUnicodePattern(source))
  forEachSubschema(schema, (subschema) => (all &&= hasUnicodePatterns(subschema)))
  return all
}

function isUnicodePattern(source: string): boolean {
  try {
    return new RegExp(source, 'u').unicode
  } catch {
    return false
  }
}
