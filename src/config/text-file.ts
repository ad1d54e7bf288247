import { readFileSync } from 'node:fs'
import { dirname, isAbsolute, relative } from 'node:path'
import { messageOf, ToolcribError } from '../base/errors.ts'

const REASONS: Readonly<Record<string, string>> = {
  ENOENT: 'There is no such file.',
  EISDIR: 'This is a folder, not a file.',
  EACCES: 'Permission to read it was denied.',
}

const utf8 = new TextDecoder('utf-8', { fatal: true })

/** A file's name in messages: relative to the working folder when it is inside it. */
export function shownPath(file: string): string {
  const path = relative('.', file)
  // MCP clients start their servers in the root, where a relative path reads as a broken absolute one.
  const isInRoot = process.cwd() === dirname(process.cwd())
  return isInRoot || path === '' || path.startsWith('..') || isAbsolute(path) ? file : path
}

export function readTextFile(file: string): string {
  return decodeText(readBytes(file), shownPath(file))
}

export function readBytes(file: string): Buffer {
  try {
    return readFileSync(file)
  } catch (cause) {
    const reason = REASONS[(cause as NodeJS.ErrnoException).code ?? ''] ?? messageOf(cause)
    throw new ToolcribError('invalid', 'unreadable_file', `${shownPath(file)}: ${reason}`, { cause })
  }
}

export function decodeText(bytes: Uint8Array, name: string): string {
  try {
    return utf8.decode(bytes)
  } catch (cause) {
    throw new ToolcribError('invalid', 'unreadable_file', `${name}: This is not UTF-8 text. Save it as UTF-8.`, {
      cause,
    })
  }
}
