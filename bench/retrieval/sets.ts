import { readFileSync } from 'node:fs'
import { join } from 'node:path'
import type { ToolDefinition } from '../../src/base/tool.ts'
import type { SearchDocument } from '../../src/search/tool-index.ts'
import { readJsonLines, sharedData } from '../support/shared-data.ts'

export interface Case {
  readonly query: string
  readonly kind?: 'plain' | 'reworded' | 'language' | 'impossible'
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
  const past = history ? loadHistory(name) : []
  const tools = readJsonLines<ToolDefinition & { server?: string }>(join(folder, 'tools.jsonl'))
  const documents = tools.map(({ server = 'tools', ...definition }) => {
    const examples = past.filter(({ tool }) => tool === definition.name).map(({ query }) => query)
    return toDocument(server.replaceAll('.', '-'), definition, examples)
  })
  return { documents, cases: readJsonLines<Case>(join(folder, 'queries.jsonl')) }
}

const EVERYDAY_SERVERS = {
  filesystem: 'filesystem/2026.8.31',
  memory: 'memory/2026.8.31',
  github: 'github-mcp-server/v1.10.1',
  playwright: 'playwright/0.0.88',
  kubernetes: 'kubernetes/3.3.0',
  firecrawl: 'firecrawl/3.26.0',
}

/**
 * Requests as people type them, over the tools of six real servers. A model wrote and labelled them, all but the last two before any tuning.
 * Any one of a request's tools is right, and an impossible request has none.
 */
export function loadEveryday(): RetrievalSet {
  const documents = Object.entries(EVERYDAY_SERVERS).flatMap(([namespace, snapshot]) => {
    const text = readFileSync(sharedData(`compat/snapshots/${snapshot}.json`), 'utf8')
    return (JSON.parse(text) as { tools: ToolDefinition[] }).tools.map((tool) => toDocument(namespace, tool))
  })
  return { documents, cases: readJsonLines<Case>(join(import.meta.dirname, 'everyday.jsonl')) }
}

export function loadHistory(name: string): { query: string; tool: string }[] {
  return readJsonLines(sharedData(`retrieval/${name}/history.jsonl`))
}

/** Settings are chosen on the first, third, fifth… request of each set. The others are the half that is reported. */
export function isHeldOut(position: number): boolean {
  return position % 2 === 1
}

export function recall(found: readonly string[], relevant: readonly string[], depth: number): number {
  return found.slice(0, depth).filter((name) => relevant.includes(name)).length / relevant.length
}

export function ndcgAt10(found: readonly string[], relevant: readonly string[]): number {
  const gain = (names: readonly string[]) =>
    names.slice(0, 10).reduce((sum, name, rank) => sum + (relevant.includes(name) ? 1 / Math.log2(rank + 2) : 0), 0)
  return gain(found) / gain(relevant)
}
