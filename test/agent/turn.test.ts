import { getEventListeners } from 'node:events'
import { countTokens } from 'gpt-tokenizer/encoding/o200k_base'
import { describe, expect, test } from 'vitest'
import * as z from 'zod'
import { connect } from '../../src/client/index.ts'
import { chatCall, namesIn, object, openShop, retire, string } from './shop.ts'

const format = 'openai-chat'
const order = { order_id: 'A-1' }
const codesOf = (replies) => replies.map(({ content }) => /^(\w+): /.exec(content)?.[1] ?? 'ok')

describe('loading', () => {
  test('a model that starts with only the search tool finds, loads and calls', async () => {
    const { crib, ran } = await openShop()
    const task = crib.task()
    const first = await task.turn({ format })
    expect(namesIn(first)).toEqual(['search_tools'])
    expect(first.tools[0].function.description).toContain('orders, weather')

    const replies = await first.run([
      chatCall('a', 'search_tools', { query: 'parcel' }),
      chatCall('b', 'orders__get_shipment', order),
    ])
    expect(JSON.parse(replies[0].content).tools).toEqual([{ id: 'orders.get_shipment', name: 'orders__get_shipment' }])
    expect(codesOf(replies)).toEqual(['ok', 'not_loaded'])
    expect(ran).toEqual([])

    const second = await task.turn({ format })
    expect(await second.run([chatCall('c', 'orders__get_shipment', order)])).toEqual([
      { role: 'tool', tool_call_id: 'c', content: '{"order_id":"A-1"}' },
    ])
  })

  test('each turn begins with the tools of the one before, byte for byte', async () => {
    const { crib } = await openShop({
      consumers: { a: { tools: { '*': 'latest-stable' }, preload: ['orders.get_order'] } },
    })
    const task = crib.task({ consumer: 'a' })
    let before = ''
    let turn
    for (const query of ['rain', 'parcel', 'rain', 'cancel a purchase']) {
      turn = await task.turn({ format, query })
      const text = JSON.stringify(turn.tools).slice(0, -1)
      expect(text.slice(0, before.length)).toBe(before)
      before = text
    }
    expect(namesIn(turn)).toEqual([
      'search_tools',
      'orders__get_order',
      'weather__forecast',
      'orders__get_shipment',
      'orders__cancel_order',
    ])
  })

  test("the host's search loads what it finds, unless it only looks", async () => {
    const task = (await openShop()).crib.task()
    expect((await task.search('parcel')).tools).toMatchObject([
      { id: 'orders.get_shipment', inputSchema: { type: 'object' } },
    ])
    await task.search('rain', { load: false })
    expect(namesIn(await task.turn({ format, search: false }))).toEqual(['orders__get_shipment'])
  })

  test('a stage narrows a turn, and what it hides cannot be called', async () => {
    const stages = { triage: ['orders.get_*'], act: ['orders.*'] }
    const { crib } = await openShop({ consumers: { a: { tools: { '*': 'latest-stable' }, stages } } })
    const task = crib.task({ consumer: 'a', stage: 'triage' })
    expect((await task.turn({ format, stage: 'act', preload: ['*'] })).loaded).toHaveLength(3)
    const turn = await task.turn({ format })
    expect(turn.omitted).toEqual([{ id: 'orders.cancel_order', reason: 'unavailable' }])
    expect(codesOf(await turn.run([chatCall('a', 'orders__cancel_order', order)]))).toEqual(['unknown_tool'])
    await expect(task.turn({ format, stage: 'other' })).rejects.toMatchObject({ code: 'forbidden' })
  })

  test('a token budget holds, and the tool that was wanted least recently leaves', async () => {
    const task = (await openShop()).crib.task()
    await task.turn({ format, query: 'rain' })
    const two = await task.turn({ format, query: 'parcel' })
    const maxTokens = countTokens(JSON.stringify(two.tools)) + 15
    await two.run([chatCall('a', 'weather__forecast', { city: 'Oslo' })])
    const turn = await task.turn({ format, query: 'cancel a purchase', maxTokens })
    expect(namesIn(turn)).toEqual(['search_tools', 'weather__forecast', 'orders__cancel_order'])
    expect(turn.omitted).toEqual([{ id: 'orders.get_shipment', reason: 'max-tokens' }])
    expect(countTokens(JSON.stringify(turn.tools))).toBeLessThanOrEqual(maxTokens)
    await expect(task.turn({ format, maxTokens: 5 })).rejects.toThrow('search_tools alone takes')
  })

  test("what the model asked for beats the host's query, and a search promises only what fits", async () => {
    const task = (await openShop()).crib.task()
    const options = { format, query: 'rain', maxTools: 2 }
    const calls = [
      chatCall('a', 'search_tools', { query: 'parcel' }),
      chatCall('b', 'search_tools', { query: 'cancel a purchase' }),
    ]
    const [, second] = await (await task.turn(options)).run(calls)
    expect(JSON.parse(second.content)).toEqual({
      tools: [],
      gap: expect.stringContaining('no room to load orders.cancel_order'),
    })
    expect(namesIn(await task.turn(options))).toEqual(['search_tools', 'orders__get_shipment'])
  })

  test("a turn never exceeds the provider's count", async () => {
    const { crib } = await openShop()
    await crib.register(
      Array.from({ length: 140 }, (_, n) => ({ id: `many.t${n}`, inputSchema: object(), run: () => n })),
    )
    const turn = await crib.task().turn({ format, preload: ['many.*', 'no.such'], maxTools: 500 })
    expect(turn.tools).toHaveLength(128)
    expect(turn.omitted.map(({ reason }) => reason)).toEqual(['unavailable', ...Array(13).fill('max-tools')])
  })
})

