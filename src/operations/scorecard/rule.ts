import * as z from 'zod'
import { DAY_MS } from '../../base/duration.ts'
import type { Stamp, Tool, ToolVersion } from '../../registry/model.ts'
import { perNamespace, pickFrom } from '../catalog/namespace-cache.ts'
import type { Core } from '../core.ts'

const MOST_OFFENDERS = 20
/** How far back the rules about past events look, so that a practice that was mended comes to pass. */
export const RECENT_DAYS = 90

const offenderShape = z.object({
  name: z.string(),
  problem: z.string(),
  tool: z.string().optional(),
  version: z.string().optional(),
  consumer: z.string().optional(),
  source: z.string().optional(),
})

export type Offender = z.output<typeof offenderShape>

export const scoreShape = z.object({
  id: z.string(),
  number: z.int(),
  title: z.string(),
  status: z.enum(['pass', 'fail', 'no-data']),
  figure: z.string().describe('What was measured, in words; or why there is nothing to measure.'),
  value: z.number().optional().describe('The figure as a number. Absent where there is none.'),
  unit: z.enum(['percent', 'ms', 'days']),
  target: z.string(),
  offenders: z.array(offenderShape).describe(`The first ${MOST_OFFENDERS}.`),
  offenderCount: z.int(),
  fix: z.string(),
})

type Score = z.output<typeof scoreShape>

type Measurement = Pick<Score, 'status' | 'figure' | 'value' | 'offenders' | 'offenderCount'>

/** One practice, measured from the registry's own data. */
export interface Rule extends Pick<Score, 'id' | 'title' | 'unit' | 'target' | 'fix'> {
  measure(core: Core, now: number): Promise<Measurement>
}

export const EVERY = { unit: 'percent', target: '100%' } as const

export function noData(figure: string): Measurement {
  return { status: 'no-data', figure, offenders: [], offenderCount: 0 }
}

export function measured(
  passes: boolean,
  value: number | undefined,
  figure: string,
  offenders: Offender[],
): Measurement {
  return {
    status: passes ? 'pass' : 'fail',
    figure,
    value,
    offenders: offenders.slice(0, MOST_OFFENDERS),
    offenderCount: offenders.length,
  }
}

/** Counts the cases of a rule that must hold for every one of them. */
export class Cases {
  /** The first few. */
  readonly #offenders: Offender[] = []
  #offenderCount = 0
  #all = 0
  #good = 0

  /** A case is good unless it has an offender. */
  add(offender: Offender | false | undefined, count = 1): void {
    this.#all += count
    if (!offender) this.#good += count
    else if (++this.#offenderCount <= MOST_OFFENDERS) this.#offenders.push(offender)
  }

  addAll(other: Cases): void {
    this.#offenders.push(...other.#offenders.slice(0, MOST_OFFENDERS - this.#offenders.length))
    this.#offenderCount += other.#offenderCount
    this.#all += other.#all
    this.#good += other.#good
  }

  share(noun: string, whenEmpty: string): Measurement {
    if (this.#all === 0) return noData(whenEmpty)
    // Rounded down, so that only a pass reads 100%.
    const percent = Math.floor((1000 * this.#good) / this.#all) / 10
    const figure = `${percent}% (${this.#good} of ${this.#all} ${noun})`
    const passes = this.#good === this.#all
    return { ...measured(passes, percent, figure, this.#offenders), offenderCount: this.#offenderCount }
  }
}

/** For a rule that depends on nothing but each tool itself. */
export async function casesOfTools(
  core: Core,
  key: string,
  examine: (cases: Cases, tool: Tool) => void,
): Promise<Cases> {
  const all = new Cases()
  for (const namespace of core.gateway.directory.namespaces())
    all.addAll(await perNamespace(core, namespace, key, () => new Cases(), examine))
  return all
}

/** For a rule that also depends on the time or the store: what it has to look at, by each tool itself. */
export async function pickFromTools<Item>(
  core: Core,
  key: string,
  pick: (tool: Tool) => readonly Item[],
): Promise<Item[]> {
  const found: Item[][] = []
  for (const namespace of core.gateway.directory.namespaces()) found.push(await pickFrom(core, namespace, key, pick))
  return found.flat()
}

export function offending({ tool, version }: { tool: string; version: string }, problem: string): Offender {
  return { name: `${tool}@${version}`, problem, tool, version }
}

/** Whether callers can be given a version. */
export function isOut({ pools, retired }: ToolVersion): boolean {
  return pools.length > 0 && !retired
}

export function isRecent(stamp: Stamp | undefined, now: number): stamp is Stamp {
  return stamp !== undefined && stamp.time > now - RECENT_DAYS * DAY_MS
}

export function dateOf(time: number): string {
  return new Date(time).toISOString().slice(0, 10)
}
