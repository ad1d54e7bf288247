import { createRequire } from 'node:module'
import type * as Jsonc from 'jsonc-parser'
import { parseJson } from '../base/json.ts'
import { formatPath, type Path } from '../base/problems.ts'
import type { SourceDocument } from './source-document.ts'

/** Like `parseDocuments`, but valid JSON, which may be megabytes of it, goes to the native parser. */
export async function readDocuments(text: string, name: string): Promise<SourceDocument[]> {
  const value = jsonIn(text)
  if (value === undefined) return (await import('./documents.ts')).parseDocuments(text, name)
  let tree: Jsonc.Node | undefined
  const lineOf = (path: Path): number => {
    if (path.length === 0) return 1
    // Loaded only once a line is asked for.
    const { parseTree, findNodeAtLocation } = createRequire(import.meta.url)('jsonc-parser') as typeof Jsonc
    const node = (tree ??= parseTree(text)) && findNodeAtLocation(tree, [...path] as Jsonc.JSONPath)
    if (!node) return lineOf(path.slice(0, -1))
    let line = 1
    for (let at = text.indexOf('\n'); at >= 0 && at < node.offset; at = text.indexOf('\n', at + 1)) line++
    return line
  }
  const locate = (path: Path): string => [`${name}:${lineOf(path)}`, formatPath(path)].filter(Boolean).join(': ')
  return [{ value, lineOf, locate, spellingOf: () => undefined }]
}

function jsonIn(text: string): unknown {
  try {
    return /^\s*[[{]/.test(text) ? parseJson(text) : undefined
  } catch {
    return undefined
  }
}
