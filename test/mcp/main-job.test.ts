import { execFileSync } from 'node:child_process'
import { once } from 'node:events'
import { existsSync } from 'node:fs'
import { connect } from 'node:net'
import { join } from 'node:path'
import { expect, test } from 'vitest'
import { takes } from '../support/crib.ts'
import { ROOT } from '../support/needs.ts'
import { isRunning } from '../support/processes.ts'
import { scratchFolder } from '../support/scratch.ts'
import { startServer } from '../support/server.ts'
import { startUpstream } from '../support/upstream.ts'
import { connectHttp, MODERN, textOf, tokenOf } from './support.ts'

const official = (name) => `${ROOT}node_modules/@modelcontextprotocol/server-${name}/dist/index.js`

function descendantsOf(pid: number): number[] {
  const rows = execFileSync('ps', ['-A', '-o', 'pid=,ppid=,stat=']).toString().trim().split('\n')
  const living = rows.map((row) => row.trim().split(/\s+/)).filter(([, , state]) => !state.startsWith('Z'))
  const below = (parent) =>
    living.filter((row) => Number(row[1]) === parent).flatMap(([id]) => [Number(id), ...below(Number(id))])
  return below(pid)
}

test.for([MODERN, '1.x'])('%s: search, load and call the official servers', async (revision) => {
  const files = scratchFolder({ 'note.txt': 'The parcel left on Monday.' })
  const memory = {
    command: process.execPath,
    args: [official('memory')],
    env: { MEMORY_FILE_PATH: join(files, 'memory.jsonl') },
  }
  const config = {
    sources: {
      files: { mcp: { command: process.execPath, args: [official('filesystem'), files] } },
      memory: { mcp: memory },
    },
    consumers: {
      reader: { token: tokenOf('reader'), expose: 'search', tools: { 'files.*': '*' }, deny: ['files.write_file'] },
      keeper: { token: tokenOf('keeper'), tools: { 'memory.*': '*' } },
    },
  }
  const server = await startServer(config)
  const reader = await connectHttp(server.url, revision, 'reader')
  const keeper = await connectHttp(server.url, revision, 'keeper')
  const search = async (query) =>
    (await reader.callTool({ name: 'search_tools', arguments: { query } })).structuredContent.tools

  const { tools } = await reader.listTools()
  expect(tools.map(({ name }) => name)).toEqual([
    'search_tools',
    'describe_tool',
    'call_tool',
    'call_read_tool',
    'read_result',
  ])
  const hit = (await search('read a text file')).find(({ id }) => id === 'files.read_text_file')
  const args = { path: join(files, 'note.txt') }
  const byHandle = await reader.callTool({ name: 'call_tool', arguments: { handle: hit.handle, arguments: args } })
  expect(textOf(byHandle)).toBe('The parcel left on Monday.')
  expect(byHandle._meta['dev.toolcrib/call']).toMatchObject({ tool: hit.id, version: hit.version })
  const byId = await reader.callTool({ name: 'call_tool', arguments: { handle: hit.id, arguments: args } })
  expect(textOf(byId)).toMatch(/^unknown_tool: "files.read_text_file" is no handle/)
  expect(textOf(await reader.callTool({ name: hit.name, arguments: args }))).toBe('The parcel left on Monday.')

  const entities = [{ name: 'Parcel', entityType: 'thing', observations: [] }]
  await keeper.callTool({ name: 'memory__create_entities', arguments: { entities } })
  expect(textOf(await keeper.callTool({ name: 'memory__read_graph' }))).toContain('Parcel')

  expect((await keeper.listTools()).tools.filter(({ name }) => !name.startsWith('memory__'))).toEqual([])
  expect((await search('knowledge graph entities')).filter(({ id }) => id.startsWith('memory.'))).toEqual([])
  await expect(keeper.callTool({ name: hit.name, arguments: args })).rejects.toThrow('no such tool')
  await expect(reader.callTool({ name: 'memory__read_graph' })).rejects.toThrow('search_tools')
  const write = { name: 'files__write_file', arguments: { path: join(files, 'new.txt'), content: 'x' } }
  await expect(reader.callTool(write)).rejects.toThrow('no such tool')
  expect(existsSync(write.arguments.path)).toBe(false)

  const children = descendantsOf(server.child.pid)
  expect(children.length).toBeGreaterThanOrEqual(2)
  expect(await server.stop()).toBe(0)
  await expect.poll(() => children.filter(isRunning)).toEqual([])
})

test.for([MODERN, '1.x'])(
  '%s: a tool that changed after it was loaded runs nothing, and a new one runs',
  async (revision) => {
    const refund = (key) => ({ name: 'refund', description: 'Refunds an order.', inputSchema: takes(key) })
    const upstream = await startUpstream({ tools: [refund('order')] })
    const { url } = await startServer({
      sources: { shop: { mcp: upstream.mcp } },
      consumers: { app: { token: tokenOf('app'), expose: 'search', tools: { 'shop.*': '*' } } },
    })
    const client = await connectHttp(url, revision, 'app')
    const call = (name, args) => client.callTool({ name, arguments: args })
    const load = async () => (await call('describe_tool', { id: 'shop.refund' })).structuredContent
    const { handle, name } = await load()

    upstream.update({ tools: [refund('invoice'), { name: 'added' }] })
    await expect.poll(async () => (await load()).version).toBe('2.0.0')
    expect(textOf(await call('call_tool', { handle, arguments: { order: '1' } }))).toMatch(/^stale_definition/)
    expect(textOf(await call(name, { order: '1' }))).toMatch(/^stale_definition/)
    expect(upstream.received('tools/call')).toEqual([])
    expect(textOf(await call('shop__added', {}))).toContain('"tool":"added"')
  },
)

test("a list loses a source's tools while it is down", async () => {
  const upstream = await startUpstream({ transport: 'http' })
  const { url } = await startServer({
    sources: { shop: { mcp: upstream.mcp } },
    consumers: { app: { token: tokenOf('app'), tools: { 'shop.*': '*' } } },
  })
  const client = await connectHttp(url, '1.x', 'app')
  const names = async () => (await client.listTools()).tools.map(({ name }) => name)
  expect(await names()).toEqual(['shop__echo'])
  await upstream.stop()
  await expect.poll(names).toEqual([])
  await expect.poll(client.methodsHeard).toContain('notifications/tools/list_changed')
  await upstream.start()
  await expect.poll(names).toEqual(['shop__echo'])
})

test('shutdown closes a connection that never sent a request, and answers the call under way', async () => {
  const upstream = await startUpstream({ tools: [{ name: 'slow', does: { delayMs: 3000 } }] })
  const { url, stop } = await startServer({
    sources: { shop: { mcp: upstream.mcp } },
    consumers: { app: { token: tokenOf('app'), tools: { 'shop.*': '*' } } },
  })
  const spare = connect(Number(new URL(url).port), '127.0.0.1').resume()
  const client = await connectHttp(url, '1.x', 'app')
  const call = client.callTool({ name: 'shop__slow' })
  await expect.poll(() => upstream.received('tools/call')).toHaveLength(1)
  const stopped = stop()
  expect(await Promise.race([once(spare, 'close').then(() => 'closed'), call])).toBe('closed')
  expect(textOf(await call)).toContain('"tool":"slow"')
  expect(await stopped).toBe(0)
})