describe('change', () => {
  test('a call runs against what its turn showed, and a stale definition is reloaded in its place', async () => {
    const { crib, add, ran } = await openShop()
    const task = crib.task()
    const old = await task.turn({ format, preload: ['orders.get_order', 'weather.forecast'] })
    await add('orders.get_order', 'Looks up an order total.', object({ number: string }))
    const call = chatCall('a', 'orders__get_order', order)
    expect(codesOf(await old.run([call]))).toEqual(['ok'])

    await retire(crib, 'orders.get_order@1.0.0')
    const next = await task.turn({ format })
    expect(namesIn(next)).toEqual(['search_tools', 'orders__get_order__v2', 'weather__forecast'])
    expect(codesOf(await old.run([call]))).toEqual(['stale_definition'])
    expect(codesOf(await next.run([chatCall('b', 'orders__get_order__v2', { number: '1' })]))).toEqual(['ok'])
    expect(ran).toHaveLength(2)
  })

  test('a tool that was taken away cannot be called and leaves the next turn', async () => {
    const { crib, ran } = await openShop()
    const task = crib.task()
    const turn = await task.turn({ format, query: 'parcel' })
    await retire(crib, 'orders.get_shipment@1.0.0')
    expect(codesOf(await turn.run([chatCall('a', 'orders__get_shipment', order)]))).toEqual(['retired'])
    expect(namesIn(await task.turn({ format }))).toEqual(['search_tools'])
    expect(ran).toEqual([])
  })
})

