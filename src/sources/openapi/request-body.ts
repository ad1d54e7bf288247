import { objectOf, type JsonObject } from '../../base/json.ts'
import { freeName } from '../../schema/free-name.ts'
import { entriesOf, listOf } from '../../schema/keywords.ts'
import { isJsonType, isTextType } from '../http/result.ts'
import type { Body, Field } from '../http/route.ts'
import { type OpenApiDocument, stringOf } from './document.ts'
import { anyFile, BASE64, type FileFinder, fileNameSchema, plainFile } from './file-fields.ts'
import { essenceOf, fieldOf } from './parameters.ts'
import { hiddenKeys, isAnnotation } from './schemas.ts'

/** An object schema that says no more than this, so its properties can stand beside the parameters. */
interface PlainObject {
  readonly properties: ReadonlyMap<string, unknown>
  readonly required: readonly unknown[]
  readonly closed: boolean
}

export interface DescribedBody {
  readonly body: Body
  readonly schema: JsonObject
  readonly plain?: PlainObject
  /** The schema of an argument that chooses the media type, where the choice changes what the body means. */
  readonly typeSchema?: JsonObject
  /** How toolcrib 0.1 described it, where that differs. */
  readonly former?: DescribedBody
}

/** One of the media types in which an operation takes its body. */
interface Offered {
  readonly type: string
  readonly schema: JsonObject
  readonly styles: unknown
  readonly encoding: Body['encoding']
}

const PREFERENCE: readonly Body['encoding'][] = ['json', 'form', 'multipart', 'text', 'bytes']
const PLAIN_KEYWORDS =
  /^(?:type|properties|required|additionalProperties|allOf|nullable|discriminator|\$ref|\$id|\$schema)$/

/** The body in the media type that suits a model best; undefined if the operation takes none. */
export function describeBody(requestBody: unknown, document: OpenApiDocument): DescribedBody | undefined {
  const source = document.follow(requestBody)
  const { $ref } = objectOf(requestBody)
  // A body whose description is missing can still be sent.
  const isLost = typeof $ref === 'string' && document.target($ref) === undefined
  const offered = entriesOf(isLost ? { 'application/json': {} } : source.content).map(([type, media]): Offered => {
    const { schema, encoding: styles } = objectOf(media)
    return { type, schema: objectOf(schema), styles, encoding: encodingOf(essenceOf(type), document.follow(schema)) }
  })
  const rank = ({ type, encoding }: Offered): number =>
    essenceOf(type) === 'application/json' ? -1 : PREFERENCE.indexOf(encoding)
  const [chosen] = offered.sort((a, b) => rank(a) - rank(b))
  if (!chosen) return undefined

  const simple = describeAs(chosen, source, document, plainFile)
  if (chosen.encoding === 'json') return asPatch(simple, offered, document) ?? simple
  // Only a multipart form can carry a file, so it is chosen over a URL-encoded one if it has any.
  const multipart = offered.find(({ encoding }) => encoding === 'multipart')
  const withFiles = multipart && describeAs(multipart, source, document, anyFile)
  const hasMoreFiles = (withFiles?.body.files?.size ?? 0) > (simple.body.files?.size ?? 0)
  return withFiles && hasMoreFiles ? { ...withFiles, former: simple } : simple
}

function describeAs(
  { type, schema, styles, encoding }: Offered,
  source: JsonObject,
  document: OpenApiDocument,
  findFile: FileFinder,
): DescribedBody {
  const body: Body = { mediaType: concrete(type, encoding), encoding, required: source.required === true }
  const description = stringOf(source.description)
  const described = (whole: JsonObject): JsonObject => ({ ...whole, ...(description && { description }) })
  if (encoding === 'bytes') return { body, schema: described(BASE64) }
  if (encoding === 'text') return { body, schema: described({ type: 'string', contentMediaType: body.mediaType }) }
  const plain = plainObjectOf(schema, document)
  if (encoding === 'json') return { body, schema: described(schema), plain }
  if (encoding === 'form') return { body: { ...body, fields: styledFields(styles) }, schema: described(schema), plain }

  const declared = plain?.properties ?? new Map(entriesOf(document.follow(schema).properties))
  const partTypes = partTypesOf(styles)
  const files = new Map(
    [...declared].flatMap(([name, property]) => {
      const file = findFile(property, document, partTypes.get(name))
      return file ? [[name, file] as const] : []
    }),
  )
  const taken = new Set(declared.keys())
  const namedBy = new Map([...files.keys()].map((field) => [field, freeName(`${field}_filename`, taken)]))
  const fileNames = [...namedBy].map(([field, member]) => [member, fileNameSchema(field, files.get(field))] as const)
  const properties = new Map([...declared, ...files, ...fileNames])
  return {
    body: { ...body, files: namedBy, partTypes },
    schema: described(
      files.size > 0 ? { ...document.follow(schema), properties: Object.fromEntries(properties) } : schema,
    ),
    plain: plain && { ...plain, properties },
  }
}

