import { expect, test } from 'vitest'
import { tokenOf } from '../mcp/support.ts'
import { onBothDatabases, usePostgres } from '../store/support.ts'
import { ABOVE_100, desk, startDesk } from './support.ts'

const key = (text) => ({ 'idempotency-key': text })

onBothDatabases(usePostgres(), (place) => {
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
  const { connect } = await import('../../src/client/index.ts')
  const twice = async (address, init) => (await (await fetch(address, init)).text(), fetch(address, init))
  const task = connect({ url, token: tokenOf('desk'), fetch: twice }).task()
  expect([await task.call('billing.refund', { amount: 1 }), await task.call('billing.refund', { amount: 1 })]).toEqual([
    'refund 1',
    'refund 2',
  ])
  expect(paid).toHaveLength(2)
})
