import { hash } from 'node:crypto'
import { posix } from 'node:path'
import { bundle } from '@scalar/json-magic/bundle'
import { messageOf } from '../../base/errors.ts'
import type { JsonObject } from '../../base/json.ts'
import { toPointer } from '../../schema/pointer.ts'
import { type DocumentFiles, MAX_BYTES, TOO_LARGE } from './document-files.ts'
import { parseDocument } from './parse.ts'

const MAX_FILES = 20_000
const READS_AT_ONCE = 8

/** The key of the document under which the bundler puts the other files. */
const FILES_KEY = 'x-ext'

/**
 * Copies into a document the files that it refers to, and points its references at the copies. Gives the files that
 * could not be used, each by the reference to its copy and with the reason.
 */
export async function bundleFiles(
  root: JsonObject,
  files: DocumentFiles,
  signal?: AbortSignal,
): Promise<Map<string, string>> {
  const { location } = files
  const reasons = new Map<unknown, string>()
  const lanes = Array.from<unknown, Promise<unknown>>({ length: READS_AT_ONCE }, () => Promise.resolve())
  let [count, size] = [0, 0]

  async function read(url: URL): Promise<Buffer | undefined> {
    if (++count > MAX_FILES) throw new Error(`The document has more than ${MAX_FILES} files.`)
    const lane = count % READS_AT_ONCE
    const reading = lanes[lane]!.then(() => files.read(url))
    lanes[lane] = reading
    const bytes = await reading
    if ((size += bytes?.length ?? 0) > MAX_BYTES) throw new Error(TOO_LARGE)
    return bytes
  }

  /** An empty object stands for a file that cannot be used, so that only the operations which need it are affected. */
  function unusable(reason: string): JsonObject {
    const standIn = {}
    reasons.set(standIn, reason)
    return standIn
  }

  async function load(address: string): Promise<unknown> {
    const url = URL.parse(address, location.href)
    // A query or a password may be a secret.
    const name = JSON.stringify(posix.basename(url?.pathname ?? address))
    if (!url || !isInside(url, location)) {
      const bounds = location.protocol === 'file:' ? 'folder' : 'origin'
      return unusable(`${name} is outside the document's ${bounds}, and such a file is never fetched.`)
    }
    const bytes = await read(url)
    if (!bytes) return unusable(`The file ${name} is not there.`)
    return parseDocument(bytes, signal).catch((error: unknown) => unusable(`${name}: ${messageOf(error)}`))
  }

  // The bundler passes over the nodes that it believes it has seen.
  const visitedNodes = new Set(dataIn(root))
  async function exec(address: string) {
    const data = await load(address)
    for (const node of dataIn(data)) visitedNodes.add(node)
    return { ok: true as const, data, raw: '' }
  }
  await bundle(root, {
    origin: location.protocol === 'file:' ? location.pathname : location.href,
    plugins: [{ type: 'loader', validate: () => true, exec }],
    treeShake: false,
    visitedNodes,
    externalDocumentsKey: FILES_KEY,
    compress: keyOf,
  })
  const copies = Object.entries(root[FILES_KEY] ?? {}).filter(([, copy]) => reasons.has(copy))
  return new Map(copies.map(([key, copy]) => [`#${toPointer([FILES_KEY, key])}`, reasons.get(copy)!]))
}

const DATA_KEY = /^(?:const|default|enum|examples?|x-code-?samples)$/i
const NAMED_MEMBERS = /^(?:\$defs|definitions|headers|parameters|properties|requestBodies|responses|schemas)$/

/** The defaults and examples in a file. A `$ref` in one of these is data, or names a file that no tool needs. */
function dataIn(value: unknown, holdsNames = false): unknown[] {
  if (typeof value !== 'object' || value === null) return []
  return Object.entries(value).flatMap(([key, member]: [string, unknown]) =>
    !holdsNames && DATA_KEY.test(key) ? [member] : dataIn(member, NAMED_MEMBERS.test(key)),
  )
}

function isInside(url: URL, location: URL): boolean {
  if (location.protocol !== 'file:') return url.origin === location.origin
  return url.href.startsWith(new URL('.', location).href) && !/%2f|%5c/i.test(url.pathname)
}

/** A schema in a file of its own is named by this key. It depends on the file's relative path alone, so it is stable. */
function keyOf(path: string): string {
  return `${posix.parse(path).name.replace(/\W/g, '_').slice(0, 48)}_${hash('sha256', path).slice(0, 4)}`
}
