import { isAbsolute, resolve } from 'node:path'
import picomatch from 'picomatch'
import { ToolcribError } from '../base/errors.ts'
import { isJsonObject } from '../base/json.ts'
import { parseDocuments, type SourceDocument } from '../config/documents.ts'
import { YAML_OR_JSON } from '../config/file-names.ts'
import { combinedError, gatherProblems } from '../config/gather-problems.ts'
import { manifestOf } from '../config/manifest-document.ts'
import { decodeText, shownPath } from '../config/text-file.ts'
import { sameJson } from '../schema/same-json.ts'
import { labelOf, type ToolEntry } from './entry.ts'
import { type NamedDocument, readSettings, type Settings } from './settings.ts'
import { type FileEntry, isApiDocument, toolsIn } from './tool-file.ts'
import type { Tree } from './tree.ts'
import { posixRelative } from './walk.ts'

export interface Selection {
  /** Files, folders and patterns (`!` excludes). With none: the declared manifests, and what is found by its look. */
  readonly paths: readonly string[]
  readonly config?: string
}

/** The tools of one MCP server, or of one OpenAPI document. */
export interface Snapshot {
  readonly file: string
  readonly tools: readonly ToolEntry[]
  /** Known where a source of the config names the file. */
  readonly namespace?: string
}

export interface FoundTools {
  readonly manifests: ToolEntry[]
  readonly snapshots: Snapshot[]
  /** Each file that holds tools. */
  readonly files: ReadonlyMap<string, ToolFile>
  /** The paths that led to no tool file. */
  readonly unmatched: string[]
}

export interface SelectedTools extends FoundTools {
  readonly settings: Settings
  /** Files of manifests that lie outside the declared patterns, and so are not published. */
  readonly undeclared: ReadonlyMap<string, ToolFile>
}

interface ToolFile {
  readonly bytes: Buffer
  readonly entries: readonly FileEntry[]
  readonly named?: NamedDocument
}

interface Reading {
  /** What another tree had. A file that held tools there must be readable here, and an unchanged one is not parsed. */
  readonly earlier?: FoundTools
  /** Makes a bad file a warning: the past cannot be mended, and must not block the change that mends it. */
  readonly onBadFile?: (message: string) => void
}

/** Finds the manifests, tool lists and OpenAPI documents in a tree. Throws with the problems of all its files. */
export async function findTools(
  tree: Tree,
  { paths, config }: Selection,
  reading: Reading = {},
): Promise<SelectedTools> {
  const known = [...(reading.earlier?.files.keys() ?? [])].filter((file) => tree.has(file))
  const named = paths.filter((path) => !path.startsWith('!'))
  const exclusions = paths.filter((path) => path.startsWith('!'))
  const select = (pattern: string, dir: string, others: readonly string[]) =>
    matching(tree, known, dir, pattern, others)

  const settings = readSettings(tree, config, reading.onBadFile)
  const declared = named.length === 0 ? settings.declared : []
  const matches = [
    ...named.map((path) => [path, select(path, '.', exclusions)] as const),
    ...declared.flatMap(({ dir, patterns }) =>
      patterns
        .filter((pattern) => !pattern.startsWith('!'))
        .map((pattern) => [pattern, select(pattern, dir, patterns)] as const),
    ),
  ]
  const selected = new Set(matches.flatMap(([, found]) => found))
  const documents = named.length === 0 ? [...settings.documents.keys()] : []
  const candidates = new Set([...selected, ...documents, ...(named.length === 0 ? select('.', '.', exclusions) : [])])
  const certain = new Set([
    ...known,
    ...documents,
    ...(declared.length > 0 ? selected : named.map((path) => resolve(path))),
  ])

  const files = await readToolFiles(tree, [...candidates], certain, reading, settings.documents)
  const undeclared = new Map(
    [...files].filter(([file, { entries }]) => declared.length > 0 && !selected.has(file) && entries.some(isManifest)),
  )
  for (const file of undeclared.keys()) files.delete(file)
  const unmatched = matches.filter(([, found]) => !found.some((file) => files.has(file))).map(([path]) => path)
  const found = sortTools(files, unmatched)
  const manifests = found.manifests.map((entry) =>
    settings.deprecations.best(labelOf(entry)) ? { ...entry, deprecated: true } : entry,
  )
  return { ...found, manifests, settings, undeclared }
}

