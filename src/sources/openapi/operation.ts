import { objectOf, type JsonObject } from '../../base/json.ts'
import type { ToolDefinition } from '../../base/tool.ts'
import { freeName } from '../../schema/free-name.ts'
import { entriesOf, listOf, mapValues } from '../../schema/keywords.ts'
import { isJsonType } from '../http/result.ts'
import type { Body, Parameter, ToolRoute } from '../http/route.ts'
import { type OpenApiDocument, stringOf } from './document.ts'
import { type DescribedParameter, describeParameters, essenceOf } from './parameters.ts'
import { describeBody, type DescribedBody } from './request-body.ts'
import { hiddenKeys, standaloneSchema } from './schemas.ts'

export interface ApiOperation {
  readonly method: string
  readonly path: string
  readonly operationId?: string
  readonly pathItem: JsonObject
  readonly fields: JsonObject
}

export interface Conversion {
  readonly document: OpenApiDocument
  readonly outputSchemas: boolean
  /** Whether the operator's configuration sets this parameter. */
  readonly isSupplied: (parameter: Parameter) => boolean
}

const HINTS: Readonly<Record<string, JsonObject>> = {
  GET: { readOnlyHint: true },
  HEAD: { readOnlyHint: true },
  OPTIONS: { readOnlyHint: true },
  PUT: { idempotentHint: true },
  DELETE: { destructiveHint: true, idempotentHint: true },
}

/** A tool and the way to call it. */
export interface RoutedTool {
  readonly definition: ToolDefinition
  readonly route: ToolRoute
}

export interface ConvertedOperation extends RoutedTool {
  /** The schema of its successful JSON responses, as the document writes it. */
  readonly response?: JsonObject
  /** What toolcrib 0.1 made of it, where that differs. A registry that holds this keeps it until the operation changes. */
  readonly former?: RoutedTool
}

/** Throws if the operation's schemas are too large. */
export function convertOperation(name: string, operation: ApiOperation, conversion: Conversion): ConvertedOperation {
  const { document } = conversion
  const { method, fields } = operation
  const body = describeBody(fields.requestBody, document)
  // A body has no agreed meaning for these, and documents often declare one by mistake. So none is ever required.
  const isUnusual = body !== undefined && (method === 'GET' || method === 'HEAD')
  const content = isUnusual ? { ...body, body: { ...body.body, required: false } } : body
  const converted = withBody(name, operation, content, conversion)
  if (!isUnusual && !body?.former) return converted
  const earlier = withBody(name, operation, isUnusual ? undefined : body.former, conversion)
  return { ...converted, former: earlier.former ?? earlier }
}

function withBody(
  name: string,
  { method, path: written, pathItem, fields }: ApiOperation,
  content: DescribedBody | undefined,
  { document, outputSchemas, isSupplied }: Conversion,
): ConvertedOperation {
  // Some documents tell operations on one path apart by a fragment.
  const path = written.split('#')[0]!
  const declared = [...listOf(pathItem.parameters), ...listOf(fields.parameters)]
  const { schema, ...placed } = placeArguments(describeParameters(declared, path, document, isSupplied), content)
  const successes = entriesOf(fields.responses).filter(([status]) => status.startsWith('2'))
  const contents = successes.map(([, response]) => entriesOf(document.follow(response).content))
  const responses = contents.map(
    (offered) => objectOf(offered.find(([type]) => isJsonType(essenceOf(type)))?.[1]).schema,
  )
  const outputSchema = outputSchemas ? outputSchemaOf(responses, document) : undefined
  const texts = new Set([
    stringOf(fields.summary ?? pathItem.summary),
    stringOf(fields.description ?? pathItem.description),
  ])
  const description = [...texts].filter(Boolean).join('\n\n') || `${method} ${path}`
  const definition = {
    name,
    description: fields.deprecated === true ? `Deprecated. ${description}` : description,
    inputSchema: standaloneSchema(schema, document, 'readOnly'),
    ...(outputSchema && { outputSchema }),
    ...(HINTS[method] && { annotations: HINTS[method] }),
  }
  const route = { method, path, ...placed, accept: acceptOf(contents.flat().map(([type]) => type)) }
  const response = unionOf(responses.filter((each) => each !== undefined))
  // A parameter may share its schema with a read-only field of a response, as an id does. It is sent all the same.
  const marked = hiddenKeys(schema, document, 'readOnly')
  if (marked.size === 0) return { definition, route, response }
  const properties = mapValues(schema.properties, (property, key) =>
    marked.has(key) ? { ...objectOf(property), readOnly: false } : property,
  )
  const inputSchema = standaloneSchema({ ...schema, properties }, document, 'readOnly')
  return { definition: { ...definition, inputSchema }, route, response, former: { definition, route } }
}

