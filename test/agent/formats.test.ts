import { describe, expect, test } from 'vitest'
import { DOT } from '../support/images.ts'
import { chatCall, namesIn, object, openShop, retire, string } from './shop.ts'

const order = { order_id: 'A-1' }
const name = 'orders__get_order'
const picture = { type: 'image', mimeType: 'image/png', data: DOT }

describe('replies', () => {
  const invalid = expect.stringMatching(/^invalid_arguments: /)
  const echo = '{"order_id":"A-1"}'
  const caption = 'A map.\n[The tool returned content that cannot be shown here: audio, audio/wav]'

  test.for([
    {
      format: 'openai-responses',
      noise: [{ type: 'reasoning' }, { type: 'tool_search_call', execution: 'server' }],
      call: (id, name, args) => ({
        type: 'function_call',
        id: 'item',
        call_id: id,
        name,
        arguments: JSON.stringify(args),
      }),
      replies: [
        { type: 'function_call_output', call_id: 'a', output: echo },
        { type: 'function_call_output', call_id: 'b', output: invalid },
        {
          type: 'function_call_output',
          call_id: 'c',
          output: [
            { type: 'input_text', text: caption },
            { type: 'input_image', image_url: `data:image/png;base64,${DOT}` },
          ],
        },
      ],
    },
    {
      format: 'anthropic',
      noise: [
        { type: 'text', text: 'One moment.' },
        { type: 'server_tool_use', id: 's', name: 'web_search', input: {} },
      ],
      call: (id, name, input) => ({ type: 'tool_use', id, name, input }),
      replies: [
        { type: 'tool_result', tool_use_id: 'a', content: echo },
        { type: 'tool_result', tool_use_id: 'b', content: invalid, is_error: true },
        {
          type: 'tool_result',
          tool_use_id: 'c',
          content: [
            { type: 'text', text: caption },
            { type: 'image', source: { type: 'base64', media_type: 'image/png', data: DOT } },
          ],
        },
      ],
    },
    {
      format: 'gemini',
      noise: [{ text: 'One moment.' }],
      call: (id, name, args) => (id === 'a' ? { functionCall: { id, name, args } } : { name, args }),
      replies: [
        { functionResponse: { id: 'a', name, response: { output: echo } } },
        { functionResponse: { name, response: { error: invalid } } },
        {
          functionResponse: {
            name: 't__map',
            response: { output: caption },
            parts: [{ inlineData: { mimeType: 'image/png', data: DOT } }],
          },
        },
      ],
    },
    {
      format: 'mcp',
      noise: [],
      call: (id, name, args) => ({ id, name, arguments: args }),
      replies: [
        expect.objectContaining({
          structuredContent: order,
          _meta: { 'dev.toolcrib/call': { id: 'a', tool: 'orders.get_order', version: '1.0.0' } },
        }),
        expect.objectContaining({ isError: true }),
        expect.objectContaining({ content: expect.arrayContaining([picture]) }),
      ],
    },
  ])('$format: a result, an error and media', async ({ format, noise, call, replies }) => {
    const { crib, add } = await openShop()
    const content = [{ type: 'text', text: 'A map.' }, picture, { type: 'audio', mimeType: 'audio/wav', data: 'BBBB' }]
    await add('t.map', '', object(), { run: () => ({ content }) })
    const turn = await crib.task().turn({ format, preload: ['orders.get_order', 't.map'] })
    expect(await turn.run([...noise, call('a', name, order), call('b', name, {}), call('c', 't__map', {})])).toEqual(
      replies,
    )
  })
})

test.for([
  [[{ type: 'text', text: 'No such order.' }], 'tool_error: No such order.'],
  [[], 'tool_error: The tool gave no reason.'],
])("a tool's own error result has its code, also where the API has no flag: %j", async ([content, text]) => {
  const { crib, add } = await openShop()
  await add('t.fail', '', object(), { run: () => ({ content, isError: true }) })
  const reply = async (format, call) => (await (await crib.task().turn({ format, preload: ['t.*'] })).run([call]))[0]
  expect((await reply('openai-chat', chatCall('a', 't__fail'))).content).toBe(text)
  expect((await reply('openai-responses', { type: 'function_call', name: 't__fail' })).output).toBe(text)
  expect(await reply('anthropic', { type: 'tool_use', name: 't__fail' })).toMatchObject({
    content: text,
    is_error: true,
  })
})