const JSON_PATCH = 'application/json-patch+json'
// A strategic patch merges a list by its items' names, where a merge patch would replace the whole list.
const OBJECT_PATCHES = ['application/strategic-merge-patch+json', 'application/merge-patch+json']
const OPERATIONS = { type: 'array', items: { type: 'object', required: ['op', 'path'] }, description: 'A JSON Patch.' }

/** Kubernetes gives one object schema for all its kinds of patch, though a JSON Patch is a list. */
function asPatch(
  simple: DescribedBody,
  offered: readonly Offered[],
  document: OpenApiDocument,
): DescribedBody | undefined {
  const types = offered.map(({ type }) => essenceOf(type))
  const mediaType = OBJECT_PATCHES.find((type) => types.includes(type))
  const asList = offered[types.indexOf(JSON_PATCH)]
  if (!mediaType || !asList || types.includes('application/json') || document.follow(asList.schema).type === 'array')
    return undefined
  const body = { ...simple.body, mediaType: simple.body.mediaType === asList.type ? mediaType : simple.body.mediaType }
  if (simple.plain) return { ...simple, body }
  // JSON text is YAML too.
  const choices = types.filter((type) => /\+(?:json|yaml)$/.test(type))
  const description = `By default ${JSON_PATCH} for a list, and ${body.mediaType} for an object.`
  return {
    body: { ...body, listType: JSON_PATCH },
    schema: { anyOf: [simple.schema, OPERATIONS] },
    typeSchema: { type: 'string', enum: choices, description },
    former: { ...simple, body },
  }
}

function encodingOf(essence: string, schema: JsonObject): Body['encoding'] {
  if (isJsonType(essence) || (essence === '*/*' && schema.format !== 'binary')) return 'json'
  if (essence === 'application/x-www-form-urlencoded') return 'form'
  if (essence === 'multipart/form-data') return 'multipart'
  return isTextType(essence) ? 'text' : 'bytes'
}

/** A range such as `image/*` is no Content-Type. */
function concrete(type: string, encoding: Body['encoding']): string {
  if (!type.includes('*')) return type
  if (encoding === 'json') return 'application/json'
  return encoding === 'text' ? 'text/plain' : 'application/octet-stream'
}

function styledFields(styles: unknown): Map<string, Field> {
  return new Map(
    entriesOf(styles).flatMap(([name, entry]): [string, Field][] => {
      const source = objectOf(entry)
      const field = fieldOf(name, source, 'query')
      if ((source.style ?? source.explode ?? source.allowReserved) !== undefined) return [[name, field]]
      return isJsonType(essenceOf(stringOf(source.contentType) ?? '')) ? [[name, { ...field, style: 'json' }]] : []
    }),
  )
}

/** Of a choice, or a range such as `image/*`, only the content could tell which it is. */
function partTypesOf(styles: unknown): Map<string, string> {
  const stated = entriesOf(styles).map(([name, entry]) => [name, stringOf(objectOf(entry).contentType) ?? ''] as const)
  return new Map(stated.filter(([, type]) => /^[\w.+-]+\/[\w.+-]+(?:; ?[\w-]+=[\w-]+)*$/.test(type)))
}

function plainObjectOf(schema: JsonObject, document: OpenApiDocument): PlainObject | undefined {
  const parts = document.partsOf(schema)
  if (!parts.every(isPlain)) return undefined
  const properties = new Map<string, unknown>()
  const readOnly = hiddenKeys(schema, document, 'readOnly')
  for (const [name, property] of parts.flatMap((part) => entriesOf(part.properties))) {
    if (!readOnly.has(name))
      properties.set(name, properties.has(name) ? { allOf: [properties.get(name), property] } : property)
  }
  const required = [...new Set(parts.flatMap((part) => listOf(part.required)))].filter((name) => !readOnly.has(name))
  const closed = parts.some((part) => part.additionalProperties === false)
  return properties.size > 0 ? { properties, required, closed } : undefined
}

function isPlain(part: JsonObject): boolean {
  const saysMore = !Object.keys(part).every((keyword) => PLAIN_KEYWORDS.test(keyword) || isAnnotation(keyword))
  return !saysMore && entriesOf(part.additionalProperties).length === 0 && (part.type ?? 'object') === 'object'
}
