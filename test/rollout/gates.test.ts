import { describe, expect, test } from 'vitest'
import { bucketOf } from '../../src/resolver/rollout-routing.ts'
import { evidenceAbove, evidenceOfExcess } from '../../src/rollout/statistics/evidence.ts'
import { seeded, simulate } from './simulation.ts'

const usual = { errors: 0.01 }

function runs(count: number, baseline, candidate) {
  const random = seeded(7)
  return Array.from({ length: count }, () => simulate(random, baseline, candidate))
}

describe('with default settings', () => {
  test('20% errors against 1% are rolled back at 5%, after few calls', () => {
    const all = runs(200, usual, { errors: 0.2 })
    const calls = all.map(({ candidateCalls }) => candidateCalls).sort((a, b) => a - b)
    expect(all.filter(({ ending, percent }) => ending !== 'rolled-back' || percent !== 5)).toEqual([])
    expect(calls[100]).toBeLessThanOrEqual(30)
    expect(calls[197]).toBeLessThanOrEqual(100)
  })

  test.each([
    ['5% errors', { errors: 0.05 }, 'rolled-back'],
    ['doubled latency', { ...usual, slowness: 2 }, 'rolled-back'],
    ['a little more latency', { ...usual, slowness: 1.1 }, 'released'],
    ['no change', usual, 'released'],
  ])('%s is %j', (_, candidate, ending) => {
    expect(runs(10, usual, candidate).map((run) => run.ending)).toEqual(Array(10).fill(ending))
  })
})

test('evidence has its exact value where that is known', () => {
  // Three hits in three have the chance 2/(4·5) under the prior, and 1/8 at a rate of one half.
  expect(Math.exp(evidenceAbove({ hits: 3, total: 3 }, 0.5))).toBeCloseTo(0.8, 5)
  expect(evidenceOfExcess({ hits: 1, total: 100 }, { hits: 10, total: 100 })).toBe(-Infinity)
})

test.each([0.01, 0.3])('at equal rates of %d, looking after every call raises few false alarms', (rate) => {
  const random = seeded(3)
  const alarms = Array.from({ length: 200 }, () => {
    const [candidate, baseline] = [
      { hits: 0, total: 0 },
      { hits: 0, total: 0 },
    ]
    for (let call = 0; call < 2000; call++) {
      const arm = random() < 0.25 ? candidate : baseline
      arm.total++
      if (random() < rate) arm.hits++
      if (evidenceOfExcess(candidate, baseline) >= Math.log(1 / 0.05)) return true
    }
    return false
  })
  expect(alarms.filter(Boolean).length).toBeLessThanOrEqual(10)
})

test('a split is within a point of its percentage, and salts are independent', () => {
  const users = Array.from({ length: 100_000 }, (_, user) => `user-${user}`)
  const chosen = users.filter((user) => bucketOf('a', user) < 0.25)
  expect(Math.abs(chosen.length - 25_000)).toBeLessThan(1000)
  expect(chosen.filter((user) => bucketOf('b', user) < 0.25).length / chosen.length).toBeCloseTo(0.25, 1)
})
