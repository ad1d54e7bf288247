import * as z from 'zod'
import type { JsonObject } from '../base/json.ts'
import { TOOLCRIB_VERSION } from '../base/version.ts'
import type { Operation } from '../operations/operation.ts'

const CALLER_HEADERS = Object.entries({
  'Toolcrib-Subject': 'The user on whose behalf the consumer acts, if it may assert that.',
  'Toolcrib-Stage': "One of the consumer's stages.",
  'Toolcrib-Tags': 'Tags that the consumer may assert: tenant=acme,region=eu.',
  'Toolcrib-Tools': 'Narrows the contract for this request: orders.*=^1.',
  'Toolcrib-Consumer': 'For an operator: the consumer to act as.',
  'Toolcrib-Token-Id': 'For an operator: the id of the issued token to act as.',
}).map(([name, description]) => ({ name, in: 'header', description, schema: { type: 'string' } }))

const IDEMPOTENCY_KEY = {
  name: 'Idempotency-Key',
  in: 'header',
  description: 'A write runs at most once for each key, and a repeat within 24 hours gets the first result.',
  schema: { type: 'string' },
}
const TAKE_A_KEY = new Set(['call', 'runTurn'])

const PROBLEM = {
  description: 'An RFC 9457 problem document.',
  content: {
    'application/problem+json': {
      schema: schemaOf(
        z.object({
          type: z.string(),
          title: z.string(),
          status: z.int(),
          detail: z.string(),
          code: z.string(),
          details: z.unknown().optional(),
        }),
        'output',
      ),
    },
  },
}

export function openApiDocument(operations: Readonly<Record<string, Operation>>): JsonObject {
  const paths: Record<string, JsonObject> = {}
  for (const [route, operation] of Object.entries(operations)) {
    const [method = '', path = ''] = route.split(' ')
    paths[path] = { ...paths[path], [method.toLowerCase()]: describe(method, path, operation) }
  }
  return {
    openapi: '3.1.0',
    info: { title: 'toolcrib', version: TOOLCRIB_VERSION },
    security: [{ bearer: [] }],
    paths,
    components: { securitySchemes: { bearer: { type: 'http', scheme: 'bearer' } }, responses: { Problem: PROBLEM } },
  }
}

function describe(
  method: string,
  path: string,
  { name, summary, role, forConsumers, input, output }: Operation,
): JsonObject {
  const { properties = {}, required = [], ...rest } = schemaOf(input, 'input')
  const hasBody = method !== 'GET' && method !== 'DELETE'
  const isInPath = (key: string): boolean => path.includes(`{${key}}`)
  const fields = Object.entries(properties)
  const parameters = fields
    .filter(([key]) => isInPath(key) || !hasBody)
    .map(([key, schema]) => ({
      name: key,
      in: isInPath(key) ? 'path' : 'query',
      required: required.includes(key),
      schema,
    }))
  const body = {
    ...rest,
    properties: Object.fromEntries(fields.filter(([key]) => !isInPath(key))),
    required: required.filter((key) => !isInPath(key)),
  }
  return {
    operationId: name,
    summary,
    description: `For ${forConsumers ? 'consumers, and for ' : ''}operators with the role ${role}.`,
    parameters: forConsumers
      ? [...parameters, ...CALLER_HEADERS, ...(TAKE_A_KEY.has(name) ? [IDEMPOTENCY_KEY] : [])]
      : parameters,
    requestBody: hasBody ? { required: true, content: { 'application/json': { schema: body } } } : undefined,
    responses: {
      200: { description: summary, content: { 'application/json': { schema: schemaOf(output, 'output') } } },
      default: { $ref: '#/components/responses/Problem' },
    },
  }
}

function schemaOf(shape: z.ZodType, io: 'input' | 'output'): z.core.JSONSchema.JSONSchema {
  const { $schema: _, ...schema } = z.toJSONSchema(shape, { io, unrepresentable: 'any' })
  return schema
}
