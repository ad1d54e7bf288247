import { stringifyJson } from '../../src/base/json.ts'
import { percentile } from '../support/report.ts'
import type { Driver } from './drivers.ts'
import type { Fixture } from './fixture.ts'
import { offers, type Interface, type Round, type Step, type Story } from './step.ts'
import { stepsOf } from './stories.ts'

export const FLOOR = 'floor'

/** A story is repeated for this long, and at least three times unless it takes `LONG_MS`. */
const STORY_MS = 300
const LONG_MS = 4000
/** Each round of a story that publishes adds versions, so this also bounds how the catalog grows. */
const MOST_ROUNDS = 10
const MOST_QUICK_ROUNDS = 2000

export interface Figure {
  readonly feature: string
  readonly through: Interface
  readonly size: number
  /** The median. */
  readonly ms: number
  /** The median of the longest time for which other work on the thread had to wait. Only the library shows it. */
  readonly heldMs?: number
}

/** Plays stories against one registry, and keeps their times. */
export class Stopwatch {
  readonly #fixture: Fixture
  /** Takes the steps that are not timed. */
  readonly #helper: Driver
  readonly #serials = new Map<Story, number>()
  readonly #samples = new Map<string, { feature: string; through: Interface; ms: number[]; held: number[] }>()

  constructor(fixture: Fixture, helper: Driver) {
    this.#fixture = fixture
    this.#helper = helper
  }

  get figures(): Figure[] {
    return [...this.#samples.values()].map(({ feature, through, ms, held }) => ({
      feature,
      through,
      size: this.#fixture.size,
      ms: percentile(ms, 0.5),
      heldMs: through === 'library' ? percentile(held, 0.5) : undefined,
    }))
  }

  async time<Answer>(feature: string, through: Interface, work: () => Answer): Promise<Awaited<Answer>> {
    const key = `${through} ${feature}`
    const samples = this.#samples.get(key) ?? { feature, through, ms: [], held: [] }
    this.#samples.set(key, samples)
    let [longest, last] = [0, 0]
    const tick = (): void => {
      const now = performance.now()
      ;[longest, last] = [Math.max(longest, now - last), now]
    }
    const ticker = through === 'library' ? setInterval(tick, 1) : undefined
    const began = (last = performance.now())
    const answer = await work()
    samples.ms.push(performance.now() - began)
    tick()
    clearInterval(ticker)
    samples.held.push(longest)
    return answer
  }

  async take(feature: string, through: Interface, driver: Driver, step: Step): Promise<unknown> {
    const given = await this.time(feature, through, driver.ready(step))
    const answer = driver.read ? driver.read(given) : given
    const text = typeof answer === 'string' ? answer : stringifyJson(answer)
    if (text.includes(step.holds) && !text.startsWith('{"error"')) return answer
    throw new Error(`${feature}, through ${through}, gave no ${step.holds}: ${text.slice(0, 1000)}`)
  }

  /** The floor is measured in each round, so that a busy moment falls on it too. */
  async play(story: Story, through: Interface, driver: Driver): Promise<void> {
    if (![...(await stepsOf(story)).values()].some((step) => offers(through, step))) return
    let writes = false
    const untimed = (step: Step): unknown => {
      const isNeeded =
        step.api && !step.api[0].startsWith('GET') && offers(through === 'library' ? through : 'HTTP', step)
      return isNeeded ? this.#helper.ready(step)() : {}
    }
    const step = async (name: string, each: Step): Promise<unknown> => {
      writes ||= each.as === undefined
      return offers(through, each) ? this.take(name, through, driver, each) : untimed(each)
    }
    const given = async (...api: NonNullable<Step['api']>): Promise<unknown> => this.#helper.ready({ api, holds: '' })()

    const began = performance.now()
    for (let rounds = 0; rounds < (writes ? MOST_ROUNDS : MOST_QUICK_ROUNDS); rounds++) {
      if (performance.now() - began > (rounds < 3 ? LONG_MS : STORY_MS)) break
      const serial = (this.#serials.get(story) ?? 0) + 1
      this.#serials.set(story, serial)
      await story({ ...this.#fixture, serial, step, given } as Round)
      await this.time(FLOOR, through, driver.floor)
    }
  }
}
