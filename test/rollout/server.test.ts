import { execFile } from 'node:child_process'
import { promisify } from 'node:util'
import { expect, test } from 'vitest'
import { replayText } from '../../src/cli/reports/rollout-report.ts'
import { takes } from '../support/crib.ts'
import { ROOT } from '../support/needs.ts'
import { startServer } from '../support/server.ts'
import { startUpstream } from '../support/upstream.ts'

test('the example withdraws the faulty version unseen, and releases the good one', { timeout: 240_000 }, async () => {
  const { stdout } = await promisify(execFile)(process.execPath, [`${ROOT}examples/rollout/demo.js`], {
    env: { ...process.env, NO_COLOR: '1' },
  })
  expect(stdout).toContain('rolled-back at shadow orders.get_order@1.1.0')
  expect(stdout).toMatch(/\$\.total +\d+ +\d+ → \d+ for \{"order_id"/)
  expect(stdout).toMatch(/\$\.request_id +\d+ +noise/)
  expect(stdout).toContain('released orders.get_order@1.1.1')
  expect(stdout).toContain('can be rolled back orders.get_order@1.1.1')
  expect(stdout).toContain('by 1.1.0: 0\n')
})

test('a new major needs an admin, and the command steers a rollout', { timeout: 120_000 }, async () => {
  const deployment = async (version: string, key: string) => {
    const { mcp } = await startUpstream({ transport: 'http', tools: [{ name: 'get', inputSchema: takes(key) }] })
    return { mcp, version, namespace: 'orders' }
  }
  const server = await startServer({
    sources: { a: await deployment('1.0.0', 'id'), b: await deployment('2.0.0', 'key') },
    consumers: { app: { tools: { 'orders.*': '>=1' }, asserts: ['subject'] } },
    operators: { team: { role: 'publisher', namespaces: ['orders'], token: 'the-token-of-the-orders-team' } },
  })
  const team = server.apiAs('the-token-of-the-orders-team')
  await expect(team('POST /v1/rollouts', { target: 'orders.*@2.0.0' })).rejects.toThrow('a new major')

  expect(await server.cli('rollout', 'start', 'orders.*@2.0.0', '--steps', '50,5')).toMatchObject({
    code: 2,
    stderr: expect.stringContaining('Steps must rise'),
  })
  expect((await server.cli('rollout', 'start', 'orders.*@2.0.0', '--steps', 'canary,5')).stderr).toContain(
    'or a percentage',
  )
  expect(
    (await server.cli('rollout', 'start', 'orders.*@2.0.0', '--steps', '5%,50', '--auto', '--json')).json.percent,
  ).toBe(5)
  await expect(team('POST /v1/rollouts/{id}/promote', { id: 'orders.*', full: true })).rejects.toThrow('a new major')
  expect((await team('POST /v1/rollouts/{id}/abort', { id: 'orders.get' })).state).toBe('rolled-back')
  expect(await server.cli('rollout', 'status', 'orders.*', '--watch', '--json')).toMatchObject({
    code: 1,
    json: { state: 'rolled-back' },
  })
  expect((await server.cli('audit', '--limit', '1')).stdout).toMatch(
    /rollout-\d+ rolled-back orders\.\*@2\.0\.0 \(5%\)/,
  )
})

test('an example of two long answers shows where they differ', () => {
  const arm = { calls: 1, errors: 0, invalidOutputs: 0 }
  const answer = (sum: number) => `The sum of 1 and 0.2753979527019381 is, as near as can be told, ${sum}.`
  const example = { arguments: { a: 1 }, baseline: answer(1.27), candidate: answer(0.72) }
  const text = replayText({
    tools: [],
    verdict: 'fail',
    recorded: 1,
    figures: { baseline: arm, candidate: arm, compared: 1, different: 1, dropped: 0 },
    gates: [],
    differences: [{ tool: 'demo.sum', path: '$', count: 1, noise: false, example }],
    notes: [],
  })
  expect(text).toContain('… be told, 1.27." → … be told, 0.72." for {"a":1}')
})
