import { describe, expect, test } from 'vitest'
import { lookAlikesOf } from '../../src/access/look-alikes.ts'
import { openRegistry } from '../gitops/support.ts'
import { load, openCrib, takes } from '../support/crib.ts'
import { startUpstream } from '../support/upstream.ts'

const toolOf = (name: string, inputSchema: object = takes(), description = name) => ({ name, description, inputSchema })
const nested = (key: string, inner: object) => ({ type: 'object', properties: { [key]: inner } })

/** A library on an upstream that changes in place. */
async function openOrders(tools: any[], options: object = {}) {
  const upstream = await startUpstream({ transport: 'http', tools })
  const crib = await openCrib({ sources: { orders: { mcp: upstream.mcp } }, ...options })
  return {
    crib,
    list: async (...next: any[]) => {
      upstream.update({ tools: next })
      await crib.api('POST /v1/sources/{name}/sync', { name: 'orders' })
    },
    served: async (caller: object = {}) => {
      const turn = await crib.task({ subject: 'ann', ...caller }).turn({ format: 'mcp', preload: ['orders.*'] })
      return turn.loaded.map(({ id, version }) => `${id.slice('orders.'.length)}@${version}`)
    },
  }
}

describe('a stopped tool', () => {
  test('that is blocked stays so through new versions, and a pattern stops new tools', async () => {
    const { crib, list, served } = await openOrders([toolOf('send'), toolOf('get')])
    const send = await load(crib.task(), 'orders.send')
    await crib.api('POST /v1/block', { pattern: 'orders.send*' })
    await list(toolOf('send', takes(), 'Reworded.'), toolOf('get'), toolOf('send_all'))
    expect(await served()).toEqual(['get@1.0.0'])
    expect((await crib.task().search('send')).tools).toEqual([])
    expect(await send({})).toMatchObject({ code: 'blocked' })
    const { reason, steps } = await crib.api('POST /v1/explain', { tool: 'orders.send' })
    expect([reason, steps.at(-1)?.message]).toEqual(['blocked', expect.stringContaining('has blocked orders.send*')])
    await expect(crib.api('POST /v1/unblock', { pattern: 'orders.send' })).rejects.toThrow("unblock 'orders.send*'")

    await crib.api('POST /v1/unblock', { pattern: 'orders.send*' })
    expect(await served()).toEqual(['send@1.0.1', 'get@1.0.0', 'send_all@1.0.0'])
    expect((await send({})).code).toBeUndefined()
  })

  test("is blocked by its namespace's publisher, and a misspelt block is refused", async () => {
    const { operator } = await openRegistry()
    const block = (pattern: string, namespace = 'orders') =>
      operator('publisher', [namespace])('POST /v1/block', { pattern })
    await expect(block('orders.*', 'billing')).rejects.toThrow('namespace orders')
    await expect(block('*')).rejects.toThrow('role admin')
    for (const pattern of ['orders.sned', 'orders.sned*'])
      await expect(block(pattern)).rejects.toMatchObject({ code: 'unknown_tool' })
    await expect(block('orders.send@1.0.0')).rejects.toThrow('every version')
    expect([(await block('orders.*')).changed, (await block('orders.*')).changed]).toEqual([true, false])
    expect((await operator('viewer')('GET /v1/blocks')).items).toMatchObject([
      { pattern: 'orders.*', actor: 'publisher' },
    ])
  })

  test('that is retired stays so until a person releases a version', async () => {
    const { crib, list, served } = await openOrders([toolOf('send')])
    const send = await load(crib.task(), 'orders.send')
    await crib.api('POST /v1/retire', { target: 'orders.send@1.0.0', force: true })
    for (const description of ['Second.', 'Third.']) await list(toolOf('send', takes(), description))
    expect([await served(), (await send({})).code]).toEqual([[], 'retired'])
    await expect(crib.task().call('orders.send', {})).rejects.toMatchObject({ code: 'retired' })
    await crib.api('POST /v1/release', { target: 'orders.send@1.0.2' })
    await list(toolOf('send', takes(), 'Fourth.'))
    expect(await served()).toEqual(['send@1.0.3'])
  })
})