describe('state', () => {
  test('another crib resumes a task, and its pending calls keep the handles that were shown', async () => {
    const task = (await openShop()).crib.task()
    await task.turn({ format, query: 'rain' })
    const turn = await task.turn({ format, query: 'parcel' })
    await task.search('cancel a purchase')
    const state = JSON.parse(JSON.stringify(task.save()))

    const { crib, add } = await openShop()
    expect((await crib.task({ state }).turn({ format })).tools.slice(0, 3)).toEqual(turn.tools)
    await add('weather.forecast', 'Rain.', object({ place: string }))
    await retire(crib, 'weather.forecast@1.0.0')
    const calls = [
      chatCall('a', 'orders__get_shipment', order),
      chatCall('b', 'weather__forecast', { city: 'Oslo' }),
      chatCall('c', 'orders__cancel_order', order),
    ]
    expect(codesOf(await crib.task({ state }).run(calls, { format }))).toEqual(['ok', 'stale_definition', 'not_loaded'])
  })

  test('a state grants nothing, and a damaged one is refused', async () => {
    const { crib } = await openShop({ consumers: { a: { tools: { 'weather.*': '^1' } } } })
    const host = crib.task()
    await host.turn({ format, query: 'cancel a purchase' })
    const task = crib.task({ consumer: 'a', state: host.save() })
    expect(codesOf(await task.run([chatCall('a', 'orders__cancel_order', order)], { format }))).toEqual([
      'unknown_tool',
    ])
    expect(namesIn(await task.turn({ format }))).toEqual(['search_tools'])
    expect(() => crib.task({ state: JSON.stringify(host.save()) })).toThrow('not one that task.save() gave')
  })

  test.for([
    ['openai-chat', [{ role: 'assistant', tool_calls: [chatCall('a', 'weather__forecast')] }]],
    ['openai-responses', [{ type: 'function_call', name: 'weather__forecast', arguments: '{}' }]],
    ['a client search', [{ type: 'tool_search_output', tools: [{ name: 'weather__forecast' }] }]],
    [
      'anthropic',
      [{ content: [{ type: 'tool_use', name: 'weather__forecast', input: { name: 'orders__get_order', args: 1 } }] }],
    ],
    ['gemini', [{ parts: [{ functionCall: { name: 'weather__forecast' } }, { functionCall: { name: 'gone' } }] }]],
    ['a search reply', [{ role: 'tool', content: '{"tools":[{"id":"weather.forecast","name":"weather__forecast"}]}' }]],
  ])('a new task loads the tools named in the history: %s', async ([, history]) => {
    const task = (await openShop()).crib.task()
    const chatter = { role: 'user', name: 'orders__get_order', content: 'orders__cancel_order' }
    expect(namesIn(await task.turn({ format, history: [chatter, history].flat() }))).toEqual([
      'search_tools',
      'weather__forecast',
    ])
  })
})

