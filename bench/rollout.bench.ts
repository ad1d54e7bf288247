// The gates in a seeded simulation, the evenness of a split, and what a hung shadow costs callers.
// npm run bench -- rollout [RUNS]
import { setImmediate as nextTurn } from 'node:timers/promises'
import { silentLogger } from '../src/base/logger.ts'
import { createCrib } from '../src/index.ts'
import { bucketOf } from '../src/resolver/rollout-routing.ts'
import { seeded, simulate, type Behaviour, type Setting } from '../test/rollout/simulation.ts'
import { percentile, printTable } from './support/report.ts'

const RUNS = Number(process.argv[2] ?? 1000)
const SUBJECTS = 100_000
const CALLS_PER_ROUND = 5000
const ROUNDS = 6

function gates(
  name: string,
  baseline: Behaviour,
  candidate: Behaviour,
  setting?: Setting,
): Record<string, string | number> {
  const random = seeded(1)
  const runs = Array.from({ length: RUNS }, () => simulate(random, baseline, candidate, setting))
  const share = (fits: (run: (typeof runs)[number]) => boolean): string =>
    `${((100 * runs.filter(fits).length) / RUNS).toFixed(1)}%`
  const until = (ending: string, field: 'calls' | 'candidateCalls', fraction: number): number | string => {
    const found = percentile(
      runs.map((run) => (run.ending === ending ? run[field] : Infinity)),
      fraction,
    )
    return found === Infinity ? '' : found
  }
  return {
    Candidate: name,
    'Rolled back': share(({ ending }) => ending === 'rolled-back'),
    'at 5%': share(({ ending, percent }) => ending === 'rolled-back' && percent === 5),
    'its calls, median': until('rolled-back', 'candidateCalls', 0.5),
    p99: until('rolled-back', 'candidateCalls', 0.99),
    'Released within 20,000 calls': share(({ ending }) => ending === 'released'),
    'all calls, p95': until('released', 'calls', 0.95),
  }
}

function split(): Record<string, string | number>[] {
  const salts = Array.from({ length: 5 }, (_, index) => `salt-${index}`)
  const buckets = salts.map((salt) => Array.from({ length: SUBJECTS }, (_, user) => bucketOf(salt, `user-${user}`)))
  return [5, 25, 50].map((percent) => {
    const gaps = buckets.map((all) =>
      Math.abs((100 * all.filter((bucket) => bucket * 100 < percent).length) / SUBJECTS - percent),
    )
    return { Step: `${percent}%`, 'Worst of 5 salts over 100,000 subjects, points off': Math.max(...gaps).toFixed(2) }
  })
}

async function openShop(shadowed: boolean) {
  const crib = await createCrib({ logger: silentLogger })
  const tool = { id: 'orders.get', effect: 'read', inputSchema: { type: 'object' } } as const
  await crib.register({ ...tool, version: '1.0.0', description: 'Old.', run: () => ({ total: 10 }) })
  await crib.register({
    ...tool,
    version: '1.1.0',
    description: 'New.',
    release: false,
    run: () => new Promise(() => {}),
  })
  if (shadowed) await crib.api('POST /v1/rollouts', { target: 'orders.get@1.1.0', steps: ['shadow'] })
  const turn = await crib.task().turn({ format: 'mcp', preload: ['orders.get'] })
  const micros: number[] = []
  async function round(): Promise<void> {
    for (let made = 0; made < CALLS_PER_ROUND; made++) {
      const began = performance.now()
      await turn.run([{ name: 'orders__get', arguments: { id: made } }])
      micros.push((performance.now() - began) * 1000)
      await nextTurn()
    }
    await crib.api('GET /v1/calls', { limit: 1 })
  }
  return { crib, micros, round, grownKb: 0 }
}

function heapKb(): number {
  globalThis.gc?.()
  return process.memoryUsage().heapUsed / 1024
}

async function hungShadow(): Promise<Record<string, string | number>[]> {
  const shops = { 'No rollout': await openShop(false), 'Shadow to a hung candidate': await openShop(true) }
  for (let round = 0; round <= ROUNDS; round++) {
    for (const shop of Object.values(shops)) {
      const before = heapKb()
      await shop.round()
      // The first round warms up.
      if (round === 0) shop.micros.length = 0
      else shop.grownKb += heapKb() - before
    }
  }
  const { figures } = await shops['Shadow to a hung candidate'].crib.api('GET /v1/rollouts/{id}', { id: 'orders.get' })
  await Promise.all(Object.values(shops).map(({ crib }) => crib.close()))
  return Object.entries(shops).map(([name, { micros, grownKb }], index) => ({
    [`${ROUNDS * CALLS_PER_ROUND} library calls`]: name,
    'p50 µs': percentile(micros, 0.5).toFixed(0),
    'p99 µs': percentile(micros, 0.99).toFixed(0),
    'Heap growth, KB': grownKb.toFixed(0),
    'Copies dropped': index === 0 ? '' : figures.dropped,
  }))
}

const usual = { errors: 0.01 }
printTable([
  gates('20% errors against 1%', usual, { errors: 0.2 }),
  gates('5% errors against 1%', usual, { errors: 0.05 }),
  gates('Doubled latency', usual, { ...usual, slowness: 2 }),
  gates('Equal, 1% errors', usual, usual),
  gates('Equal, 10% errors', { errors: 0.1 }, { errors: 0.1 }),
  gates('Equal, and both fail at 100%', usual, usual, { outage: { errors: 1, calls: 300 } }),
  gates('20% errors only at 100%', usual, { ...usual, overloaded: 0.2 }),
  gates('Doubled latency, --steps 100', usual, { ...usual, slowness: 2 }, { steps: [100] }),
])
printTable(split())
printTable(await hungShadow())