describe('a bridge to a renamed tool', () => {
  /** The source renames `send` to `post`. */
  async function openRenamed() {
    const bridges = [
      { tool: 'orders.send', from: '^1', to: 'orders.post@^1' },
      { tool: 'orders.post', from: '^1', to: 'orders.mail@^1' },
    ]
    const tools = { 'orders.*': '^1' }
    const consumers = { app: { tools }, wary: { tools, deny: ['orders.post'] } }
    const orders = await openOrders([toolOf('send')], { bridges, consumers })
    await orders.list(toolOf('post'))
    /** How a call ends, on which Explain must agree. */
    const ending = async (consumer: string) => {
      const call = orders.crib.task({ consumer }).call('orders.send', {})
      const code = await call.then(() => undefined).catch((error) => error.code)
      const explained = await orders.crib.api('POST /v1/explain', { tool: 'orders.send', consumer })
      expect(explained.code).toBe(code)
      return `${code ?? 'ok'} ${explained.versions[0]?.outcome}`
    }
    return { ...orders, ending }
  }

  test('gets round no block and no deny, even after another renaming', async () => {
    const { crib, list, ending } = await openRenamed()
    for (const name of ['post', 'mail']) {
      await list(toolOf(name))
      expect([await ending('app'), await ending('wary')]).toEqual(['ok chosen', 'unavailable bridged-to-denied'])
      await crib.api('POST /v1/block', { pattern: 'orders.post' })
      expect(await ending('app')).toBe('blocked bridged-to-blocked')
      await crib.api('POST /v1/unblock', { pattern: 'orders.post' })
    }
  })

  test('does not bring that tool back once it is retired', async () => {
    const { crib, list, ending } = await openRenamed()
    await crib.api('POST /v1/retire', { target: 'orders.post@1.0.0', force: true })
    await list(toolOf('post', takes(), 'Reworded.'))
    expect(await ending('app')).toMatch(/^unavailable/)
    await crib.api('POST /v1/release', { target: 'orders.post@1.0.1' })
    expect(await ending('app')).toBe('ok chosen')
  })
})

describe('a tool that arrives later', () => {
  const policies = [{ tools: ['orders.*'], bind: { customer_id: 'caller.subject' } }]
  const first = [toolOf('get', takes('customer_id')), toolOf('products'), toolOf('find', takes('customerId'))]

  test('under a bind pattern needs the key, or a word that it needs none', async () => {
    const { crib, list, served } = await openOrders(first, { policies })
    const later = [toolOf('cancel', takes('customer_id')), toolOf('stock'), toolOf('export', takes('account'))]
    await list(...first, ...later)
    expect(await served()).toEqual(['get@1.0.0', 'products@1.0.0', 'cancel@1.0.0'])
    expect(JSON.stringify(await crib.api('GET /v1/status', {}))).toContain(
      'orders.find@1.0.0 (customerId), orders.stock@1.0.0',
    )

    const put = (name: string, bind: object) =>
      crib.api('PUT /v1/policies/{name}', { name, spec: { tools: [`orders.${name}`], bind: { ...bind } } })
    await put('stock', {})
    await put('find', { customerId: 'caller.subject' })
    expect(await served()).toEqual(['get@1.0.0', 'products@1.0.0', 'find@1.0.0', 'cancel@1.0.0', 'stock@1.0.0'])

    await list(toolOf('stock', takes('customerId?')))
    expect(await served()).toEqual(['stock@1.0.0'])
    expect((await (await load(crib.task({ subject: 'ann' }), 'orders.stock'))({ customerId: 'bob' })).code).toBe(
      'stale_definition',
    )
  })

  test('is not granted by a pattern that is pinned', async () => {
    const consumers = {
      pinned: { tools: { 'orders.*': '=1.0.0' } },
      named: { tools: { 'orders.*': '=1.0.0', 'orders.wipe': '=1.0.0' } },
      ranged: { tools: { 'orders.*': '^1' } },
    }
    const { list, served } = await openOrders([toolOf('get')], { consumers })
    await list(toolOf('get'), toolOf('wipe'))
    const counts = await Promise.all(
      Object.keys(consumers).map(async (consumer) => (await served({ consumer })).length),
    )
    expect(counts).toEqual([1, 2, 2])
  })
})

test.each<[object, string[]]>([
  [takes('customer_id', 'order_id', 'target_customer_id', 'customer'), []],
  [
    takes('CustomerID', 'customer-ids', 'customer', 'for_customer_id', 'customer_note'),
    ['CustomerID', 'customer-ids', 'customer', 'for_customer_id'],
  ],
  [nested('filter', { anyOf: [takes('customer_id'), { type: 'null' }] }), ['filter.customer_id']],
  [nested('lines', { type: 'array', items: takes('customerId') }), ['lines.customerId']],
  [nested('customer', takes('id', 'name')), ['customer.id']],
  [{ type: 'object', properties: { and: { $ref: '#' }, customer_id: {} } }, ['and.customer_id']],
])('the look-alikes of customer_id in %j are %j', (schema, expected) => {
  expect(lookAlikesOf({ ...schema }, 'customer_id').filter((path) => !path.startsWith('and.and'))).toEqual(expected)
})
