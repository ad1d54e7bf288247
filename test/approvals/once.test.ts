import { expect, test } from 'vitest'
import { connect } from '../../src/client/index.ts'
import { tokenOf } from '../mcp/support.ts'
import { startDatabaseProxy } from '../store/database-proxy.ts'
import { onBothDatabases, sqliteFile, usePostgres } from '../store/support.ts'
import { ABOVE_100, desk, startDesk } from './support.ts'

const key = (text) => ({ 'idempotency-key': text })
const twice = async (address, init) => (await (await fetch(address, init)).text(), fetch(address, init))

const postgres = usePostgres()

onBothDatabases(postgres, (place) => {
  test('a write runs once for its key on any node, and a repeat gets the first result', async () => {
    const config = { consumers: desk({ limits: [{ rate: '30/h' }] }) }
    const one = await startDesk(config, { store: place.location })
    const two = await startDesk(config, { store: place.location, paid: one.paid })
    const racing = await Promise.all([one, two, one, two].map((node) => node.refund({ amount: 5 }, key('a'))))
    for (const { text } of racing) expect(text).toMatch(/^refund 1$|^duplicate: /)
    expect(await two.refund({ amount: 5 }, key('"a"'))).toMatchObject({ text: 'refund 1', replayed: true })
    expect((await two.refund({ amount: 6 }, key('a'))).text).toMatch(
      /^invalid_arguments: This idempotency key was used/,
    )
    expect(one.paid).toHaveLength(1)

    // A key is its caller's own, and a call that was refused has not used it.
    expect((await two.refund({ amount: 5 }, { ...key('a'), 'toolcrib-subject': 'ada' })).text).toBe('refund 2')
    expect((await one.refund({ amount: 'x' }, key('b'))).code).toBe('invalid_arguments')
    expect((await one.refund({ amount: 7 }, key('b'))).text).toBe('refund 3')
    await one.api('POST /v1/retire', { target: 'billing.refund@1.0.0', force: true })
    expect((await one.refund({ amount: 7 }, key('b'))).text).toBe('refund 3')
  })
})

test("a repeat of an approved call gets its result, and so does one of a turn's calls", async () => {
  const { refund, approve, apiAs, paid } = await startDesk({ policies: [ABOVE_100] })
  await approve((await refund({ amount: 500 }, key('a'))).approval)
  for (let time = 0; time < 2; time++) expect((await refund({ amount: 500 }, key('a'))).text).toBe('refund 1')

  const api = apiAs(tokenOf('desk'), key('turn'))
  const { state } = await api('POST /v1/turns', { format: 'mcp', preload: ['*'] })
  const calls = [1, 2].map(() => ({ name: 'billing__refund', arguments: { amount: 1 } }))
  for (let time = 0; time < 2; time++) await api('POST /v1/turns/run', { format: 'mcp', state, calls })
  expect(paid).toHaveLength(3)
})

test('the client sends a key by itself, so a request that is sent twice runs once', async () => {
  const { url, paid } = await startDesk({})
  const task = connect({ url, token: tokenOf('desk'), fetch: twice }).task()
  expect([await task.call('billing.refund', { amount: 1 }), await task.call('billing.refund', { amount: 1 })]).toEqual([
    'refund 1',
    'refund 2',
  ])
  expect(paid).toHaveLength(2)
})

test('a key that the client made up holds across nodes, and a key of yours may be any text', async () => {
  const store = sqliteFile()
  const one = await startDesk({}, { store })
  const two = await startDesk({}, { store, paid: one.paid })
  const onBoth = async (address, init) => (
    await (await fetch(address, init)).text(),
    fetch(address.replace(one.url, two.url), init)
  )
  const task = connect({ url: one.url, token: tokenOf('desk'), fetch: onBoth }).task()
  expect(await task.call('billing.refund', {})).toBe('refund 1')
  for (let time = 0; time < 2; time++)
    expect(await task.call('billing.refund', {}, { idempotencyKey: '注文 7' })).toBe('refund 2')

  // Every write of a client has a key, so those that it made up must not fill the store for a day.
  const rows = await one.core.store.db.selectFrom('idempotency_keys').select('expires').orderBy('expires').execute()
  expect(rows.map(({ expires }) => Math.ceil((expires - Date.now()) / 600_000))).toEqual([1, 144])
})

test('while the store fails, a key that the client made up costs no call, and a key of yours stays strict', async () => {
  const { url, core, paid } = await startDesk({})
  await core.store.db.schema.dropTable('idempotency_keys').execute()
  const task = connect({ url, token: tokenOf('desk'), fetch: twice }).task()
  expect(await task.call('billing.refund', {})).toBe('refund 1')
  const turn = await task.turn({ format: 'mcp', preload: ['*'] })
  expect(await turn.run([{ name: 'billing__refund', arguments: {} }])).toMatchObject([
    { content: [{ text: 'refund 2' }] },
  ])
  await expect(task.call('billing.refund', {}, { idempotencyKey: 'a' })).rejects.toMatchObject({ code: 'unavailable' })
  expect(paid).toHaveLength(2)
})

test("a store that hangs does not hold up a client's write", async (context) => {
  const proxy = await startDatabaseProxy(await (await postgres(context)).createDatabase())
  const { url } = await startDesk({}, { store: proxy.url })
  const task = connect({ url, token: tokenOf('desk'), fetch: twice }).task()
  proxy.hang()
  for (const text of ['refund 1', 'refund 2']) expect(await task.call('billing.refund', {})).toBe(text)
  proxy.faults.hangs = false
})
