import { dirname, resolve } from 'node:path'
import { WEB_ADDRESS } from '../base/addresses.ts'
import { messageOf } from '../base/errors.ts'
import { objectOf, type JsonObject } from '../base/json.ts'
import { parseDocuments } from '../config/documents.ts'
import { REPOSITORY_FILE } from '../config/file-names.ts'
import { decodeText, shownPath } from '../config/text-file.ts'
import { fillVariables } from '../config/variables.ts'
import { PatternMap } from '../registry/pattern.ts'
import type { ConversionSettings } from '../sources/openapi/convert.ts'
import type { Tree } from './tree.ts'

/** The little of toolcrib.yaml and registry.yaml that a check needs. The rest is not its concern, and may be wrong. */
export interface Settings {
  /** The manifests that each file names. */
  readonly declared: readonly { readonly dir: string; readonly patterns: readonly string[] }[]
  /** The OpenAPI documents that sources name, by absolute path. */
  readonly documents: ReadonlyMap<string, NamedDocument>
  /** The OpenAPI sources whose document is no file here. */
  readonly unreadSources: readonly string[]
  /** The sources whose wire names have no namespace. */
  readonly unprefixed: readonly string[]
  /** By `ID@VERSION`. */
  readonly deprecations: PatternMap<unknown>
}

export interface NamedDocument {
  readonly namespace: string
  readonly conversion: ConversionSettings
}

/** Without a config's name, neither file is read. */
export function readSettings(tree: Tree, config: string | undefined, onBadFile?: (message: string) => void): Settings {
  const files = config === undefined ? [] : [resolve(config), resolve(REPOSITORY_FILE)]
  const read = files.map((file) => ({ dir: dirname(file), written: readObject(tree, file, onBadFile) }))
  const [server, repository] = read.map(({ written }) => written)
  return {
    declared: read
      .map(({ dir, written }) => ({ dir, patterns: [written.manifests ?? []].flat().map(String) }))
      .filter(({ patterns }) => patterns.length > 0),
    ...documentsOf(tree, read[0]?.dir ?? '.', objectOf(server?.sources)),
    unprefixed: Object.entries(objectOf(server?.sources))
      .filter(([, source]) => objectOf(source).prefix === false)
      .map(([name]) => name),
    deprecations: new PatternMap(Object.entries(objectOf(repository?.deprecations))),
  }
}

function documentsOf(tree: Tree, dir: string, sources: JsonObject): Pick<Settings, 'documents' | 'unreadSources'> {
  const documents = new Map<string, NamedDocument>()
  const unreadSources: string[] = []
  const texts = (list: unknown): string[] | undefined => (Array.isArray(list) ? list.map(String) : undefined)
  for (const [name, source] of Object.entries(sources)) {
    const { openapi, namespace, forward } = objectOf(source)
    const { spec, include, exclude, headers, outputSchemas } = objectOf(fillVariables(openapi, process.env).value)
    if (typeof spec !== 'string') continue
    const file = resolve(dir, spec)
    if (WEB_ADDRESS.test(spec) || !tree.has(file)) {
      unreadSources.push(name)
      continue
    }
    const conversion = {
      // Sources that share a document may each choose other operations, so then all of them count.
      ...(!documents.has(file) && { include: texts(include), exclude: texts(exclude) }),
      headers: Object.fromEntries(Object.entries(objectOf(headers)).map(([header, value]) => [header, String(value)])),
      outputSchemas: outputSchemas === true,
      forwarded: Object.keys(objectOf(forward)),
    }
    documents.set(file, { namespace: typeof namespace === 'string' ? namespace : name, conversion })
  }
  return { documents, unreadSources }
}

function readObject(tree: Tree, file: string, onBadFile?: (message: string) => void): JsonObject {
  const bytes = tree.has(file) ? tree.read([file]).get(file) : undefined
  try {
    return objectOf(bytes && parseDocuments(decodeText(bytes, shownPath(file)), shownPath(file))[0]?.value)
  } catch (error) {
    if (!onBadFile) throw error
    onBadFile(messageOf(error))
    return {}
  }
}
