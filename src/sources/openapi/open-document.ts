import { isJsonObject } from '../../base/json.ts'
import type { DocumentFiles } from './document-files.ts'
import { OpenApiDocument } from './document.ts'
import { parseDocument } from './parse.ts'

/** Reads Swagger 2.0 or OpenAPI 3, in one file or in several. `bytes` are those of the first file. */
export async function openDocument(
  bytes: Buffer,
  files: DocumentFiles,
  signal?: AbortSignal,
): Promise<OpenApiDocument> {
  const root = await parseDocument(bytes, signal)
  const isSwagger = isJsonObject(root) && /^2(?:\.0|$)/.test(String(root.swagger))
  if (!isJsonObject(root) || !(isSwagger || /^3(?:\.|$)/.test(String(root.openapi)))) {
    throw new Error('This is not an OpenAPI document: it has neither "openapi: 3.x" nor "swagger: 2.0".')
  }
  // Taking a document that was cut short for an empty one would remove every tool.
  if (!isJsonObject(root.paths)) throw new Error('The document has no "paths".')
  const unreadable = OTHER_FILE.test(bytes.toString('latin1'))
    ? await (await import('./bundle.ts')).bundleFiles(root, files, signal)
    : undefined
  const document = new OpenApiDocument(root, unreadable)
  return isSwagger ? (await import('./swagger.ts')).fromSwagger(document, files.location) : document
}

// Most documents are one file, and are spared the bundler. A match inside a description only costs time.
const OTHER_FILE = /\$ref["']?\s*:\s*["']?[^\s"'#]/