describe('running', () => {
  test('parallel calls overlap and come back in order', async () => {
    const { crib, add } = await openShop()
    let release
    const released = new Promise((resolve) => (release = resolve))
    await add('t.waits', '', object(), { run: () => released })
    await add('t.releases', '', object(), { run: () => (release('first'), 'second') })
    const turn = await crib.task().turn({ format, preload: ['t.*'] })
    const replies = await turn.run([chatCall('a', 't__waits'), chatCall('b', 't__releases')])
    expect(replies.map(({ tool_call_id, content }) => [tool_call_id, content])).toEqual([
      ['a', 'first'],
      ['b', 'second'],
    ])
  })

  test('a signal stops running calls, and nothing starts once it is aborted', async () => {
    const { crib, add, ran } = await openShop()
    let seen
    await add('t.hangs', '', object(), { run: (_, { signal }) => new Promise(() => (seen = signal)) })
    const turn = await crib.task().turn({ format, preload: ['t.hangs', 'orders.get_order'] })
    const controller = new AbortController()
    const running = turn.run([chatCall('a', 't__hangs')], controller)
    await expect.poll(() => seen).toBeDefined()
    controller.abort()
    expect(codesOf(await running)).toEqual(['cancelled'])
    expect(seen.aborted).toBe(true)
    const late = [chatCall('b', 'orders__get_order', order), chatCall('c', 'search_tools', { query: 'rain' })]
    expect(codesOf(await turn.run(late, controller))).toEqual(['cancelled', 'cancelled'])
    expect(ran).toEqual([])
    expect(getEventListeners(controller.signal, 'abort')).toEqual([])
  })

  test('each bad call gets a result to act on, and leaves the others alone', async () => {
    const { crib, add, ran } = await openShop()
    await add('t.throws', '', object(), { run: () => Promise.reject(new Error('The printer is on fire.')) })
    const turn = await crib.task().turn({ format, preload: ['t.*', 'orders.get_order'] })
    const cases = [
      [chatCall('a', 'orders__get_order', order), '{"order_id":"A-1"}'],
      [chatCall('a', 'orders__get_order', order), 'invalid_arguments: An earlier call has the same id'],
      [chatCall('b', 'orders__get_order', '{"order_id": '), 'invalid_arguments: The arguments are not valid JSON'],
      [chatCall('c', 'orders__get_order', '[]'), 'invalid_arguments: The arguments must be a JSON object'],
      [chatCall('d', 'orders__get_order', ''), 'order_id'],
      [chatCall('e', 't__throws'), 'tool_error: The printer is on fire.'],
      [chatCall('f', 'search_tools', { query: ' ' }), 'Namespaces: orders, t, weather.'],
      [chatCall('g', 'search_tools', '{'), 'invalid_arguments: The arguments are not valid JSON'],
      [chatCall('h', 'search_tools', { query: 'parcel '.repeat(500_000) }), 'orders__get_shipment'],
      [chatCall('i', 'search_tools', { query: 'xylophone' }), 'No word of this request matched'],
      [chatCall('j', '__proto__'), 'unknown_tool: There is no such tool'],
    ]
    const replies = await turn.run(cases.map(([call]) => call))
    expect(replies).toEqual(
      cases.map(([{ id }, text]) => ({ role: 'tool', tool_call_id: id, content: expect.stringContaining(text) })),
    )
    expect(ran).toHaveLength(1)
  })

  test('calls without ids are not taken for duplicates, and large integers arrive whole', async () => {
    const { crib, add } = await openShop()
    await add('t.echo', '', object({ n: { type: 'integer', maximum: 2n ** 63n - 1n } }))
    const turn = await crib.task().turn({ format, preload: ['t.echo'] })
    const call = chatCall('', 't__echo', '{"n":9007199254740993}')
    expect((await turn.run([call, call])).map(({ content }) => content)).toEqual(
      Array(2).fill('{"n":9007199254740993}'),
    )
    expect(JSON.stringify(turn.tools)).toContain('"maximum":92233720368547')
  })

  test("the host's mistakes are named, and its odd queries are harmless", async () => {
    const task = (await openShop()).crib.task()
    await expect(task.turn({ format: 'openai' })).rejects.toThrow('format: This must be one of openai-chat')
    await expect(task.turn({ format, maxTokens: Number.NaN })).rejects.toThrow('maxTokens: This must be a')
    await expect(task.turn({ format, search: 'native' })).rejects.toThrow('no native tool search')
    await expect(task.turn({ format, stag: 'triage' })).rejects.toThrow('stag: Unknown key. Did you mean "stage"?')
    await expect(task.run([], { format, stag: 'triage' })).rejects.toThrow('stag: Unknown key.')
    await expect(task.turn({ format, preload: 'orders.*' })).rejects.toThrow('preload: This must be a list')
    await expect(task.turn({ format, query: [{ text: 'Hi' }] })).rejects.toThrow('query: This must be text')
    await expect(task.search()).rejects.toThrow('query: This is missing')
    const turn = await task.turn({ format, query: ' ' })
    expect(turn.loaded).toEqual([])
    expect(await turn.run(undefined)).toEqual([])
    await expect(turn.run({ tool_calls: [] })).rejects.toThrow('run() takes message.tool_calls')
    expect((await task.turn({ format, query: 'parcel '.repeat(500_000) })).loaded).toHaveLength(1)
  })
})

test('a request after a pasted document still loads its tool', async () => {
  const { crib } = await openShop()
  const query = `${'Lorem ipsum. '.repeat(1000)}Where is this parcel?`
  expect(namesIn(await crib.task().turn({ format: 'openai-chat', query }))).toContain('orders__get_shipment')
})

