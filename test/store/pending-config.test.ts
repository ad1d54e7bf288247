import { writeFileSync } from 'node:fs'
import { join } from 'node:path'
import { expect, onTestFinished, test } from 'vitest'
import { silentLogger as logger } from '../../src/base/logger.ts'
import { loadConfigFile } from '../../src/config/load.ts'
import { registerFunctions } from '../../src/operations/releases/local-functions.ts'
import { startServer } from '../../src/server/server.ts'
import { scratchFolder } from '../support/scratch.ts'
import { usePostgres } from './support.ts'

const postgres = usePostgres()

test('while the store is down, what an edit takes away holds at once, and what it grants waits', async (context) => {
  const cluster = await postgres(context)
  const file = join(scratchFolder(), 'toolcrib.yaml')
  const load = (config) => (writeFileSync(file, JSON.stringify(config)), loadConfigFile(file))
  const tools = { 'shop.*': '*' }
  const server = await startServer({
    config: await load({
      consumers: { desk: { token: 'desk', tools }, gone: { token: 'gone', tools }, app: { token: 'leaked', tools } },
      operators: { ada: { role: 'admin', token: 'ada' } },
    }),
    store: await cluster.createDatabase(),
    dataDir: scratchFolder(),
    host: '127.0.0.1',
    port: 0,
    adminToken: 'admin',
    logger,
  })
  onTestFinished(() => server.close())
  const inputSchema = { type: 'object', properties: { amount: { type: 'number' } } }
  const ids = ['shop.get', 'shop.drop', 'shop.refund', 'hr.get']
  await registerFunctions(
    server.core,
    ids.map((id) => ({ id, inputSchema, run: () => 'ran' })),
  )
  async function post(path, token, body) {
    const headers = {
      authorization: `Bearer ${token}`,
      'content-type': 'application/json',
      connection: 'close',
      accept: 'application/json, text/event-stream',
    }
    return (await fetch(server.url + path, { method: 'POST', headers, body: JSON.stringify(body) })).json()
  }
  const call = async (token, tool) =>
    (await post('/v1/calls', token, { tool, arguments: { amount: 500 } })).code ?? 'ran'
  const listed = async () =>
    (await post('/mcp', 'desk', { jsonrpc: '2.0', id: 1, method: 'tools/list' })).result.tools.map(({ name }) => name)
  const answers = () =>
    Promise.all([
      ...ids.map((id) => call('desk', id)),
      ...['gone', 'leaked', 'ada'].map((token) => call(token, 'shop.get')),
    ])
  expect(await answers()).toEqual(['ran', 'ran', 'ran', 'unknown_tool', 'ran', 'ran', 'ran'])
  expect(await listed()).toContain('shop__drop')

  const edited = await load({
    consumers: { desk: { token: 'desk', tools: { '*': '*' }, deny: ['shop.drop'] }, app: { token: 'new', tools } },
    operators: { ada: { role: 'viewer', token: 'ada' } },
    policies: [{ tools: ['shop.refund'], require: 'args.amount <= 100.0' }],
  })
  await cluster.stop()
  await expect(server.reload(edited)).rejects.toMatchObject({ code: 'store_unavailable' })
  const refused = ['invalid_token', 'invalid_token', 'forbidden']
  expect(await answers()).toEqual(['ran', 'unknown_tool', 'forbidden', 'unknown_tool', ...refused])
  expect(await listed()).toEqual(['shop__get', 'shop__refund'])

  await cluster.start()
  await expect.poll(() => server.reload(edited)).toBeUndefined()
  expect(await answers()).toEqual(['ran', 'unknown_tool', 'forbidden', 'ran', ...refused])
})
