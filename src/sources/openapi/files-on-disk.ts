import { readFile, realpath, stat } from 'node:fs/promises'
import { dirname, join, sep } from 'node:path'
import { pathToFileURL } from 'node:url'
import { type LoadableFiles, MAX_BYTES, TOO_LARGE } from './document-files.ts'

export function filesOnDisk(first: string): LoadableFiles {
  const readBounded = async (file: string): Promise<Buffer> => {
    if ((await stat(file)).size > MAX_BYTES) throw new Error(TOO_LARGE)
    return readFile(file)
  }
  let folder: Promise<string> | undefined
  return {
    location: pathToFileURL(first),
    readFirst: () => readBounded(first),
    async read(url) {
      // A link must not lead out of the folder either.
      const file = await realpath(url).catch(() => undefined)
      const isInside = file?.startsWith(join(await (folder ??= realpath(dirname(first))), sep))
      return file && isInside && (await stat(file)).isFile() ? readBounded(file) : undefined
    },
  }
}
