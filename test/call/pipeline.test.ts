import { join } from 'node:path'
import { describe, expect, test, vi } from 'vitest'
import * as z from 'zod'
import { answerOf, load, openCrib, takes } from '../support/crib.ts'
import { scratchFolder } from '../support/scratch.ts'

const id = 'orders.get'
const at = (version: string, inputSchema, more = {}) => ({
  id,
  version,
  inputSchema,
  run: vi.fn(() => `ran ${version}`),
  ...more,
})

describe('the version check', () => {
  test("runs the router's choice where it accepts what the model saw", async () => {
    const crib = await openCrib()
    await crib.register(at('1.0.0', takes('id')))
    const call = await load(crib.task(), id)
    await crib.register(at('1.1.0', takes('id', 'note?')))
    expect(await call({ id: '7' })).toMatchObject({ text: 'ran 1.1.0', version: '1.1.0', tool: id })
  })

  test('else the seen version while the caller may have it, else nothing', async () => {
    const crib = await openCrib()
    const [first, second] = [at('1.0.0', takes('id')), at('2.0.0', takes('key'))]
    await crib.register(first)
    const call = await load(crib.task(), id)
    await crib.register(second)
    expect((await call({ id: '7' })).text).toBe('ran 1.0.0')

    await crib.api('POST /v1/unrelease', { target: `${id}@1.0.0` })
    const { code, text } = await call({ id: '7' })
    expect(code).toBe('stale_definition')
    expect(text).toMatch(/^stale_definition: .*orders__get__v2.*"handle":"orders.get@2.0.0#[\da-f]{12}".*"key"/s)
    expect([first.run.mock.calls.length, second.run.mock.calls.length]).toEqual([1, 0])
  })

  test('a key of another version runs nothing, however open the schema is', async () => {
    const crib = await openCrib()
    const nested = (...keys) => ({ type: 'object', properties: { options: takes(...keys) } })
    await crib.register([at('1.0.0', nested('a?')), at('1.1.0', nested('a?', 'dry_run?'), { release: false })])
    const call = await load(crib.task(), id)
    expect(await call({ options: { dry_run: 'yes' } })).toMatchObject({
      code: 'stale_definition',
      text: expect.stringContaining('options.dry_run'),
    })
    expect((await call({ options: { anything: 'else' } })).text).toBe('ran 1.0.0')
  })

  test('a retired tool says so, and names its replacement', async () => {
    const crib = await openCrib()
    await crib.register([at('1.0.0', takes()), at('1.0.0', takes(), { id: 'orders.find' })])
    const call = await load(crib.task(), id)
    await crib.api('POST /v1/deprecate', { target: `${id}@1.0.0`, replacement: 'orders.find', sunset: '2099-06-30' })
    expect(crib.resolve(id).definition.description).toBe('Deprecated, and ends on 2099-06-30. Use orders.find instead.')
    await crib.api('POST /v1/retire', { target: `${id}@1.0.0` })
    expect((await call({})).text).toBe('retired: orders.get is retired. Use orders.find instead.')
  })

  test('a handle with another digest names no version', async () => {
    const crib = await openCrib()
    await crib.register(at('1.0.0', takes()))
    const codeFor = async (handle) => (await crib.api('POST /v1/calls', { handle })).code
    expect(await codeFor(crib.resolve(id).handle)).toBeUndefined()
    expect(await codeFor(`${id}@1.0.0#000000000000`)).toBe('stale_definition')
    expect(await codeFor(`${id}@1.0.0#`)).toBe('unknown_tool')
  })
})

test('a hidden tool answers exactly like one that does not exist, and leaves no trace in search', async () => {
  const answers = []
  for (const exists of [true, false]) {
    const crib = await openCrib({ consumers: { agent: { tools: { 'orders.*': '*' }, deny: ['orders.cancel'] } } })
    await crib.register(at('1.0.0', takes()))
    if (exists) await crib.register(at('1.0.0', takes(), { id: 'orders.cancel', description: 'Cancels a purchase.' }))
    const task = crib.task({ consumer: 'agent' })
    const { id: _, ...answer } = await (await load(task))({}, { name: 'orders__cancel' })
    answers.push([answer, await task.search('cancel a purchase')])
  }
  expect(answers[0]).toEqual(answers[1])
  expect(answers[0]).toMatchObject([
    { code: 'unknown_tool', text: expect.stringMatching(/no such tool.*Search for it/) },
    { tools: [], gap: expect.stringContaining('No word of this request matched') },
  ])
})