/** Those of these files that look like tool files. */
export async function toolsAmong(tree: Tree, files: readonly string[]): Promise<FoundTools> {
  const data = files.filter((file) => YAML_OR_JSON.test(file) && tree.has(file))
  return sortTools(await readToolFiles(tree, data, new Set(), { onBadFile: () => {} }), [])
}

function isManifest({ binding }: ToolEntry): boolean {
  return binding !== undefined
}

function sortTools(files: ReadonlyMap<string, ToolFile>, unmatched: string[]): FoundTools {
  const manifests = [...files.values()].flatMap(({ entries }) => entries.filter(isManifest))
  const snapshots = [...files]
    .filter(([, { entries }]) => entries.length === 0 || !entries.every(isManifest))
    .map(([file, { entries, named }]) => ({
      file,
      namespace: named?.namespace,
      tools: entries.filter((entry) => !isManifest(entry)),
    }))
  return { manifests, snapshots, files, unmatched }
}

function matching(
  tree: Tree,
  known: readonly string[],
  dir: string,
  written: string,
  others: readonly string[],
): string[] {
  if (tree.has(resolve(dir, written))) return [resolve(dir, written)]
  const globsOf = (text: string): string[] => {
    const pattern = (isAbsolute(text) ? posixRelative(dir, text) : text).replace(/^\.(?:\/|$)|\/$/g, '')
    return pattern === '' ? ['**'] : [pattern, `${pattern}/**`]
  }
  const ignore = others.filter((other) => other.startsWith('!')).flatMap((other) => globsOf(other.slice(1)))
  const fits = picomatch(globsOf(written), { dot: true, ignore })
  const listed = tree.list(resolve(dir, picomatch.scan(written, { unescape: true }).base), YAML_OR_JSON)
  return [...new Set([...listed, ...known])].filter((file) => fits(posixRelative(dir, file)))
}

async function readToolFiles(
  tree: Tree,
  files: readonly string[],
  certain: ReadonlySet<string>,
  { earlier, onBadFile }: Reading,
  documents?: Settings['documents'],
): Promise<Map<string, ToolFile>> {
  const read = new Map<string, ToolFile>()
  const errors: ToolcribError[] = []
  for (const [file, bytes] of tree.read(files)) {
    const named = documents?.get(file)
    const isApi = named !== undefined || isApiDocument(bytes)
    // Without its zero bytes, a file in UTF-16 is noticed too, and so refused by name.
    if (!certain.has(file) && !isApi && !/input_?schema/i.test(bytes.toString('latin1').replaceAll('\0', ''))) continue
    try {
      const same = earlier?.files.get(file)
      // A document in several files may have changed in the others.
      const isUnchanged =
        same?.bytes.equals(bytes) && sameJson(same.named, named) && !same.entries[0]?.operation?.parts.length
      const entries: readonly FileEntry[] | undefined = isUnchanged
        ? same?.entries
        : isApi
          ? await operationsOf(tree, file, bytes, certain.has(file), named)
          : entriesOf(bytes, shownPath(file), certain.has(file))
      if (!entries) continue
      // A manifest is held to all that `publish` asks of it.
      if (!onBadFile) gatherProblems(entries, ({ document }) => (document ? [manifestOf(document)] : []))
      read.set(file, { bytes, entries, named })
    } catch (error) {
      if (!(error instanceof ToolcribError)) throw error
      if (onBadFile) onBadFile(error.message)
      else errors.push(error)
    }
  }
  if (errors.length > 0) throw combinedError(errors)
  return read
}

/** A file that only looks like an OpenAPI document, such as a template or a test's sample, is passed over. */
async function operationsOf(
  tree: Tree,
  file: string,
  bytes: Buffer,
  isCertain: boolean,
  named: NamedDocument | undefined,
): Promise<ToolEntry[] | undefined> {
  const operations = (await import('./api-document.ts')).operationsInTree(tree, file, bytes, named?.conversion)
  return isCertain ? operations : operations.catch(() => undefined)
}

function entriesOf(bytes: Buffer, name: string, isCertain: boolean): FileEntry[] | undefined {
  const documents = parseDocuments(decodeText(bytes, name), name)
  return isCertain || documents.some(looksLikeTools) ? toolsIn(documents, name) : undefined
}

function looksLikeTools({ value }: SourceDocument): boolean {
  const result = isJsonObject(value) ? (value.result ?? value) : value
  const items = [isJsonObject(result) ? (result.tools ?? result) : result].flat()
  return items.some(
    (item) => isJsonObject(item) && (item.id ?? item.name) && (item.inputSchema ?? (item.version && item.http)),
  )
}
