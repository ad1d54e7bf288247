import { join } from 'node:path'
import { expect, onTestFinished, test, vi } from 'vitest'
import { silentLogger } from '../../src/base/logger.ts'
import { loadConfigObject } from '../../src/config/load.ts'
import { openCore } from '../../src/open-core.ts'
import { Ledger } from '../../src/store/ledger.ts'
import { answerOf, load, openCrib, takes } from '../support/crib.ts'
import { reply, startService } from '../support/http-service.ts'
import { scratchFolder } from '../support/scratch.ts'
import { startUpstream } from '../support/upstream.ts'

const id = 'orders.get'
const get = (inputSchema, more = {}) => ({ name: 'get', inputSchema, ...more })
const consumers = { one: { tools: { 'orders.*': '^1' } }, any: { tools: { 'orders.*': '*' } } }

async function synced(tools, settings = {}, options = {}) {
  const upstream = await startUpstream({ tools })
  const crib = await openCrib({ sources: { orders: { mcp: upstream.mcp, ...settings } }, consumers, ...options })
  const change = (...next) => {
    upstream.update({ tools: next })
    return crib.api('POST /v1/sources/{name}/sync', { name: 'orders' })
  }
  return { upstream, crib, change }
}

async function standings(crib, tool = id) {
  const { versions } = await crib.api('GET /v1/tools/{id}', { id: tool })
  return versions.map(({ version, standing, name }) => `${version} ${standing} ${name}`)
}

test('changed, broken, changed back, and on in the old line', async () => {
  const { crib, change, upstream } = await synced([get(takes('id'))])
  const call = await load(crib.task({ consumer: 'one', tools: { '*': '1.0.0' } }), id)

  await change(get(takes('id', 'note?')))
  expect(crib.resolve(`${id}@1.0.0`)).toMatchObject({ version: '1.0.0', servedBy: '1.1.0' })
  expect(await call({ id: '7' })).toMatchObject({ version: '1.0.0' })

  await change(get(takes('key')))
  expect(await standings(crib)).toEqual([
    '2.0.0 released orders__get__v2',
    '1.1.0 drifted orders__get',
    '1.0.0 drifted orders__get',
  ])
  expect((await call({ id: '7' })).code).toBe('unavailable')
  expect((await crib.task({ consumer: 'one' }).search('get')).gap).toContain('orders.get (drifted)')
  expect((await crib.api('POST /v1/calls', { name: 'orders__get', arguments: { id: '7' } })).code).toBe(
    'stale_definition',
  )
  expect(upstream.received('tools/call')).toHaveLength(1)

  await change(get(takes('id', 'note?')))
  expect(await standings(crib)).toEqual([
    '2.0.0 drifted orders__get__v2',
    '1.1.0 released orders__get',
    '1.0.0 released orders__get',
  ])

  await change(get(takes('id', 'note?', 'more?')))
  expect(crib.resolve(id, { consumer: 'any' })).toMatchObject({ version: '1.2.0', name: 'orders__get' })
})

test.for([
  ['a break', takes('id', 'note?'), takes('id')],
  ['an addition', takes('id'), takes('id', 'note?')],
])('after %s is taken back, a new description is a patch under the same name', async ([, first, second]) => {
  const { crib, change } = await synced([get(first)])
  await change(get(second))
  await change(get(first))
  await change(get(first, { description: 'Reworded.' }))
  for (const consumer of ['one', 'any']) {
    expect(crib.resolve(id, { consumer })).toMatchObject({ version: '1.0.1', name: 'orders__get' })
  }
})

test('a source that rewords a tool does not jump over the held version of another', async () => {
  const [a, b] = await Promise.all(
    [takes('id'), takes('id', 'note?')].map((each) => startUpstream({ tools: [get(each)] })),
  )
  const sources = { a: { mcp: a.mcp, namespace: 'orders' }, b: { mcp: b.mcp, namespace: 'orders' } }
  const crib = await openCrib({ sources, consumers })
  a.update({ tools: [get(takes('id'), { description: 'Reworded.' })] })
  await crib.api('POST /v1/sources/{name}/sync', { name: 'a' })
  expect(await standings(crib)).toEqual([
    '1.1.0 held orders__get',
    '1.0.1 released orders__get',
    '1.0.0 released orders__get',
  ])
})

test('a description that is taken back is no longer shown', async () => {
  const { crib, change } = await synced([get(takes(), { description: 'Good.' })])
  await change(get(takes(), { description: 'Bad.' }))
  await change(get(takes(), { description: 'Good.' }))
  expect(crib.resolve(id).definition.description).toBe('Good.')
})

