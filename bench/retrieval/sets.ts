import { join } from 'node:path'
import type { ToolDefinition } from '../../src/base/tool.ts'
import type { SearchDocument } from '../../src/search/tool-index.ts'
import { readJsonLines, sharedData } from '../support/shared-data.ts'

export interface Case {
  readonly query: string
  readonly relevant: readonly string[]
}

export interface RetrievalSet {
  readonly documents: readonly SearchDocument[]
  readonly cases: readonly Case[]
}

export function toDocument(namespace: string, definition: ToolDefinition, examples: string[] = []): SearchDocument {
  const id = `${namespace}.${definition.name}`
  const wireName = `${namespace}__${definition.name}`
  return { key: `${id}@1.0.0`, id, wireName, digest: id, definition, categories: [], examples }
}

/** A tool's namespace is its `server`, or else one that the whole set shares. Past queries become `examples`. */
export function loadSet(name: string, { history = false } = {}): RetrievalSet {
  const folder = sharedData(`retrieval/${name}`)
  const past = history ? readJsonLines<{ query: string; tool: string }>(join(folder, 'history.jsonl')) : []
  const tools = readJsonLines<ToolDefinition & { server?: string }>(join(folder, 'tools.jsonl'))
  const documents = tools.map(({ server = 'tools', ...definition }) => {
    const examples = past.filter(({ tool }) => tool === definition.name).map(({ query }) => query)
    return toDocument(server.replaceAll('.', '-'), definition, examples)
  })
  return { documents, cases: readJsonLines<Case>(join(folder, 'queries.jsonl')) }
}

export function recall(found: readonly string[], relevant: readonly string[], depth: number): number {
  return found.slice(0, depth).filter((name) => relevant.includes(name)).length / relevant.length
}

export function ndcgAt10(found: readonly string[], relevant: readonly string[]): number {
  const gain = (names: readonly string[]) =>
    names.slice(0, 10).reduce((sum, name, rank) => sum + (relevant.includes(name) ? 1 / Math.log2(rank + 2) : 0), 0)
  return gain(found) / gain(relevant)
}
