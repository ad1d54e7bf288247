import { randomUUID } from 'node:crypto'
import type { Rollout } from '../../registry/model.ts'
import type { Store } from '../../store/store.ts'
import { readTallies, writeTallies } from '../../store/tallies.ts'
import type { RolloutCounts, TallyPart } from './populations.ts'
import { addSums, countCall, emptyTally, type CallEnding, type RolloutSide, type Tallies, type Tally } from './tally.ts'
import { regroup, widthAt } from './timeline.ts'

/** What this process counts for one rollout, and what it last read of every other process, past ones included. */
export class RolloutCounters {
  readonly #store: Store
  readonly #rollout: string
  readonly #began: number
  readonly #node = randomUUID()
  readonly #own = new Map<TallyPart, Tallies>()
  readonly #unwritten = new Set<TallyPart>()
  #others: RolloutCounts | undefined
  #width = 0
  #writing: Promise<unknown> = Promise.resolve()

  constructor(store: Store, { id, started }: Rollout) {
    this.#store = store
    this.#rollout = id
    this.#began = started.time
  }

  readonly counts: RolloutCounts = (part) => {
    const [own, others] = [this.#own.get(part), this.#others?.(part)]
    return own && others ? addSums(addSums({}, others), own) : (own ?? others)
  }

  /** A tally to add to. Ask again after any `await`, so that the change is written. */
  tally(part: TallyPart, key: string): Tally {
    return (this.open(part)[key] ??= emptyTally())
  }

  open(part: TallyPart): Tallies {
    let tallies = this.#own.get(part)
    if (!tallies) this.#own.set(part, (tallies = {}))
    this.#unwritten.add(part)
    return tallies
  }

  /** A step's own calls, and those of consumers on canary, go into the timeline too. */
  count(part: TallyPart, tool: string, side: RolloutSide, ending: CallEnding): void {
    countCall(this.tally(part, tool)[side], ending)
    if (typeof part !== 'number' && !part.startsWith('canary')) return
    const age = Math.max(0, Date.now() - this.#began)
    const width = widthAt(age)
    if (width !== this.#width) this.#own.set('timeline', regroup(this.open('timeline'), (this.#width = width)))
    countCall(this.tally('timeline', String(age - (age % width)))[side], ending)
  }

  async read(): Promise<void> {
    if (this.#others && !this.#store.shared) return
    this.#others = await readCounts(this.#store, this.#rollout, { node: this.#node, part: 'timeline' })
  }

  write(): Promise<void> {
    const written = this.#writing.then(async () => {
      const parts = [...this.#unwritten]
      this.#unwritten.clear()
      const [rollout, node] = [this.#rollout, this.#node]
      const rows = parts.map((part) => ({
        rollout,
        node,
        part: String(part),
        body: JSON.stringify(this.#own.get(part)),
      }))
      await writeTallies(this.#store.lazyDb, rows).catch((error: unknown) => {
        for (const part of parts) this.#unwritten.add(part)
        throw error
      })
    })
    this.#writing = written.catch(() => {})
    return written
  }
}

/** The sums of what nodes have written, but for the node or the part in `except`. */
export async function readCounts(
  store: Store,
  rollout: string,
  except: { node?: string; part?: 'timeline' } = {},
): Promise<RolloutCounts> {
  const sums = new Map<string, Tallies>()
  for (const { part, body } of await readTallies(store.db, rollout, except)) {
    sums.set(part, addSums(sums.get(part) ?? {}, JSON.parse(body) as Tallies))
  }
  return (part) => sums.get(String(part))
}