test('removed and added again keeps the version and its marks, and a rollback holds what comes after', async () => {
  const { crib, change } = await synced([get(takes('id'))])
  await change(get(takes('id', 'note?')))
  const { notes } = await crib.api('POST /v1/rollback', { target: `${id}@1.1.0` })
  expect(notes).toEqual([expect.stringContaining('definition only')])
  await change()
  expect(await standings(crib)).toEqual(['1.1.0 rolled-back orders__get', '1.0.0 absent orders__get'])
  await change(get(takes('id', 'note?')))
  await change(get(takes('id', 'note?', 'more?')))
  expect(await standings(crib)).toEqual([
    '1.2.0 held orders__get',
    '1.1.0 rolled-back orders__get',
    '1.0.0 released orders__get',
  ])
})

test('with release: manual a new tool is held, and a search names it in its gap', async () => {
  const { crib } = await synced([get(takes())], { release: 'manual' })
  expect(await crib.task().search('get')).toEqual({ tools: [], gap: expect.stringContaining('orders.get (held)') })
})

test('content that cannot take the stated version is a conflict, and old arguments do not reach it', async () => {
  const { crib, change } = await synced([get(takes('id'))], { version: '1.4.2' })
  expect((await change(get(takes('id'), { description: 'Reworded.' }))).problems).toMatchObject([
    { name: 'get', kind: 'conflict' },
  ])
  expect(await standings(crib)).toEqual(['1.4.2 released orders__get'])
  await change(get(takes('key')))
  expect(await standings(crib)).toEqual(['1.4.2 drifted orders__get'])
})

test('two sources of a namespace run side by side, and the second waits for a release', async () => {
  const [a, b] = await Promise.all(
    ['a', 'b'].map((text) =>
      startUpstream({ tools: [get(takes(), { does: { result: { content: [{ type: 'text', text }] } } })] }),
    ),
  )
  const sources = {
    a: { mcp: a.mcp, namespace: 'orders', version: '1.4.2' },
    b: { mcp: b.mcp, namespace: 'orders', version: '1.5.0' },
  }
  const crib = await openCrib({ sources, consumers })
  const answerer = async () => answerOf((await crib.api('POST /v1/calls', { tool: id })).result).text
  expect(await answerer()).toBe('a')
  const { moves } = await crib.api('POST /v1/release', { target: 'orders.*@1.5.0' })
  expect(moves.map(({ consumer, from, to }) => [consumer, from, to])).toEqual([
    ['one', '1.4.2', '1.5.0'],
    ['any', '1.4.2', '1.5.0'],
  ])
  expect(await answerer()).toBe('b')
})

test('a malformed tool is set aside alone', async () => {
  const tools = [
    get(takes()),
    null,
    { name: 'list', inputSchema: { type: 'array' } },
    { name: 'a@b' },
    { name: 'hint', annotations: { readOnlyHint: 'yes' } },
    { name: 'nulls', description: null },
    get(takes('twice')),
  ]
  const { crib } = await synced(tools)
  expect((await crib.api('GET /v1/tools', {})).items.map((tool) => tool.id)).toEqual([
    id,
    'orders.hint',
    'orders.nulls',
  ])
  expect((await crib.api('GET /v1/status', {})).sources[0].problems.map(({ name }) => name)).toEqual([
    '#2',
    'list',
    'a@b',
    'get',
  ])
})

test('effect is the word of the operator, and overrides make no version', async () => {
  const tools = [get(takes(), { annotations: { readOnlyHint: true } })]
  const effects = []
  for (const settings of [
    {},
    { trustHints: true },
    { trustHints: true, overrides: { '*': { effect: 'write' }, get: { effect: 'destructive' } } },
  ]) {
    const { effect, version } = (await synced(tools, settings)).crib.resolve(id)
    effects.push(`${effect} ${version}`)
  }
  expect(effects).toEqual(['write 1.0.0', 'read 1.0.0', 'destructive 1.0.0'])
})

test('a lazy source that changed while it was stopped is read again before the first call runs', async () => {
  const store = join(scratchFolder(), 'crib.db')
  const { crib, upstream } = await synced([get(takes('id'))], { start: 'lazy' }, { store })
  await crib.close()
  upstream.update({ tools: [get(takes('key'))] })

  const again = await openCrib({ store, sources: { orders: { mcp: upstream.mcp, start: 'lazy' } } })
  const call = await load(again.task(), id)
  expect(upstream.starts()).toHaveLength(1)
  expect((await call({ id: '7' })).code).toBe('stale_definition')
  expect(upstream.received('tools/call')).toEqual([])
})