test('callers whose patterns differ in any part search their own tools, new ones included', async () => {
  const tools = { '*': '*' }
  const { crib, add } = await openShop({
    consumers: { all: { tools, stages: { triage: ['orders.get_*'] } }, careful: { tools, deny: ['*.cancel_*'] } },
  })
  const found = async (options) =>
    (await crib.task(options).search('order')).tools.map(({ id }) => id.replace('orders.', '')).sort()
  expect(await found({ consumer: 'all', tools: { 'orders.get_order': '*' } })).toEqual(['get_order'])
  expect(await found({ consumer: 'all', stage: 'triage' })).toEqual(['get_order', 'get_shipment'])
  expect(await found({ consumer: 'careful' })).toEqual(['get_order', 'get_shipment'])
  expect(await found({ consumer: 'all' })).toEqual(['cancel_order', 'get_order', 'get_shipment'])

  await add('shop.place_order', '')
  expect(await found({ consumer: 'careful' })).toEqual(['get_order', 'get_shipment', 'shop.place_order'])
  expect(await found({ consumer: 'all', stage: 'triage' })).toEqual(['get_order', 'get_shipment'])
})

test("a search and the namespaces follow each change to what a caller's pool and constraint admit", async () => {
  const tools = { '*': '^1' }
  const consumers = { lts: { tools, pool: 'lts' }, stable: { tools }, next: { tools: { '*': '^2' } } }
  const { crib, add } = await openShop({ consumers })
  const seen = async (consumer, narrowed) => {
    const turn = await crib
      .task({ ...(consumer && { consumer }), tools: narrowed })
      .turn({ format: 'mcp', query: 'sunshine' })
    const namespaces = /tools for: (.*)\./.exec(turn.tools[0].description)?.[1]
    return [namespaces, ...turn.loaded.map(({ version }) => version)]
  }
  expect(await seen('lts')).toEqual([undefined])
  expect(await seen('next')).toEqual([undefined])
  expect(await seen('stable')).toEqual(['orders, weather', '1.0.0'])

  await crib.api('POST /v1/release', { target: 'weather.forecast@1.0.0', pool: 'lts' })
  await add('weather.forecast', 'Rain or sunshine.', object({ town: string }))
  expect(await seen('lts')).toEqual(['weather', '1.0.0'])
  expect(await seen('next')).toEqual(['weather', '2.0.0'])
  expect(await seen(undefined, { '*': '^1' })).toEqual(['orders, weather', '1.0.0'])
  expect(await seen(undefined, { '*': '^2' })).toEqual(['weather', '2.0.0'])

  await retire(crib, 'weather.forecast@1.0.0')
  expect(await seen('lts')).toEqual([undefined])
  expect(await seen('stable')).toEqual(['orders'])
  await crib.api('POST /v1/unretire', { target: 'weather.forecast@1.0.0' })
  expect(await seen('stable')).toEqual(['orders, weather', '1.0.0'])
})

