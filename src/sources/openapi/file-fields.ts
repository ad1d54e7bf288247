import type { JsonObject } from '../../base/json.ts'
import { listOf } from '../../schema/keywords.ts'
import { isJsonType, isTextType } from '../http/result.ts'
import { type OpenApiDocument, stringOf } from './document.ts'
import { isAnnotation } from './schemas.ts'

export const BASE64 = { type: 'string', contentEncoding: 'base64' }

/** The schema of a multipart field as an argument, if the field is a file or a list of files. */
export type FileFinder = (property: unknown, document: OpenApiDocument, partType?: string) => JsonObject | undefined

/** Finds a file that is declared in the usual way. */
export const plainFile: FileFinder = (property, document) => fileSchema(document.follow(property), document, isBinary)

/** Also finds a file that is one form of a union, as FastAPI writes an optional one, or that has an empty schema. */
export const anyFile: FileFinder = (property, document, partType = '') => {
  // In OpenAPI 3.1, a part with no type is raw bytes, unless its encoding says that it is text.
  const mayBeRaw = !document.isVersion30 && !isJsonType(partType) && !isTextType(partType)
  const isFile = (schema: JsonObject): boolean =>
    isBinary(schema) || schema.type === 'file' || (mayBeRaw && Object.keys(schema).every(isAnnotation))
  const schema = document.follow(property)
  const forms = listOf(schema.anyOf ?? schema.oneOf ?? schema.allOf).map((form) => document.follow(form))
  const [only, ...others] = forms.filter(({ type }) => type !== 'null')
  if (!only || others.length > 0) return fileSchema(schema, document, isFile)
  const file = fileSchema(
    { ...only, ...(schema.description ? { description: schema.description } : {}) },
    document,
    isFile,
  )
  return file && forms.length > 1 ? { ...file, type: [file.type ?? 'array', 'null'] } : file
}

function isBinary({ format, contentMediaType, contentEncoding }: JsonObject): boolean {
  return format === 'binary' || (contentMediaType !== undefined && contentEncoding === undefined)
}

function fileSchema(
  schema: JsonObject,
  document: OpenApiDocument,
  isFile: (schema: JsonObject) => boolean,
): JsonObject | undefined {
  const description = stringOf(schema.description)
  if (isFile(schema)) return { ...BASE64, ...(description && { description }) }
  return schema.items !== undefined && isFile(document.follow(schema.items)) ? { ...schema, items: BASE64 } : undefined
}

/** Many servers tell a file's kind by its extension, which only the caller knows. */
export function fileNameSchema(field: string, file: JsonObject | undefined): JsonObject {
  return file?.items
    ? { type: 'array', items: { type: 'string' }, description: `The names of the files in ${field}, with extensions.` }
    : { type: 'string', description: `The name of the file in ${field}, with its extension.` }
}
