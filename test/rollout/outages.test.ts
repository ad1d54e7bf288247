import { expect, test } from 'vitest'
import { Outages } from '../../src/rollout/statistics/availability.ts'

const rollout: any = { tools: { get: { baseline: '1.0.0', candidate: '1.1.0' } } }
const FAILED = { code: 'unavailable' } as const

function watch() {
  const states = { a: 'up', b: 'up' }
  const versions = [
    { tool: 'get', version: '1.1.0', binding: { source: 'b' } },
    { tool: 'get', version: '1.0.0', binding: { source: 'a' } },
  ]
  const outages = new Outages({
    catalog: { tools: new Map([['get', { versions }]]) },
    deployment: { source: (name) => ({ health: { state: states[name] } }) },
  } as any)
  return {
    at: (seconds: number, change = {}) => (
      Object.assign(states, change),
      outages.judge(rollout, seconds * 1000).verdict
    ),
    excuses: (seconds: number, ending: object = FAILED) => outages.excuses(rollout, 'get', ending, seconds * 1000),
  }
}

test('a candidate that is down alone fails after a moment, and its failures count', () => {
  const { at, excuses } = watch()
  expect([at(1, { b: 'down' }), excuses(1), at(2), at(3)]).toEqual(['wait', false, 'wait', 'fail'])
})

test('after an outage of both, the candidate has time to come back', () => {
  const { at, excuses } = watch()
  expect([at(1, { a: 'down', b: 'down' }), at(100), at(101, { a: 'up' }), at(130)]).toEqual(Array(4).fill('wait'))
  expect([excuses(130), excuses(130, { code: 'invalid_output' }), at(150)]).toEqual([true, false, 'fail'])
})

test('failures while the baseline is down hold the step', () => {
  const { at, excuses } = watch()
  expect([at(1, { a: 'down' }), excuses(2), at(3), at(60)]).toEqual(['pass', true, 'wait', 'pass'])
})
