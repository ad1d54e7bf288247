import { setImmediate as yieldToCalls } from 'node:timers/promises'
import * as z from 'zod'
import type { Core } from '../../operations/core.ts'
import type { Stamp, Tool, ToolVersion } from '../../registry/model.ts'

const MOST_OFFENDERS = 20
export const TOOLS_PER_TURN = 500
export const DAY_MS = 86_400_000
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

export type Measurement = Pick<Score, 'status' | 'figure' | 'value' | 'offenders' | 'offenderCount'>

/** One practice, measured from the registry's own data. */
export interface Rule extends Pick<Score, 'id' | 'title' | 'unit' | 'target' | 'fix'> {
  /** Set where the figure can change with no new revision. Any other rule's is reused for a while. */
  readonly live?: true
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
  readonly #offenders: Offender[] = []
  #all = 0
  #good = 0

  /** A case is good unless it has an offender. */
  add(offender: Offender | false | undefined, count = 1): void {
    this.#all += count
    if (offender) this.#offenders.push(offender)
    else this.#good += count
  }

  share(noun: string, whenEmpty: string): Measurement {
    if (this.#all === 0) return noData(whenEmpty)
    // Rounded down, so that only a pass reads 100%.
    const percent = Math.floor((1000 * this.#good) / this.#all) / 10
    const figure = `${percent}% (${this.#good} of ${this.#all} ${noun})`
    return measured(this.#good === this.#all, percent, figure, this.#offenders)
  }
}

/** Walks the Catalog in steps so short that calls get their turn in between. */
export async function casesOfTools({ catalog }: Core, examine: (tool: Tool, cases: Cases) => void): Promise<Cases> {
  const cases = new Cases()
  let examined = 0
  for (const tool of catalog.tools.values()) {
    examine(tool, cases)
    if (++examined % TOOLS_PER_TURN === 0) await yieldToCalls()
  }
  return cases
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
