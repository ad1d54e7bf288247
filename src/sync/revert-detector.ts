import type { Catalog } from '../registry/catalog.ts'
import type { Change } from '../registry/changes.ts'
import { runningOn } from '../registry/model.ts'
import type { Nodes } from '../store/nodes.ts'

/** How many lists in a row must show a step back before it is believed. */
const CONFIRMING_LISTS = 4
const MIXED_REFRESHES = 3
const MIN_MIXED_MS = 30_000

/** Only known versions come back, or tools go. An old replica of an upstream that is half deployed looks the same. */
export function isStepBack(changes: readonly Change[], before: Catalog): boolean {
  const changesWhatRuns = (change: Change): boolean =>
    change.type !== 'running' || runningOn(before.tools.get(change.tool), change.source)?.version !== change.version
  const isNew = ({ type }: Change): boolean => type === 'published' || type === 'running-unnumbered'
  return changes.some(changesWhatRuns) && !changes.some(isNew)
}

/** Decides when a source's step back is real: when no list, on this node or another, still shows what is on record. */
export class RevertDetector {
  readonly #nodes: Nodes
  readonly #topic: string
  readonly #mixedMs: number
  /** The Catalog's revision when a list last showed a step back that was not recorded. */
  #doubtedAt: number | undefined
  #mixedUntil = 0

  constructor(nodes: Nodes, source: string, refreshMs: number) {
    this.#nodes = nodes
    this.#topic = `source ${source}`
    this.#mixedMs = Math.max(MIXED_REFRESHES * refreshMs, MIN_MIXED_MS)
  }

  /** A list is now what is on record, at this revision. */
  async agreed(revision: number): Promise<void> {
    // The record stayed as it was, so it is the upstream that gave two answers.
    if (this.#doubtedAt === revision) this.#mixedUntil = Date.now() + this.#mixedMs
    this.#doubtedAt = undefined
    await this.#nodes.vouch(this.#topic, true)
  }

  /** A list showed a step back, for the `attempts`th time in this sync. */
  async doubted(revision: number, attempts: number): Promise<'wait' | 'ask-again' | 'believe'> {
    this.#doubtedAt = revision
    await this.withdraw()
    if (Date.now() < this.#mixedUntil || (await this.#nodes.othersVouch(this.#topic))) return 'wait'
    return attempts + 1 < CONFIRMING_LISTS ? 'ask-again' : 'believe'
  }

  /** This node no longer knows that the source runs what is on record. */
  withdraw(): Promise<void> {
    return this.#nodes.vouch(this.#topic, false)
  }
}