test.for([
  ['an error with an image', { content: [picture], isError: true }, /^tool_error: \[The tool .* image, image\/png\]$/],
  ['a large image', { content: [{ ...picture, data: 'A'.repeat(5 * 2 ** 20 + 4) }] }, /^\[.* too large to show\.\]$/],
  ['text that was cut inside an emoji', '😀😀'.slice(0, 3), /^😀\uFFFD$/u],
])('%s becomes text that Anthropic takes', async ([, result, text]) => {
  const { crib, add } = await openShop()
  await add('t.odd', '', object(), { run: () => result })
  const turn = await crib.task().turn({ format: 'anthropic', preload: ['t.odd'] })
  expect((await turn.run([{ type: 'tool_use', id: 'a', name: 't__odd' }]))[0].content).toMatch(text)
})

const use = { type: 'tool_use', id: 'a', name, input: order }
const item = { type: 'function_call', call_id: 'a', name, arguments: JSON.stringify(order) }

test.for([
  ['anthropic', { content: [use], stop_reason: 'tool_use' }, 'A-1'],
  ['anthropic', { content: [use], stop_reason: 'max_tokens' }, 'ended early'],
  ['anthropic', { content: [use], stop_reason: 'refusal' }, 'ended early'],
  ['anthropic', [{ ...use, toolset_name: 'browser' }], '[]'],
  ['openai-responses', [{ ...item, status: 'completed', namespace: name }], 'A-1'],
  ['openai-responses', [{ ...item, status: 'incomplete' }], 'ended early'],
  ['openai-responses', [{ ...item, namespace: 'crm' }], 'unknown_tool'],
  ['gemini', [{ name, args: order, willContinue: true }], 'ended early'],
])('%s: only a finished call to a tool of ours runs: %j', async ([format, calls, reply]) => {
  const { crib, ran } = await openShop()
  const turn = await crib.task().turn({ format, preload: ['orders.get_order'] })
  expect(JSON.stringify(await turn.run(calls))).toContain(reply)
  expect(ran).toHaveLength(reply === 'A-1' ? 1 : 0)
})

test('a very long call id is answered whole and recorded in part', async () => {
  const { crib, add } = await openShop()
  await add('t.id', '', object(), { run: (_, { callId }) => callId })
  const id = 'c'.repeat(3000)
  const turn = await crib.task().turn({ format: 'openai-chat', preload: ['t.id'] })
  expect(await turn.run([chatCall(id, 't__id')])).toMatchObject([{ tool_call_id: id, content: id.slice(0, 200) }])
})

test("the search tool's description stays within 1,024 characters", async () => {
  const { crib } = await openShop()
  await crib.register(
    Array.from({ length: 90 }, (_, n) => ({ id: `department-${n}.t`, inputSchema: object(), run() {} })),
  )
  const { description } = (await crib.task().turn({ format: 'mcp' })).tools[0]
  expect(description).toMatch(/There are tools for: department-0, .* and more\.$/)
  expect(description.length).toBeLessThanOrEqual(1024)
})

test('names fit every provider, whatever the id', async () => {
  const { crib, add } = await openShop()
  for (const id of ['9.a b/c', '9.a.b', '9.天气', `9.${'x'.repeat(128)}`]) await add(id, '')
  const names = namesIn(await crib.task().turn({ format: 'openai-chat', preload: ['9.*'] }))
  expect(new Set(names).size).toBe(5)
  for (const each of names) expect(each).toMatch(/^[A-Za-z_][\w-]{0,63}$/)
})

