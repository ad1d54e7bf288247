import { writeFileSync } from 'node:fs'
import { join } from 'node:path'
import { expect, test } from 'vitest'
import { runCli } from '../support/cli.ts'
import { scratchFolder } from '../support/scratch.ts'
import { ADMIN_TOKEN, startServer } from '../support/server.ts'
import { startUpstream } from '../support/upstream.ts'
import { LABEL, manifest, SCHEMAS, toolList } from './repository.ts'

test('check and diff compare with a running registry', async () => {
  const { mcp } = await startUpstream({ transport: 'http', tools: [{ name: 'find', inputSchema: SCHEMAS.first }] })
  const cancel = manifest('1.0.0', SCHEMAS.first, { id: 'orders.cancel' })
  const server = await startServer(
    { sources: { orders: { http: { url: mcp.url } }, shop: { mcp } }, manifests: ['*.yml'] },
    { files: { 'a.yml': manifest('1.0.0', SCHEMAS.first, { deprecated: { sunset: '2040-01-31' } }), 'b.yml': cancel } },
  )
  const rulesFor = async (files: Record<string, string>, ...args: string[]) => {
    const options = { cwd: scratchFolder(files), env: { TOOLCRIB_TOKEN: ADMIN_TOKEN } }
    const { json } = await runCli(['check', '--against', server.url, '--json', ...args], options)
    return json.findings.map(({ rule, tool }: Record<string, string>) => `${rule} ${tool}`)
  }

  const same = { 'a.yaml': manifest('1.0.0'), 'b.yaml': cancel, 'shop.json': toolList({ find: SCHEMAS.first }) }
  expect(await rulesFor(same)).toEqual([])
  expect(
    await rulesFor({ 'a.yaml': manifest('1.0.0', SCHEMAS.wider), 'shop.json': toolList({ find: SCHEMAS.broken }) }),
  ).toEqual(['version_taken orders.get_order', 'break_not_approved orders.cancel', 'break_not_approved find'])

  // The registry keeps 1.0.0, and its manifest deprecated it there, so this break is staged.
  const staged = { ...same, 'a.yaml': manifest('2.0.0', SCHEMAS.broken), 'use.ts': 'orders__get_order' }
  expect(await rulesFor(staged, ...LABEL, '--scan', '.', '--max-sites', '0')).toEqual([])

  writeFileSync(join(server.folder, 'next.yaml'), staged['a.yaml'])
  const { code, json } = await server.cli('diff', 'orders.get_order@1.0.0', 'next.yaml', '--json')
  expect([code, json.tools]).toMatchObject([
    1,
    [{ from: '1.0.0', to: '2.0.0', changes: [{ class: 'required-added' }] }],
  ])
  expect(await server.cli('diff', 'orders.get_order@9.0.0', 'next.yaml')).toMatchObject({ code: 2 })
})

test('check --against warns of a released major and of a namespace that have no file', async () => {
  const http = { url: 'http://127.0.0.1:9' }
  const stock = manifest('1.0.0', SCHEMAS.first, {
    id: 'stock.count',
    http: { source: 'stock', method: 'GET', path: '/' },
  })
  const files = { 'a.yml': manifest('1.0.0'), 'b.yml': manifest('2.0.0', SCHEMAS.broken), 'c.yml': stock }
  const server = await startServer({ sources: { orders: { http }, stock: { http } }, manifests: ['*.yml'] }, { files })
  const warningsFor = async (kept: Record<string, string>, ...paths: string[]) => {
    const options = { cwd: scratchFolder(kept), env: { TOOLCRIB_TOKEN: ADMIN_TOKEN } }
    return (await runCli(['check', ...paths, '--against', server.url, '--json'], options)).json.warnings
  }

  expect(await warningsFor(files)).toEqual([])
  expect(await warningsFor({ 'b.yml': files['b.yml'] })).toEqual([
    expect.stringContaining('orders.get_order@1.0.0 is released, but no manifest here fits ^1.0.0'),
    expect.stringMatching(/^Not compared, .*: stock\.\*\.$/),
  ])
  expect(await warningsFor(files, 'c.yml')).toEqual([])
})
