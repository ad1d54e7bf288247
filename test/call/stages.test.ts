import { describe, expect, test, vi } from 'vitest'
import { load, openCrib, takes } from '../support/crib.ts'

const id = 'orders.get_order'
const tool = (run, inputSchema: object = takes('order?', 'customer?')) => ({
  id,
  description: 'Gets an order.',
  inputSchema,
  run,
})
const everything = { tools: { '*': '*' } }

async function recordsOf(crib) {
  return (await crib.api('GET /v1/calls', {})).items
}

describe('a call that waits for authorize', () => {
  test('runs with the arguments of a bind policy that came meanwhile, and the host is asked about those', async () => {
    const asked = []
    const crib = await openCrib({
      consumers: { app: { ...everything, limits: [{ rate: '1/m' }] } },
      async authorize({ args }) {
        asked.push(args)
        await crib.api('PUT /v1/policies/{name}', {
          name: 'own',
          spec: { tools: [id], bind: { customer: 'caller.subject' } },
        })
        return true
      },
    })
    await crib.register(tool((args) => args))
    const call = await load(crib.task({ consumer: 'app', subject: 'ann' }), id)
    expect((await call({ customer: 'bob' })).text).toBe('{"customer":"ann"}')
    expect(asked).toEqual([{ customer: 'bob' }, { customer: 'ann' }])
    expect(await recordsOf(crib)).toHaveLength(1)
  })

  test('times out as a time-out, runs nothing and costs nothing', async () => {
    const run = vi.fn()
    const crib = await openCrib({ limits: { timeout: '50ms' }, authorize: () => new Promise(() => {}) })
    await crib.register({ ...tool(run), cost: 2 })
    const answer = await (await load(crib.task(), id))({})
    expect(answer).toMatchObject({
      code: 'timeout',
      text: expect.stringMatching(/authorize.*0\.05 s.*Nothing was run/),
    })
    expect(run).not.toHaveBeenCalled()
    expect((await recordsOf(crib))[0].cost).toBeUndefined()
  })

  test('is not changed by a hook that edits what it is given', async () => {
    const crib = await openCrib({ authorize: ({ args }) => Boolean((args.order = 7)) })
    await crib.register(tool((args) => args))
    expect((await (await load(crib.task(), id))({ order: '1' })).text).toBe('{"order":"1"}')
  })
})

test.for([
  ['an image without a media type', { content: [{ type: 'image', data: 'AAAA' }] }, /block 0/],
  ['an image whose media type is null', { content: [{ type: 'image', data: 'AAAA', mimeType: null }] }, /block 0/],
  ['an isError that is text', { content: [], isError: 'false' }, /isError/],
  ['an isError that is a number', { content: [], isError: 0 }, /isError/],
  ['a result of its own past the limit', { content: [{ type: 'text', text: 'x'.repeat(2000) }] }, /resultBytes/],
  ['structured content past the limit', { content: [], structuredContent: { a: 'x'.repeat(2000) } }, /resultBytes/],
] as const)('%s is invalid_output, for the caller and in the record', async ([, result, cause]) => {
  const crib = await openCrib({ limits: { resultBytes: 1024 } })
  await crib.register(tool(() => result))
  expect(await (await load(crib.task(), id))({})).toMatchObject({
    code: 'invalid_output',
    text: expect.stringMatching(cause),
  })
  expect(await recordsOf(crib)).toMatchObject([{ code: 'invalid_output' }])
})

test("a function's signal survives a rest pattern", async () => {
  const crib = await openCrib()
  await crib.register(tool((_args, { caller, ...rest }) => rest.signal instanceof AbortSignal))
  expect((await (await load(crib.task(), id))({})).text).toBe('true')
})

test('no edit of what the library is given or gives changes what others see, or what is validated', async () => {
  const crib = await openCrib({ consumers: { a: { ...everything, tags: { tenant: 'a' } }, b: everything } })
  const inputSchema = { type: 'object', properties: { limit: { type: 'integer', maximum: 5 } } }
  await crib.register(tool((_args, { caller }) => void (caller.tags.tenant = 'b'), inputSchema))
  const forget = (value) => {
    if (typeof value !== 'object' || value === null) return
    delete value.maximum
    Object.values(value).forEach(forget)
  }
  const formats = ['mcp', 'openai-chat', 'openai-responses', 'anthropic', 'gemini'] as const
  const shownTo = (consumer) =>
    Promise.all([
      ...formats.map((format) => crib.task({ consumer }).turn({ format, preload: [id] })),
      crib.task({ consumer }).search('order'),
      Promise.resolve(crib.resolve(id, { consumer })),
    ])
  const before = JSON.stringify(await shownTo('b'))
  forget([inputSchema, await shownTo('a')])

  expect(before).toContain('"maximum":5')
  expect(JSON.stringify(await shownTo('b'))).toBe(before)
  const call = await load(crib.task({ consumer: 'a' }), id)
  expect((await call({ limit: 6 })).code).toBe('invalid_arguments')
  expect((await call({ limit: 5 })).code).toBeUndefined()
  expect(JSON.stringify(await crib.api('GET /v1/consumers/{name}', { name: 'a' }))).toContain('"tenant":"a"')
})
