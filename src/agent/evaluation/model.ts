import { ToolcribError } from '../../base/errors.ts'
import { canonicalJson, isJsonObject } from '../../base/json.ts'
import { violationsOf } from '../../call/validators.ts'
import type { Offer } from '../../call/view/offer.ts'
import { parseArguments } from '../formats/format.ts'
import { SEARCH_TOOL } from '../search-tool.ts'
import type { Case } from './cases.ts'
import type { Chat, Completion } from './chat-client.ts'
import { everyTool, type Setup } from './retrieval.ts'
import { mean, timingOf, type Timing } from './statistics.ts'

export interface ModelScores {
  /** The share of cases in which the model called needed tools and no other. */
  readonly selection: number
  /** Of the cases that state arguments, the share with a valid call that holds them. */
  readonly arguments: number | undefined
  /** The mean for a case, over all its requests, as the endpoint counts them. */
  readonly inputTokens: number | undefined
  readonly timeMs: Timing
  readonly failures: readonly { readonly query: string; readonly problem: string }[]
}

export interface ModelReport {
  readonly dynamic: ModelScores
  /** With every tool in the request, which an endpoint may refuse. */
  readonly all: ModelScores | { readonly refused: string }
}

/** What the model settled on. The calls are judged and never run. */
interface Attempt {
  readonly completions: readonly Completion[]
  readonly shown: readonly Offer[]
}

const MAX_SEARCHES = 3

export async function measureModel(cases: readonly Case[], setup: Setup, chat: Chat): Promise<ModelReport> {
  const dynamic = await score(cases, (query) => askDynamically(query, setup, chat))
  const tools = everyTool(setup.offers)
  const all = await score(cases, async (content) => ({
    completions: [await chat([{ role: 'user', content }], tools)],
    shown: setup.offers,
  })).catch((error: unknown) => {
    if (error instanceof ToolcribError && error.code === 'model_refused') return { refused: error.message }
    throw error
  })
  return { dynamic, all }
}

async function askDynamically(query: string, { newTask, limit }: Setup, chat: Chat): Promise<Attempt> {
  const task = newTask()
  const messages: unknown[] = [{ role: 'user', content: query }]
  const completions: Completion[] = []
  for (;;) {
    const turn = await task.turn({ format: 'openai-chat', query, limit })
    const completion = await chat(messages, turn.tools)
    completions.push(completion)
    const calls = completion.message.tool_calls ?? []
    const onlySearches = calls.length > 0 && calls.every((call) => call.function.name === SEARCH_TOOL)
    if (!onlySearches || completions.length > MAX_SEARCHES) return { completions, shown: turn.loaded }
    messages.push(completion.message, ...(await turn.run(calls)))
  }
}

async function score(cases: readonly Case[], ask: (query: string) => Promise<Attempt>): Promise<ModelScores> {
  const runs = []
  for (const expected of cases) {
    const started = performance.now()
    const attempt = await ask(expected.query)
    const milliseconds = performance.now() - started
    const tokens = attempt.completions.reduce((sum, { inputTokens = Number.NaN }) => sum + inputTokens, 0)
    runs.push({ expected, milliseconds, tokens, ...judge(expected, attempt) })
  }
  return {
    selection: mean(runs.map(({ selected }) => Number(selected))) ?? 0,
    arguments: mean(runs.flatMap(({ expected, problem }) => (expected.arguments ? Number(!problem) : []))),
    inputTokens: mean(runs.map(({ tokens }) => tokens).filter(Number.isFinite)),
    timeMs: timingOf(runs.map(({ milliseconds }) => milliseconds)),
    failures: runs.flatMap(({ expected: { query }, problem }) => (problem ? { query, problem } : [])),
  }
}

function judge(expected: Case, { completions, shown }: Attempt): { selected: boolean; problem?: string } {
  const calls = (completions.at(-1)?.message.tool_calls ?? [])
    .filter((call) => call.function.name !== SEARCH_TOOL)
    .map(({ function: { name, arguments: text } }) => ({
      name,
      text,
      offer: shown.find((offer) => offer.name === name),
    }))
  const isNeeded = ({ offer }: (typeof calls)[number]): boolean => expected.tools.some((id) => id === offer?.id)
  if (!calls.every(isNeeded) || (calls.length === 0 && expected.tools.length > 0)) {
    const called = calls.map(({ name, offer }) => offer?.id ?? name).join(', ')
    return { selected: false, problem: `called ${called || 'nothing'}` }
  }
  if (!expected.arguments) return { selected: true }
  const isRight = calls.some(({ offer, text }) => {
    const args = parseArguments(text)
    if (!offer || offer.id !== expected.tools[0]) return false
    return violationsOf(offer.definition.inputSchema, args).length === 0 && holds(args, expected.arguments)
  })
  return { selected: true, problem: isRight ? undefined : `sent ${calls.map(({ text }) => text).join(', ')}` }
}

/** An object may have more keys than were expected. */
function holds(actual: unknown, expected: unknown): boolean {
  if (!isJsonObject(expected) || !isJsonObject(actual)) return canonicalJson(actual) === canonicalJson(expected)
  return Object.entries(expected).every(([key, value]) => Object.hasOwn(actual, key) && holds(actual[key], value))
}
