import type { Offer } from '../../call/view/offer.ts'
import { openaiChat, type ChatTool } from '../formats/openai-chat.ts'
import { openaiSchemas } from '../formats/openai-schema.ts'
import type { Task } from '../task.ts'
import { tokenCounter } from '../tokens.ts'
import type { Case } from './cases.ts'
import { mean, timingOf, type Timing } from './statistics.ts'

export interface Setup {
  /** Every tool that the caller can use. */
  readonly offers: readonly Offer[]
  readonly newTask: () => Task
  /** How many tools a query loads. */
  readonly limit: number
}

export interface RetrievalReport {
  /** The share of a case's tools that its first turn shows, averaged over the cases that need a tool. */
  readonly recall: number | undefined
  /** Tokens of definitions: the mean of the first turns, `search_tools` included, and of all tools. */
  readonly tokens: { readonly loaded: number; readonly all: number; readonly saved: number }
  readonly latencyMs: Timing
  readonly misses: readonly { readonly query: string; readonly missing: string[]; readonly loaded: string[] }[]
}

/** What a request holds without dynamic loading. */
export function everyTool(offers: readonly Offer[]): ChatTool[] {
  return openaiChat.tools(
    offers.map(({ definition }) => ({ definition, projection: openaiSchemas.project(definition.inputSchema) })),
  )
}

export async function measureRetrieval(
  cases: readonly Case[],
  { offers, newTask, limit }: Setup,
): Promise<RetrievalReport> {
  const count = await tokenCounter()
  // The first search builds the index, which is no part of a turn's cost.
  await newTask().search('warm up')
  const runs = []
  for (const { query, tools } of cases) {
    const started = performance.now()
    const turn = await newTask().turn({ format: 'openai-chat', query, limit })
    const milliseconds = performance.now() - started
    const loaded = turn.loaded.map(({ id }) => id)
    const missing = tools.filter((id) => !loaded.includes(id))
    runs.push({ query, needed: tools.length, loaded, missing, milliseconds, tokens: count(turn.tools) })
  }
  const loaded = mean(runs.map(({ tokens }) => tokens)) ?? 0
  const all = count(everyTool(offers))
  return {
    recall: mean(runs.flatMap(({ needed, missing }) => (needed > 0 ? (needed - missing.length) / needed : []))),
    tokens: { loaded, all, saved: 1 - loaded / all },
    latencyMs: timingOf(runs.map(({ milliseconds }) => milliseconds)),
    misses: runs.flatMap((run) =>
      run.missing.length > 0 ? { query: run.query, missing: run.missing, loaded: run.loaded } : [],
    ),
  }
}
