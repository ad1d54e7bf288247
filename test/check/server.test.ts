import { readFileSync } from 'node:fs'
import { join } from 'node:path'
import { expect, test } from 'vitest'
import { startUpstream } from '../support/upstream.ts'
import { LABEL, repository, SCHEMAS, toolList } from './repository.ts'

const BASE = { 'tools.json': toolList({ get_order: SCHEMAS.first }), 'package.json': '{ "version": "1.2.0" }' }

test("one line checks an MCP server's snapshot, version and breaks", async () => {
  const upstream = await startUpstream({ tools: [{ name: 'get_order', inputSchema: SCHEMAS.first }] })
  const repo = repository(BASE)
  const { command = '', args = [] } = upstream.mcp
  const check = (...more: string[]) =>
    repo.check('--snapshot', 'tools.json', '--version-from', 'package.json', ...more, '--', command, ...args)
  const snapshot = () => readFileSync(join(repo.folder, 'tools.json'), 'utf8')

  expect(await check('--update')).toMatchObject({ code: 0, unchanged: 1 })
  expect(snapshot()).toBe(BASE['tools.json'])

  upstream.update({ tools: [{ name: 'get_order', inputSchema: SCHEMAS.broken }] })
  expect(await check()).toMatchObject({ rules: ['snapshot_out_of_date', 'bump_too_small', 'break_not_approved'] })
  expect(snapshot()).toBe(BASE['tools.json'])

  repo.write({ 'package.json': '{ "version": "2.0.0" }' })
  expect(await check('--update', ...LABEL)).toMatchObject({ code: 0 })
  expect(JSON.parse(snapshot()).tools[0].inputSchema).toEqual(SCHEMAS.broken)

  upstream.update({ crash: 'no database' })
  expect(await check('--update')).toMatchObject({ code: 2, error: { message: expect.stringContaining('no database') } })
  expect(JSON.parse(snapshot()).tools).toHaveLength(1)
})

test.for([
  ['pyproject.toml', '[tool.x]\nversion = "9.0.0"\n[project]\nversion = "%"', '1.2.0', '1.2.1', ['bump_too_small']],
  ['VERSION', '\uFEFFv%\r\n', '1.2.0', '1.3.0', []],
  ['chart.yaml', 'version: %', '0.2.0', '0.2.1', []],
  ['chart.yaml', 'version: %', '1.9.0', '1.10', ['invalid_version']],
  ['package.json', '{"version":"%"}', '1.2.0', '1.1.0', ['version_lowered']],
] as const)('a new parameter, with %s (%j) going from %s to %s', async ([file, template, from, to, rules]) => {
  const repo = repository(
    { ...BASE, [file]: template.replace('%', from) },
    { 'tools.json': toolList({ get_order: SCHEMAS.wider }), [file]: template.replace('%', to) },
  )
  expect(await repo.check('--version-from', file)).toMatchObject({ rules })
})

test("a snapshot's tools are found by their bare names, and under its namespace", async () => {
  const repo = repository(
    {
      'orders.json': BASE['tools.json'],
      'a.ts': 'call("get_order")\norders__get_order\n"orders.get_order@^1"\nbilling.get_orders',
    },
    { 'orders.json': toolList({}) },
  )
  const report = await repo.check(...LABEL, '--scan', '.', '--max-sites', '2')
  expect(report).toMatchObject({ rules: ['not_staged'], impacts: [{ sites: [{ line: 1 }, { line: 2 }, { line: 3 }] }] })
})

test('the change that adds the first snapshot needs no bump', async () => {
  const repo = repository({ 'package.json': BASE['package.json'] }, BASE)
  const { rules, warnings } = await repo.check('--snapshot', 'tools.json', '--version-from', 'package.json')
  expect([rules, warnings[0]]).toEqual([[], 'The base has no tools.json, so the bump was not checked.'])
})
