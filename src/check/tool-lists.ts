import { isJsonObject, type JsonObject } from '../base/json.ts'
import type { Path } from '../base/problems.ts'
import type { ToolDefinition } from '../base/tool.ts'

export interface ListedTool {
  readonly path: Path
  readonly written: JsonObject
  /** As an MCP Tool. A manifest has none. */
  readonly definition?: ToolDefinition
}

type Refuse = (path: Path, message: string) => Error

/** The keys under which a response, a request or a provider's format holds its tools. */
const WRAPPERS = ['result', 'tools', 'functions', 'function', 'functionDeclarations', 'function_declarations']
const PROVIDER_SCHEMA_KEYS = ['input_schema', 'parametersJsonSchema', 'parameters']

const NOT_A_TOOL =
  'This is not a tool. Expected a manifest (id, inputSchema), an MCP tool (name, inputSchema), a tools/list result, ' +
  'an array of OpenAI, Anthropic or Gemini tools, or an OpenAPI document.'

/** Finds the tools in a value of any shape that `diff` reads. */
export function toolsListedIn(value: unknown, refuse: Refuse, path: Path = []): ListedTool[] {
  if (Array.isArray(value)) return value.flatMap((item, index) => toolsListedIn(item, refuse, [...path, index]))
  if (!isJsonObject(value)) throw refuse(path, NOT_A_TOOL)
  if (value.nextCursor)
    throw refuse(path, 'This is one page of a longer list. Take all of it with "toolcrib snapshot".')

  const wrapper = WRAPPERS.find((key) => typeof value[key] === 'object' && value[key] !== null)
  if (wrapper && !value.inputSchema) return toolsListedIn(value[wrapper], refuse, [...path, wrapper])
  if (typeof value.id === 'string' && value.name === undefined) return [{ path, written: value }]
  // Alone, an object with a `type` is more likely a package.json or a schema.
  if (typeof path.at(-1) === 'number' && isBuiltIn(value)) return []

  const definition = definitionOf(value, path)
  if (!definition) throw refuse(path, NOT_A_TOOL)
  return [{ path, written: value, definition }]
}

/** A tool that the provider runs, such as `{ type: "web_search" }`, has no schema to compare. */
function isBuiltIn(tool: JsonObject): boolean {
  const hasSchema = ['inputSchema', ...PROVIDER_SCHEMA_KEYS].some((key) => key in tool)
  const isOtherType = typeof tool.type === 'string' && !['function', 'object'].includes(tool.type)
  return !hasSchema && (isOtherType || 'googleSearch' in tool || 'codeExecution' in tool)
}

function definitionOf(written: JsonObject, path: Path): ToolDefinition | undefined {
  // Some servers write null for a field that they do not set.
  const tool = Object.fromEntries(Object.entries(written).filter(([, member]) => member !== null))
  const { name, description } = tool
  if (typeof name !== 'string') return undefined
  if (isJsonObject(tool.inputSchema)) return { ...tool, name, inputSchema: tool.inputSchema }

  const isFunction = tool.type === 'function' || path.some((key) => String(key).startsWith('function'))
  const schema = PROVIDER_SCHEMA_KEYS.map((key) => tool[key]).find(isJsonObject)
  if (!schema && !isFunction) return undefined
  const inputSchema = schema?.type === 'OBJECT' ? (lowerTypes(schema) as JsonObject) : (schema ?? { type: 'object' })
  return { name, ...(typeof description === 'string' && { description }), inputSchema }
}

/** Gemini's older format writes its types in capitals. */
function lowerTypes(schema: unknown): unknown {
  if (Array.isArray(schema)) return schema.map(lowerTypes)
  if (!isJsonObject(schema)) return schema
  const lower = (key: string, member: unknown): unknown =>
    key === 'type' && typeof member === 'string' ? member.toLowerCase() : lowerTypes(member)
  return Object.fromEntries(Object.entries(schema).map(([key, member]) => [key, lower(key, member)]))
}
