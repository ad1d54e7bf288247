import { dirname, resolve } from 'node:path'
import { fileURLToPath, pathToFileURL } from 'node:url'
import { messageOf, ToolcribError } from '../base/errors.ts'
import type { JsonObject } from '../base/json.ts'
import { YAML_OR_JSON } from '../config/file-names.ts'
import { shownPath } from '../config/text-file.ts'
import type { ToolChange } from '../schema/compare-tools.ts'
import { methodChanges } from '../schema/compat/changes/tool-changes.ts'
import { type ConversionSettings, convertDocument } from '../sources/openapi/convert.ts'
import type { DocumentFiles } from '../sources/openapi/document-files.ts'
import type { OpenApiDocument } from '../sources/openapi/document.ts'
import { openDocument } from '../sources/openapi/open-document.ts'
import { ResponseComparison } from '../sources/openapi/responses.ts'
import type { OperationFacts, ToolEntry } from './entry.ts'
import type { Tree } from './tree.ts'

/** The operations of an OpenAPI document in a tree, as the tools that a source with these settings would list. */
export async function operationsInTree(
  tree: Tree,
  file: string,
  bytes: Buffer,
  settings?: ConversionSettings,
): Promise<ToolEntry[]> {
  let folder: Map<string, Buffer> | undefined
  const parts: string[] = []
  const read = (url: URL): Promise<Buffer | undefined> => {
    const part = fileURLToPath(url)
    // git gives a whole folder about as quickly as one file, and a document may have thousands.
    folder ??= tree.read(tree.list(dirname(file), YAML_OR_JSON))
    parts.push(shownPath(part))
    return Promise.resolve(folder.get(part) ?? (tree.has(part) ? tree.read([part]).get(part) : undefined))
  }
  return operationsIn(bytes, shownPath(file), { location: pathToFileURL(resolve(file)), read }, settings, parts)
}

/** `name` is the document's name in messages. `parts` are its other files. */
export async function operationsIn(
  bytes: Buffer,
  name: string,
  files: DocumentFiles,
  settings?: ConversionSettings,
  parts: readonly string[] = [],
): Promise<ToolEntry[]> {
  const document = await openDocument(bytes, files).catch((cause: unknown) => {
    throw new ToolcribError('invalid', 'invalid_tool_file', `${name}: ${messageOf(cause)}`, { cause })
  })
  const { tools, problems } = await convertDocument(document, settings)
  const leftOut = problems.map((problem) => `${problem.name} is left out. ${problem.message}`)
  let lines: Map<string, number> | undefined
  return tools.map(({ definition, operation, response, responseSchema, faults }) => ({
    id: definition.name,
    definition,
    responseSchema,
    traits: {},
    file: name,
    line: () => (lines ??= linesOfPaths(bytes.toString())).get(operation.path) ?? 1,
    operation: new Operation(document, operation.method, response, faults, leftOut, parts),
  }))
}

const comparisons = new WeakMap<OpenApiDocument, WeakMap<OpenApiDocument, ResponseComparison>>()

class Operation implements OperationFacts {
  readonly faults: readonly string[]
  readonly leftOut: readonly string[]
  readonly parts: readonly string[]
  readonly #document: OpenApiDocument
  readonly #method: string
  readonly #response: JsonObject | undefined

  constructor(
    document: OpenApiDocument,
    method: string,
    response: JsonObject | undefined,
    faults: readonly string[],
    leftOut: readonly string[],
    parts: readonly string[],
  ) {
    this.#document = document
    this.#method = method
    this.#response = response
    this.faults = faults
    this.leftOut = leftOut
    this.parts = parts
  }

  changesSince(earlier: OperationFacts): ToolChange[] {
    if (earlier === this || !(#document in earlier)) return []
    const [before, after] = [earlier.#document, this.#document]
    const byEarlier = comparisons.get(after) ?? new WeakMap<OpenApiDocument, ResponseComparison>()
    const responses = byEarlier.get(before) ?? new ResponseComparison(before, after)
    comparisons.set(after, byEarlier.set(before, responses))
    const unread = this.faults.filter((fault) => !earlier.faults.includes(fault))
    return [
      ...methodChanges(earlier.#method, this.#method),
      ...unread.map(unreadChange),
      ...responses.changes(earlier.#response, this.#response),
    ]
  }
}

/** A gateway does without a part that it cannot use, but nothing is known of what that part now asks for. */
function unreadChange(fault: string): ToolChange {
  const message = `A part of the operation cannot be read: ${fault}`
  return { class: 'constraint-changed', side: 'tool', path: '', verdict: 'unknown', bump: 'major', message }
}

/** Parsing a large document again for its places would take longer than comparing it. */
function linesOfPaths(text: string): Map<string, number> {
  const lines = new Map<string, number>()
  for (const [index, line] of text.split('\n').entries()) {
    const path = /^\s*["']?(\/.*?)["']?\s*:(?:\s|\{|$)/.exec(line.slice(0, 1000))?.[1]
    if (path !== undefined && !lines.has(path)) lines.set(path, index + 1)
  }
  return lines
}