test('a source that lacks a variable or will not start is reported, and the others serve', async () => {
  const [good, crashing] = await Promise.all([startUpstream(), startUpstream({ crash: 'no licence file' })])
  const crib = await openCrib({
    sources: {
      good: { mcp: good.mcp },
      crashing: { mcp: crashing.mcp },
      unset: { mcp: { ...good.mcp, env: { KEY: '${TOOLCRIB_NO_SUCH_VARIABLE}' } } },
    },
  })
  expect((await crib.api('GET /v1/status', {})).sources).toMatchObject([
    { name: 'good', state: 'up', tools: 1 },
    { name: 'crashing', state: 'down', detail: expect.stringContaining('no licence file') },
    { name: 'unset', state: 'down', detail: expect.stringContaining('TOOLCRIB_NO_SUCH_VARIABLE is not set') },
  ])
})

test('what a failing source says is shown without the secrets that it was given', async () => {
  vi.stubEnv('SHOP_KEY', 'from-a-variable')
  onTestFinished(() => void vi.unstubAllEnvs())
  const warn = vi.fn()
  const script = 'console.error("refused", process.argv[1], process.env.API_TOKEN, process.env.MODE); process.exit(1)'
  const env = { API_TOKEN: 'written-in-code', MODE: 'production' }
  const crib = await openCrib({
    sources: { shop: { mcp: { command: process.execPath, args: ['-e', script, '${SHOP_KEY}'], env } } },
    logger: { debug() {}, info() {}, warn, error: warn },
  })
  const shown = expect.stringContaining('refused ${SHOP_KEY} [API_TOKEN] production')
  expect((await crib.api('GET /v1/status', {})).sources[0].detail).toEqual(shown)
  expect(warn.mock.calls[0][0].error).toEqual(shown)
})

test('nor is the part of a secret that is left where a long text is cut', async () => {
  const key = 'k3y'.repeat(200)
  const { url } = await startService(({ headers }, response) => reply(response, 401, {}, `Bad ${headers['x-key']}`))
  const script = 'console.error(process.env.API_KEY, "no ".repeat(600)); process.exit(1)'
  const crib = await openCrib({
    sources: {
      local: { mcp: { command: process.execPath, args: ['-e', script], env: { API_KEY: key } } },
      remote: { mcp: { url, headers: { 'X-Key': key } } },
    },
  })
  const details = (await crib.api('GET /v1/status', {})).sources.map(({ detail }) => detail)
  expect(details).toEqual([expect.stringContaining('no no'), expect.stringContaining('HTTP 401: Bad')])
  expect(details.join()).not.toContain('k3y')
})

test('a password or client secret that is written in code is not shown either', async () => {
  const { url } = await startService((_, response) => {
    const refusal = { error: 'invalid_client', error_description: 'not the-client-secret, nor pass@word' }
    reply(response, 400, {}, JSON.stringify(refusal))
  })
  const clientCredentials = { tokenUrl: url, clientId: 'gateway', clientSecret: 'the-client-secret' }
  const mcp = { url: url.replace('//', '//ann:pass%40word@') }
  const crib = await openCrib({ sources: { shop: { mcp, auth: { clientCredentials } } } })
  expect((await crib.api('GET /v1/status', {})).sources[0].detail).toContain('not [clientSecret], nor [password]')
})

test('the node that synced a source has the Catalog that any other reads from the store', async () => {
  const file = join(scratchFolder(), 'crib.db')
  const upstream = await startUpstream({ tools: [get(takes('id'), { title: null })] })
  const config = await loadConfigObject({ sources: { orders: { mcp: upstream.mcp } } }, '.')
  const core = await openCore({ config, store: file, logger: silentLogger })
  onTestFinished(() => core.close())
  await core.sync.ready()
  upstream.update({ tools: [get(takes('id', 'note?'))] })
  await core.sync.get('orders')!.sync()
  const other = await Ledger.open(core.store, { logger: silentLogger })
  await other.close()
  expect(core.catalog.tools.get(id)?.versions).toHaveLength(2)
  expect(core.catalog).toEqual(other.catalog)
})

test('a command that never answers holds a call and a sync no longer than its timeout allows', async () => {
  const store = join(scratchFolder(), 'crib.db')
  const { crib, upstream } = await synced([get(takes())], {}, { store })
  await crib.close()
  upstream.update({ ignores: ['server/discover', 'ping', 'initialize'] })

  const again = await openCrib({ store, sources: { orders: { mcp: upstream.mcp, start: 'lazy', timeout: '20s' } } })
  const call = await load(again.task(), id)
  vi.useFakeTimers({ toFake: ['setTimeout', 'clearTimeout'], shouldAdvanceTime: true })
  onTestFinished(() => void vi.useRealTimers())
  const waiting = call({})
  expect((await call({}, { signal: AbortSignal.timeout(10) })).code).toBe('cancelled')
  await expect.poll(() => upstream.starts()).toHaveLength(2)
  await vi.advanceTimersByTimeAsync(20_000)
  expect((await waiting).text).toMatch(/^unavailable: .*Nothing was run/)
  expect((await again.api('GET /v1/status', {})).sources[0].detail).toMatch(/not answered within 20 s/)
})