describe("a newcomer's slips", () => {
  test.each([
    ['support', "Give the options as an object, such as { consumer: 'support' }."],
    [{ consumr: 'support' }, 'consumr: Unknown key. Did you mean "consumer"?'],
    [{ consumer: undefined }, 'consumer: Name a consumer'],
    [{ subject: { id: 7 } }, 'subject: This must be text, not an object.'],
    [{ tags: { tenant: undefined } }, 'tags.tenant: This is missing.'],
    [{ tools: ['orders.*'] }, 'tools: This must be an object, not a list.'],
    [{ state: '{}' }, 'pass it through JSON.parse'],
  ])('a task refuses %j', async (options, message) => {
    const { crib } = await openShop()
    expect(() => crib.task(options)).toThrow(message)
  })

  test.each([
    ['https://tools.example.com', 'such as { url, token }'],
    [{ url: undefined }, 'url: This is missing.'],
    [{ url: 'localhost:7400' }, 'url: Start it with http://'],
    [{ url: 'https://tools.example.com/v1' }, 'url: Leave out /v1.'],
    [{ url: 'https://tools.example.com', token: 'Bearer x' }, 'token: Leave out "Bearer".'],
    [{ url: 'https://tools.example.com', apiKey: 'x' }, 'apiKey: Unknown key.'],
  ])('connect refuses %j', (options, message) => {
    expect(() => connect(options)).toThrow(message)
  })

  test('a zod shape outside z.object is refused, and JSON Schema that zod wrote is not', async () => {
    const { add } = await openShop()
    await expect(add('a.b', '', { id: z.string() })).rejects.toThrow('Write z.object({ … })')
    await expect(add('a.b', '', object({ id: z.string() }))).rejects.toThrow('Write z.object({ … })')
    const written = z.toJSONSchema(z.string(), { target: 'openapi-3.0' })
    expect(await add('a.b', '', object({ id: written, name: z.toJSONSchema(z.string()) }))).toMatchObject({
      created: true,
    })
  })

  test('createCrib names the option for a bare path', async () => {
    await expect(openShop('toolcrib.yaml')).rejects.toThrow('createCrib({ configFile })')
  })

  test('a turn without options says what it needs', async () => {
    const { crib } = await openShop()
    await expect(crib.task().turn()).rejects.toThrow("such as { format: 'openai-chat' }")
    await expect(crib.task().run([])).rejects.toThrow("such as { format: 'openai-chat' }")
  })

  test("calls in another format than the turn's are refused, and none runs", async () => {
    const { crib, ran } = await openShop()
    const name = 'orders__get_order'
    const calls = {
      'openai-chat': chatCall('1', name, order),
      'openai-responses': { type: 'function_call', call_id: '1', name, arguments: JSON.stringify(order) },
      anthropic: { type: 'tool_use', id: '1', name, input: order },
      gemini: { name, args: order },
      mcp: { name, arguments: order },
    }
    for (const own of Object.keys(calls)) {
      const turn = await crib.task().turn({ format: own, preload: ['orders.get_order'] })
      for (const other of Object.keys(calls).filter((each) => each !== own))
        await expect(turn.run([calls[own], calls[other]])).rejects.toThrow(`a call in the ${other} format`)
    }
    expect(ran).toEqual([])
  })

  test('a model is told the name for an id, and is not sent to a search that it lacks', async () => {
    const { crib, ran } = await openShop()
    const turn = await crib.task().turn({ format, preload: ['orders.get_order'], search: false })
    const names = ['orders.get_order', 'orders__get_shipment', 'nothing']
    expect((await turn.run(names.map((name) => chatCall(name, name, order)))).map(({ content }) => content)).toEqual([
      'unknown_tool: "orders.get_order" is the tool\'s id. Call it by its name, orders__get_order.',
      'not_loaded: "orders__get_shipment" is not among your tools. Use those that you were given.',
      'unknown_tool: "nothing" is not among your tools. Use those that you were given.',
    ])
    expect(ran).toEqual([])
  })

  async function replyTo(args, inputSchema, run) {
    const { crib, add } = await openShop()
    await add('a.b', '', inputSchema, { run, effect: 'read' })
    const turn = await crib.task().turn({ format, preload: ['a.b'] })
    return (await turn.run([chatCall('1', 'a__b', args)]))[0].content
  }

  test.each([
    [new Map([['a', new Set([1n])]]), '{"a":[1]}'],
    [new Map([[1, 'one']]), '[[1,"one"]]'],
    [{ error: new RangeError('No.') }, '{"error":{"name":"RangeError","message":"No."}}'],
    [{ none: {}, at: new Date(0), left: undefined }, '{"none":{},"at":"1970-01-01T00:00:00.000Z"}'],
    [{ order: Promise.resolve(1) }, expect.stringMatching(/^invalid_output: .* an unread Promise/)],
    [new Response('text'), expect.stringMatching(/^invalid_output: .* an unread Response/)],
  ])('nothing that a function returns turns into {} (%#)', async (value, content) => {
    expect(await replyTo({}, object(), () => value)).toEqual(content)
  })

  test("a text that misses a format's pattern is told the format", async () => {
    const reply = await replyTo({ at: 'tomorrow' }, z.object({ at: z.iso.datetime() }), () => '')
    expect(reply).toContain('/at: must be in the format "date-time" and match the pattern')
  })
})
