import { readFileSync, statSync } from 'node:fs'
import { isFile, walk } from './walk.ts'

/** The files on disk, or those of a commit. Paths are absolute. */
export interface Tree {
  has(file: string): boolean
  list(folder: string, wanted: RegExp): string[]
  read(files: readonly string[]): Map<string, Buffer>
}

export function workingTree(): Tree {
  return {
    has: isFile,
    list: (folder, wanted) =>
      !isFile(folder) && statSync(folder, { throwIfNoEntry: false }) ? walk(folder, wanted) : [],
    read: (files) => new Map(files.map((file) => [file, readFileSync(file)])),
  }
}
