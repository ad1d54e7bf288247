import { hash } from 'node:crypto'
import type { LoadableFiles } from './document-files.ts'
import type { OpenApiDocument } from './document.ts'
import { openDocument } from './open-document.ts'

/** What a document's files held when they were read. */
export interface Revision {
  readonly digest: string
  /** The digest of each file, by its address. */
  readonly files: ReadonlyMap<string, string>
  readonly bytes: number
}

/** Reads a document, or gives nothing if each of its files is still as in the `known` revision. */
export async function readIfChanged(
  files: LoadableFiles,
  known: Revision | undefined,
  signal: AbortSignal,
): Promise<{ document: OpenApiDocument; revision: Revision } | undefined> {
  const first = await files.readFirst()
  const contents = new Map<string, Buffer | undefined>([[files.location.href, first]])
  const read = async (url: URL): Promise<Buffer | undefined> => {
    if (!contents.has(url.href)) contents.set(url.href, await files.read(url))
    return contents.get(url.href)
  }
  if (known && (await isUnchanged(known, read))) return undefined

  const digests = new Map([[files.location.href, digestOf(first)]])
  const readAndNote = async (url: URL): Promise<Buffer | undefined> => {
    const bytes = await read(url)
    digests.set(url.href, digestOf(bytes))
    return bytes
  }
  const document = await openDocument(first, { location: files.location, read: readAndNote }, signal)
  // Files arrive in no fixed order.
  const digest = hash('sha256', [...digests].map(String).sort().join())
  const bytes = [...contents.values()].reduce((sum, content) => sum + (content?.length ?? 0), 0)
  return { document, revision: { digest, files: digests, bytes } }
}

async function isUnchanged({ files }: Revision, read: (url: URL) => Promise<Buffer | undefined>): Promise<boolean> {
  for (const [address, digest] of files) if (digestOf(await read(new URL(address))) !== digest) return false
  return true
}

// A file that the server says is unchanged comes back as the same bytes, which need not be hashed again.
const knownDigests = new WeakMap<Buffer, string>()

function digestOf(bytes: Buffer | undefined): string {
  if (!bytes) return 'absent'
  const digest = knownDigests.get(bytes) ?? hash('sha256', bytes)
  knownDigests.set(bytes, digest)
  return digest
}