describe('strict mode', () => {
  test('OpenAI: nulls are taken out again, and the original schema judges the call', async () => {
    const { crib, add, ran } = await openShop()
    await add(
      't.tag',
      '',
      object({ tags: { type: 'array', items: string, uniqueItems: true }, note: string }, ['tags']),
    )
    await add('t.free', '', object({ data: { type: 'object' } }))
    const turn = await crib.task().turn({ format: 'openai-responses', strict: true, preload: ['t.tag', 't.free'] })
    expect(turn.tools.map(({ strict }) => strict)).toEqual([true, true, false])
    const call = (id, name, args) => ({ type: 'function_call', call_id: id, name, arguments: JSON.stringify(args) })
    const replies = await turn.run([
      call('a', 't__tag', { tags: ['x'], note: null }),
      call('b', 't__tag', { tags: ['x', 'x'], note: null }),
      call('c', 'search_tools', { query: 'rain', category: null, limit: null }),
    ])
    expect(ran).toEqual([['t.tag', { tags: ['x'] }]])
    expect(replies[1].output).toMatch(/^invalid_arguments: /)
    expect(replies[2].output).toContain('weather__forecast')
  })

  test("Anthropic: tools past the request's limits are sent without it", async () => {
    const { crib } = await openShop()
    await crib.register(
      Array.from({ length: 25 }, (_, n) => ({ id: `many.t${n}`, inputSchema: object({ a: string }), run: () => n })),
    )
    const turn = await crib.task().turn({ format: 'anthropic', strict: true, preload: ['many.*'] })
    expect(turn.tools.map(({ strict }) => strict === true)).toEqual([...Array(20).fill(true), ...Array(6).fill(false)])
  })
})

describe('native search', () => {
  test('OpenAI: definitions travel in the search output, until one changes', async () => {
    const { crib, add } = await openShop()
    const task = crib.task()
    const options = { format: 'openai-responses', search: 'native' }
    const first = await task.turn(options)
    const search = (call_id, query) => ({
      type: 'tool_search_call',
      execution: 'client',
      call_id,
      arguments: { query },
    })
    expect(await first.run([search('a', 'parcel'), search('b', '')])).toMatchObject([
      {
        type: 'tool_search_output',
        call_id: 'a',
        tools: [{ name: 'orders__get_shipment', parameters: object({ order_id: string }) }],
      },
      { type: 'tool_search_output', call_id: 'b', tools: [] },
    ])
    const second = await task.turn(options)
    expect(second.tools).toEqual(first.tools)
    const [reply] = await second.run([
      { type: 'function_call', call_id: 'c', name: 'orders__get_shipment', arguments: '{"order_id":"1"}' },
    ])
    expect(reply.output).toBe('{"order_id":"1"}')

    await add('orders.get_shipment', 'Tracks a parcel, in other words.')
    expect(namesIn(await task.turn(options))).toEqual(['tool_search', 'read_result', 'orders__get_shipment'])
  })

  test('Anthropic: each reference stays defined, even once its tool is gone', async () => {
    const { crib } = await openShop()
    const task = crib.task()
    const options = { format: 'anthropic', search: 'native' }
    const replies = await (
      await task.turn(options)
    ).run([{ type: 'tool_use', id: 'a', name: 'search_tools', input: { query: 'parcel' } }])
    expect(replies[0].content).toEqual([{ type: 'tool_reference', tool_name: 'orders__get_shipment' }])
    const history = [{ role: 'user', content: replies }]
    const deferred = { name: 'orders__get_shipment', defer_loading: true }
    const lastTools = () =>
      Promise.all(
        [task.turn(options), crib.task().turn({ ...options, history })].map(async (turn) => (await turn).tools[2]),
      )
    expect(await lastTools()).toMatchObject(Array(2).fill({ ...deferred, description: 'Tracks a parcel.' }))

    await retire(crib, 'orders.get_shipment@1.0.0')
    expect(await lastTools()).toMatchObject(
      Array(2).fill({ ...deferred, description: expect.stringContaining('No longer') }),
    )
  })
})