describe('arguments and results', () => {
  test.each([
    [{}, /id/],
    [{ id: 7 }, /id.*string/],
    [[], /object/],
    [{ id: '7', deep: Array.from({ length: 200 }).reduce((inner) => [inner], []) }, /limits\.nesting/],
  ])('bad arguments never reach the tool (%#)', async (args, message) => {
    const crib = await openCrib()
    const tool = at('1.0.0', takes('id'))
    await crib.register(tool)
    const { result, code } = await crib.api('POST /v1/calls', { tool: id, arguments: args })
    expect([code, tool.run.mock.calls]).toEqual(['invalid_arguments', []])
    expect(answerOf(result).text).toMatch(message)
  })

  test('JSON Schema fills in no default; a zod function gets the parsed output', async () => {
    const crib = await openCrib()
    await crib.register([
      {
        id: 'a.plain',
        inputSchema: { type: 'object', properties: { n: { type: 'integer', default: 5 } } },
        run: (args) => args,
      },
      {
        id: 'a.zod',
        inputSchema: z.object({
          n: z.int().default(5),
          even: z
            .int()
            .refine((n) => n % 2 === 0, 'Must be even')
            .optional(),
        }),
        run: ({ n }) => n + 1,
      },
    ])
    const call = await load(crib.task(), 'a.*')
    expect((await call({})).text).toBe('{}')
    expect((await call({ n: 9007199254740993n })).text).toBe('{"n":9007199254740993}')
    expect((await call({}, { name: 'a__zod' })).text).toBe('6')
    expect((await call({ even: 3 }, { name: 'a__zod' })).text).toMatch(/^invalid_arguments: even: Must be even/)
  })

  test.each([
    ['read', false],
    ['write', true],
  ] as const)('invalid_output and timeout on a %s warn of an effect: %s', async (effect, warns) => {
    const crib = await openCrib({ limits: { timeout: '20ms' } })
    let signal
    await crib.register([
      { id: 'a.wrong', effect, inputSchema: takes(), outputSchema: takes('id'), run: () => ({ id: 7 }) },
      {
        id: 'a.hangs',
        effect,
        inputSchema: takes(),
        run: (_, context) => new Promise(() => (signal = context.signal)),
      },
    ])
    const call = await load(crib.task(), 'a.*')
    const answers = [await call({}), await call({}, { name: 'a__hangs' })]
    expect(answers.map(({ code, text }) => [code, text.includes('may have taken effect')])).toEqual([
      ['invalid_output', warns],
      ['timeout', warns],
    ])
    expect(signal.aborted).toBe(true)
  })

  test.each([
    [() => ({ content: [{ type: 'text', text: 'No.' }], isError: true }), 'tool_error'],
    [() => Promise.reject(new Error('No.')), 'tool_error'],
    [() => undefined, 'invalid_output'],
    [() => ({ id: new Date(0) }), undefined],
  ])('the output schema holds for what travels, and not for errors (%#)', async (run, code) => {
    const crib = await openCrib()
    await crib.register({ id, inputSchema: takes(), outputSchema: takes('id'), run })
    expect((await (await load(crib.task(), id))({})).code).toBe(code)
  })

  test('a version does not change when the object that was registered does', async () => {
    const crib = await openCrib()
    const schema = takes('id')
    await crib.register(at('1.0.0', schema))
    schema.required.push('other')
    expect(crib.resolve(id).definition.inputSchema).toEqual(takes('id'))
  })
})

test('registering several tools is all or nothing', async () => {
  const crib = await openCrib()
  await expect(crib.register([at('1.0.0', takes('id')), at('1.0.1', takes('key'))])).rejects.toThrow(/major/)
  expect((await crib.api('GET /v1/tools', {})).items).toEqual([])
})

test('after a restart, registering again lifts no rollback, and only registered functions are served', async () => {
  const store = join(scratchFolder(), 'crib.db')
  const versions = [at('1.0.0', takes()), at('1.1.0', takes('a?')), at('1.2.0', takes('a?', 'b?'))]
  const first = await openCrib({ store })
  await first.register(versions.slice(0, 2))
  await first.api('POST /v1/rollback', { target: `${id}@1.1.0` })
  await first.close()

  const second = await openCrib({ store })
  expect(() => second.resolve(id)).toThrow(/1.0.0 is not-configured/)
  await second.register(versions)
  expect(second.resolve(id).version).toBe('1.0.0')
  await second.api('POST /v1/release', { target: `${id}@1.2.0` })
  expect(second.resolve(id).version).toBe('1.2.0')
})

test.for([
  ['a revocation', 'POST /v1/consumers/{name}/revoke', { name: 'app' }, /^forbidden: .* is revoked/],
  ['a rollback', 'POST /v1/rollback', { target: `${id}@2.0.0` }, /^stale_definition: /],
  ['another change', 'POST /v1/deprecate', { target: `${id}@1.0.0` }, /^ran 2.0.0/],
] as const)('%s while the host is asked holds for that call', async ([, route, input, text]) => {
  const authorize = async () => Boolean(await crib.api(route, input))
  const crib = await openCrib({ consumers: { app: { tools: { '*': '*' } } }, authorize })
  const second = at('2.0.0', takes('key'))
  await crib.register([at('1.0.0', takes('id')), second])
  const call = await load(crib.task({ consumer: 'app' }), id)
  const answer = await call({ key: '7' })
  expect(answer.text).toMatch(text)
  expect(second.run).toHaveBeenCalledTimes(answer.code ? 0 : 1)
})
