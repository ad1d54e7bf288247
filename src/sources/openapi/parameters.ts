import { objectOf, type JsonObject } from '../../base/json.ts'
import { placeholdersOf } from '../../registry/http-path.ts'
import { compilePatterns } from '../../registry/pattern.ts'
import { entriesOf } from '../../schema/keywords.ts'
import { HEADER_NAME } from '../http/headers.ts'
import { isJsonType } from '../http/result.ts'
import type { Field, Parameter, FieldStyle } from '../http/route.ts'
import { type OpenApiDocument, stringOf } from './document.ts'

export interface DescribedParameter {
  readonly parameter: Parameter
  readonly schema: JsonObject
  readonly required: boolean
}

/** The styles of each place, its default first. Places are in the order in which they get to keep a shared name. */
const STYLES: Record<Parameter['in'], readonly [FieldStyle, ...FieldStyle[]]> = {
  path: ['simple', 'label', 'matrix'],
  query: ['form', 'spaceDelimited', 'pipeDelimited', 'deepObject'],
  header: ['simple'],
  cookie: ['form'],
}

const PLACES = Object.keys(STYLES) as Parameter['in'][]

// These steer the request or say who sends it, whatever a document calls a parameter.
const isReservedHeader = compilePatterns([
  'accept',
  'accept-encoding',
  'authorization',
  'baggage',
  'connection',
  'content-encoding',
  'content-length',
  'content-type',
  'cookie',
  'expect',
  'forwarded',
  'host',
  'keep-alive',
  'proxy-*',
  'te',
  'traceparent',
  'tracestate',
  'trailer',
  'transfer-encoding',
  'upgrade',
  'x-forwarded-*',
  'x-http-method*',
  'x-method-override',
])

/** The parameters that a model fills in: all but those that `isSupplied` by the operator. Later ones replace earlier. */
export function describeParameters(
  declared: readonly unknown[],
  path: string,
  document: OpenApiDocument,
  isSupplied: (parameter: Parameter) => boolean,
): DescribedParameter[] {
  const placeholders = placeholdersOf(path)
  const fixedQuery = new URLSearchParams(path.split('?')[1])
  const described = new Map<string, DescribedParameter>()
  // Documents often forget to declare a placeholder, or declare one that is not there.
  const implied = placeholders.map((name) => ({ name, in: 'path', schema: { type: 'string' } }))
  for (const source of [...implied, ...declared]) {
    const entry = describeParameter(document.follow(source))
    if (typeof entry === 'string') {
      document.noteFault(entry)
      continue
    }
    const { name, in: place } = entry.parameter
    if (place === 'path' ? !placeholders.includes(name) : isSupplied(entry.parameter)) continue
    if (place === 'query' && fixedQuery.has(name)) continue
    if (place === 'header' && isReservedHeader(name.toLowerCase())) continue
    described.set(`${place} ${place === 'header' ? name.toLowerCase() : name}`, entry)
  }
  return PLACES.flatMap((place) => [...described.values()].filter(({ parameter }) => parameter.in === place))
}

/** Or else why it cannot be sent. */
function describeParameter(source: JsonObject): DescribedParameter | string {
  const name = stringOf(source.name)
  const place = PLACES.find((known) => known === source.in)
  if (name === undefined) return 'A parameter has no name.'
  if (!place) return `The parameter ${JSON.stringify(name)} is not "in" the path, query, header or cookie.`
  if (place === 'header' && !HEADER_NAME.test(name)) return `${JSON.stringify(name)} is not a header name.`
  const [mediaType = '', media = source] = entriesOf(source.content)[0] ?? []
  const field = fieldOf(name, source, place)
  const description = stringOf(source.description)
  return {
    parameter: { ...field, in: place, style: isJsonType(essenceOf(mediaType)) ? 'json' : field.style },
    schema: {
      ...objectOf(objectOf(media).schema),
      ...(description && { description }),
      ...(source.example !== undefined && { examples: [source.example] }),
      ...(source.deprecated === true && { deprecated: true }),
    },
    required: place === 'path' || source.required === true,
  }
}

export function fieldOf(name: string, source: JsonObject, place: Parameter['in']): Field {
  const style = STYLES[place].find((known) => known === source.style) ?? STYLES[place][0]
  const explode = typeof source.explode === 'boolean' ? source.explode : style === 'form'
  return { name, style, explode, allowReserved: place === 'query' && source.allowReserved === true }
}

export function essenceOf(mediaType: string): string {
  return mediaType.split(';')[0]!.trim().toLowerCase()
}
