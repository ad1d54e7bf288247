import validVersion from 'semver/functions/valid.js'
import { ToolcribError } from '../base/errors.ts'
import { isJsonObject, isNestedDeeperThan, type JsonObject, stringifyJson } from '../base/json.ts'
import { DEFAULT_LIMITS } from '../base/limits.ts'
import type { Path } from '../base/problems.ts'
import { type Effect, EFFECTS } from '../base/tool.ts'
import { parseDocuments, partOf, type SourceDocument } from '../config/documents.ts'
import { toolIdProblem } from '../registry/names.ts'
import type { Manifest } from '../registry/specs/manifest.ts'
import { manifestSubmission, submissionOf } from '../registry/submission.ts'
import type { ToolEntry } from './entry.ts'
import { toolsListedIn } from './tool-lists.ts'

// A source in toolcrib.yaml has the key `openapi` too, but no version number after it.
const API_VERSION =
  /(?:^|[{,]|\xbf)\s*["']?(?:openapi["']?\s*:\s*["']?3|swagger["']?\s*:\s*["']?2)(?:\.\d+)*["']?\s*(?:[,}#]|$)/m
const API_PATHS = /(?:^|[{,])\s*["']?paths["']?\s*:/m

/** Tells an OpenAPI document from a tool list without parsing it. A list may quote one in an example. */
export function isApiDocument(bytes: Buffer): boolean {
  if (!bytes.includes('openapi') && !bytes.includes('swagger')) return false
  const text = bytes.toString('latin1')
  const version = text.search(API_VERSION)
  const tool = text.search(/\binputSchema["']?\s*:/)
  return version >= 0 && (tool < 0 || (version < tool && API_PATHS.test(text)))
}

/** A manifest's entry keeps its document, for those who go on to check every field of it. */
export type FileEntry = ToolEntry & { readonly document?: SourceDocument }

/**
 * The tools in a file of manifests, a `tools/list` dump or a provider's tool array. It does not load zod, which
 * would double the time that `diff` takes.
 */
export function parseToolFile(text: string, file: string): FileEntry[] {
  return toolsIn(parseDocuments(text, file), file)
}

export function toolsIn(documents: readonly SourceDocument[], file: string): FileEntry[] {
  if (documents.length === 0) throw invalidFile(file, 'The file is empty.')
  return documents.flatMap((document) => {
    const refuse = (path: Path, message: string): Error => invalidFile(`${file}:${document.lineOf(path)}`, message)
    if (isNestedDeeperThan(2 * DEFAULT_LIMITS.nesting, document.value)) {
      throw refuse([], `This is nested more than ${DEFAULT_LIMITS.nesting} levels deep.`)
    }
    return toolsListedIn(document.value, refuse).map(({ path, written, definition }): FileEntry => {
      const place = { file, line: () => document.lineOf(path) }
      if (definition) return { id: definition.name, definition, traits: {}, ...place }
      const own = partOf(document, path, written)
      return { ...manifestEntry(written, own), document: own, ...place }
    })
  })
}

function invalidFile(where: string, message: string): ToolcribError {
  return new ToolcribError('invalid', 'invalid_tool_file', `${where}: ${message}`)
}

function manifestEntry(written: JsonObject, { locate, spellingOf }: SourceDocument): ToolEntry {
  const refuse = (key: string, message: string): Error => invalidFile(locate([key]), message)
  const { id, version, effect, http } = written
  const problem = toolIdProblem(String(id))
  if (problem) throw refuse('id', problem)
  if (version !== undefined && (typeof version !== 'string' || validVersion(version) !== version)) {
    const spelt = spellingOf(['version']) ?? stringifyJson(version)
    throw refuse('version', `${spelt} is not a version. Write all three numbers, such as "1.10.0".`)
  }
  if (effect !== undefined && !EFFECTS.includes(effect as Effect)) {
    throw refuse('effect', `This must be one of ${EFFECTS.join(', ')}.`)
  }
  if (!isJsonObject(written.inputSchema)) throw refuse('inputSchema', 'A manifest needs an inputSchema object.')
  const manifest = written as Manifest
  const { tool, ...content } = http ? manifestSubmission(manifest) : submissionOf(manifest, { kind: 'function' })
  return { id: tool, ...content, deprecated: Boolean(written.deprecated) }
}
