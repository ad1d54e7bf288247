import { writeFileSync } from 'node:fs'
import type * as z from 'zod'
import { messageOf, ToolcribError } from '../base/errors.ts'
import { stringifyJson } from '../base/json.ts'
import { readDocument } from './check-document.ts'
import { parseOneDocument } from './documents.ts'
import { readTextFile, shownPath } from './text-file.ts'

// Files that one command writes and a later one reads, perhaps after git or an editor has had them.

export function writeRecordFile(file: string, value: unknown): void {
  writeTextFile(file, `${stringifyJson(value, 2)}\n`)
}

export function writeTextFile(file: string, text: string): void {
  try {
    writeFileSync(file, text)
  } catch (cause) {
    throw new ToolcribError('invalid', 'unwritable_file', `${file} cannot be written: ${messageOf(cause)}`, { cause })
  }
}

export function readRecordFile<Value>(file: string, schema: z.ZodType<Value>): Value {
  const document = parseOneDocument(readTextFile(file), shownPath(file))
  return readDocument(schema, document)
}