/** Names the arguments. One whose name is taken gets its place in front: `query_id`, `body_id`. */
function placeArguments(described: readonly DescribedParameter[], content: DescribedBody | undefined) {
  const properties = new Map<string, unknown>()
  const required: string[] = []
  const taken = new Set([
    ...described.map(({ parameter }) => parameter.name),
    ...(content?.plain?.properties.keys() ?? []),
  ])
  const add = (name: string, place: string, schema: unknown, isRequired: boolean): string => {
    const argument = properties.has(name) ? freeName(`${place}_${name}`, taken) : name
    properties.set(argument, schema)
    if (isRequired) required.push(argument)
    return argument
  }
  const parameters = new Map(
    described.map(({ parameter, schema, required }) => [
      add(parameter.name, parameter.in, schema, required),
      parameter,
    ]),
  )
  let body: Body | undefined
  let rules: JsonObject = { additionalProperties: false }
  if (content?.plain) {
    const { plain } = content
    const names = new Set([...plain.properties.keys(), ...plain.required.map(String)])
    const renamed = new Map<string, string>()
    for (const name of names) {
      const isRequired = content.body.required && plain.required.includes(name)
      renamed.set(add(name, 'body', plain.properties.get(name) ?? {}, isRequired), name)
    }
    body = { ...content.body, renamed }
    rules = { ...(plain.closed && rules), ...(!body.required && requiredTogether(renamed, plain.required)) }
  } else if (content) {
    body = { ...content.body, argument: add('body', 'request', content.schema, content.body.required) }
    if (content.typeSchema) body = { ...body, typeArgument: add('content_type', 'request', content.typeSchema, false) }
  }
  return {
    schema: { type: 'object', properties: Object.fromEntries(properties), required, ...rules },
    parameters,
    body,
  }
}

/** A body that may be left out needs its required keys as soon as it has any. */
function requiredTogether(renamed: ReadonlyMap<string, string>, required: readonly unknown[]): JsonObject {
  const needed = [...renamed].filter(([, name]) => required.includes(name)).map(([argument]) => argument)
  const dependents = [...renamed.keys()]
    .map((argument) => [argument, needed.filter((other) => other !== argument)] as const)
    .filter(([, others]) => others.length > 0)
  return dependents.length > 0 ? { dependentRequired: Object.fromEntries(dependents) } : {}
}

/** There is one only if every successful answer is JSON with a schema. */
function outputSchemaOf(schemas: readonly unknown[], document: OpenApiDocument): JsonObject | undefined {
  if (schemas.length === 0 || schemas.includes(undefined)) return undefined
  const forms = schemas.map((schema) => document.follow(schema))
  const isObject = forms.every(({ type, nullable }) => type === 'object' && nullable !== true)
  return standaloneSchema({ ...(isObject && { type: 'object' }), ...unionOf(schemas) }, document, 'writeOnly')
}

function unionOf(schemas: readonly unknown[]): JsonObject | undefined {
  if (schemas.length === 0) return undefined
  return schemas.length === 1 ? objectOf(schemas[0]) : { anyOf: schemas }
}

function acceptOf(offered: readonly string[]): string | undefined {
  const essences = offered.map(essenceOf).filter((essence) => /^[\w.+-]+\/[\w.+-]+$/.test(essence))
  if (essences.length === 0 || essences.includes('application/json')) return undefined
  return `${essences.find(isJsonType) ?? essences[0]}, */*;q=0.8`
}
