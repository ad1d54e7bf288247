import { setImmediate } from 'node:timers/promises'
import { messageOf } from '../../base/errors.ts'
import { isJsonObject, type JsonObject } from '../../base/json.ts'
import type { ListingProblem } from '../../registry/listing.ts'
import { compilePatterns } from '../../registry/pattern.ts'
import type { OpenApiSpec } from '../../registry/specs/source.ts'
import { entriesOf, listOf } from '../../schema/keywords.ts'
import type { Parameter } from '../http/route.ts'
import { METHODS, type OpenApiDocument, stringOf } from './document.ts'
import { toolNames } from './names.ts'
import { type ApiOperation, convertOperation, type ConvertedOperation } from './operation.ts'
import { ResponseSchemas } from './response-schema.ts'

export interface ApiTool extends ConvertedOperation {
  readonly operation: ApiOperation
  /** The parts of the operation that could not be used. The tool does without them. */
  readonly faults: readonly string[]
  /** `response` as a schema that stands alone. It allows anything where the document gives none. */
  readonly responseSchema: JsonObject
}

export interface ConvertedDocument {
  readonly tools: readonly ApiTool[]
  readonly problems: readonly ListingProblem[]
}

/** What an operator's settings change in the tools of a document. */
export interface ConversionSettings extends Pick<OpenApiSpec, 'include' | 'exclude' | 'headers' | 'outputSchemas'> {
  /** The query that the service's URL has already. */
  readonly query?: URLSearchParams
  /** The headers that carry the caller's identity. */
  readonly forwarded?: readonly string[]
}

const SLICE_MS = 10

/** Every chosen operation as a tool, or as a problem. It pauses often, so that a large document holds up no call. */
export async function convertDocument(
  document: OpenApiDocument,
  settings: ConversionSettings = {},
): Promise<ConvertedDocument> {
  const tools: ApiTool[] = []
  const problems: ListingProblem[] = []
  const isChosen = chooser(settings)
  const conversion = { document, outputSchemas: settings.outputSchemas ?? false, isSupplied: supplier(settings) }
  const operations = operationsOf(document, (path, message) => {
    if (isChosen([path])) problems.push({ name: path, kind: 'malformed', message })
  })
  // Names come before the filters, so that changing a filter renames nothing.
  const names = toolNames(operations)
  const responses = new ResponseSchemas(document)
  let pauseAt = performance.now() + SLICE_MS
  for (const [index, operation] of operations.entries()) {
    const name = names[index]!
    if (!isChosen(labelsOf(name, operation))) continue
    try {
      const { result, faults } = document.noting(() => convertOperation(name, operation, conversion))
      const responseSchema = document.noting(() => responses.of(result.response ?? {})).result
      tools.push({ ...result, operation, faults, responseSchema })
    } catch (error) {
      problems.push(problemOf(name, operation, error))
    }
    if (performance.now() < pauseAt) continue
    await setImmediate()
    pauseAt = performance.now() + SLICE_MS
  }
  return { tools, problems }
}

export function problemOf(name: string, { method, path }: ApiOperation, error: unknown): ListingProblem {
  return { name, kind: 'malformed', message: `${method} ${path}: ${messageOf(error)}` }
}

function operationsOf(document: OpenApiDocument, onBadPath: (path: string, message: string) => void): ApiOperation[] {
  return entriesOf(document.follow(document.root.paths)).flatMap(([path, item]) => {
    if (path.startsWith('x-')) return []
    const whole = (value: unknown) => {
      const { result, faults } = document.noting(() => document.follow(value))
      for (const fault of faults) onBadPath(path, fault)
      return faults.length > 0 ? undefined : result
    }
    if (!path.startsWith('/')) onBadPath(path, 'A path must start with "/".')
    const pathItem = path.startsWith('/') && whole(item)
    if (!pathItem) return []
    return METHODS.flatMap((method) => {
      const fields = isJsonObject(pathItem[method]) && whole(pathItem[method])
      if (!fields) return []
      // An id that is only behind a reference within one file has never named its tool.
      const isInOtherFile = String((pathItem[method] as { $ref?: unknown }).$ref).startsWith('#/x-ext/')
      const { operationId } = isInOtherFile ? fields : (pathItem[method] as typeof fields)
      return { method: method.toUpperCase(), path, operationId: stringOf(operationId), pathItem, fields }
    })
  })
}

/** What `include` and `exclude` can call an operation. */
function labelsOf(name: string, { method, path, operationId = name, fields }: ApiOperation): string[] {
  return [name, operationId, path, `${method} ${path}`, ...listOf(fields.tags).map((tag) => `tag:${stringOf(tag)}`)]
}

function chooser({ include = ['*'], exclude = [] }: ConversionSettings): (labels: readonly string[]) => boolean {
  const [isIncluded, isExcluded] = [compilePatterns(include), compilePatterns(exclude)]
  return (labels) => labels.some(isIncluded) && !labels.some(isExcluded)
}

function supplier({ headers: own = {}, forwarded = [], query }: ConversionSettings): (parameter: Parameter) => boolean {
  const configured = new Map(Object.entries(own).map(([name, value]) => [name.toLowerCase(), value]))
  const headers = [...configured.keys(), ...forwarded.map((name) => name.toLowerCase())]
  const cookies = configured
    .get('cookie')
    ?.split(';')
    .map((cookie) => cookie.split('=')[0]!.trim())
  return ({ name, in: place }) => {
    if (place === 'header') return headers.includes(name.toLowerCase())
    return (place === 'cookie' ? cookies?.includes(name) : query?.has(name)) ?? false
  }
}
