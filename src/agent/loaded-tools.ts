import * as z from 'zod'
import { APPROVERS } from '../base/approval.ts'
import { ToolcribError } from '../base/errors.ts'
import { EFFECTS } from '../base/tool.ts'
import type { Offer } from '../call/view/offer.ts'

/** No format shows more in one turn. */
export const MAX_LOADED = 512
const MAX_REFERENCED = 5000

const loadedToolSpec = z.object({
  id: z.string(),
  name: z.string(),
  handle: z.string(),
  /** Higher for a tool that was wanted more recently. */
  used: z.number(),
  /** The latest turn showed it, under this name and handle. */
  shown: z.boolean(),
  deferred: z.boolean(),
})

const MAX_WAITING = 100

const waitingCallSpec = z.object({
  approval: z.string(),
  by: z.enum(APPROVERS),
  url: z.string().optional(),
  callId: z.string().optional(),
  name: z.string(),
  tool: z.object({ id: z.string(), version: z.string(), effect: z.enum(EFFECTS) }),
  handle: z.string(),
  /** As JSON text, since they may hold integers that `JSON.stringify` refuses. So is the provider's own `item`. */
  arguments: z.string(),
  item: z.string(),
  /** The idempotency key under which it runs, from whichever copy of the state. */
  key: z.string(),
})

export type SavedCall = z.infer<typeof waitingCallSpec>

export const stateSpec = z.object({
  tools: z.array(loadedToolSpec).max(2 * MAX_LOADED),
  referenced: z.array(z.string()).max(MAX_REFERENCED),
  /** A result has been kept aside, so turns show `read_result`. */
  needsReadResult: z.boolean().optional(),
  waiting: z
    .array(waitingCallSpec)
    .max(2 * MAX_WAITING)
    .optional(),
})

export type LoadedTool = z.infer<typeof loadedToolSpec>

/** What a task has loaded, as plain JSON. It grants nothing: access is checked at each turn and call. */
export type TaskState = z.infer<typeof stateSpec>

/** A task's tools in the order in which they are shown, which changes only at the end so that prompt caches hold. */
export class LoadedTools {
  #entries: Map<string, LoadedTool>
  /** Names that the conversation holds a provider's reference to. */
  readonly referenced: Set<string>
  /** The calls that wait for approval, oldest first. */
  waiting: readonly SavedCall[]
  needsReadResult: boolean
  #clock: number

  constructor(saved: TaskState | undefined) {
    const {
      tools,
      referenced,
      waiting = [],
      needsReadResult = false,
    } = parseState(saved === undefined ? { tools: [], referenced: [] } : saved)
    this.waiting = waiting
    this.needsReadResult = needsReadResult
    this.#entries = new Map(tools.map((entry) => [entry.id, entry]))
    this.referenced = new Set(referenced)
    this.#clock = Math.max(0, ...tools.map(({ used }) => used))
  }

  get entries(): LoadedTool[] {
    return [...this.#entries.values()]
  }

  /** Appends the tools that are new, and marks all as just wanted, the first most. */
  add(offers: readonly Offer[], deferred = false): void {
    this.#clock += offers.length
    offers.forEach(({ id, name, handle }, rank) => {
      const entry = this.#entries.get(id) ?? { id, name, handle, used: 0, shown: false, deferred }
      entry.used = this.#clock - rank
      this.#entries.set(id, entry)
      if (deferred) this.refer(name)
    })
    const waiting = this.entries.filter(({ shown }) => !shown).sort((a, b) => b.used - a.used)
    for (const { id } of waiting.slice(MAX_LOADED)) this.#entries.delete(id)
  }

  refer(name: string): void {
    if (this.referenced.size < MAX_REFERENCED) this.referenced.add(name)
  }

  /** Notes how a call ended: it waits, or it no longer does. A newer call for the same request takes the older one's place. */
  noteCall(before: SavedCall | undefined, now: SavedCall | undefined): void {
    const others = this.waiting.filter((each) => each !== before && each.approval !== now?.approval)
    this.waiting = now ? [...others, now].slice(-MAX_WAITING) : others
  }

  touch(id: string): void {
    const entry = this.#entries.get(id)
    if (entry) entry.used = this.tick()
  }

  tick(): number {
    return ++this.#clock
  }

  /** Puts what a turn shows in place of the entries that it started from. Any added meanwhile wait for the next. */
  replace(before: readonly LoadedTool[], shown: readonly LoadedTool[]): void {
    const settled = new Set([...before, ...shown].map(({ id }) => id))
    const late = this.entries.filter(({ id }) => !settled.has(id)).map((entry) => ({ ...entry, shown: false }))
    this.#entries = new Map([...shown, ...late].map((entry) => [entry.id, entry]))
  }

  save(): TaskState {
    return {
      tools: this.entries.map((entry) => ({ ...entry })),
      referenced: [...this.referenced],
      ...(this.needsReadResult && { needsReadResult: true }),
      ...(this.waiting.length > 0 && { waiting: structuredClone([...this.waiting]) }),
    }
  }
}

function parseState(saved: unknown): TaskState {
  const { data, error } = stateSpec.safeParse(saved)
  if (data) return data
  const detail = typeof saved === 'string' ? 'It is text: pass it through JSON.parse first.' : z.prettifyError(error)
  const message = `This state is not one that task.save() gave. ${detail}`
  throw new ToolcribError('invalid', 'invalid_state', message)
}
