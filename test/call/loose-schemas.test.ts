import { expect, test } from 'vitest'
import { load, openCrib } from '../support/crib.ts'
import { startUpstream } from '../support/upstream.ts'

const string = { type: 'string' }
const object = (properties, rest = {}) => ({ type: 'object', properties, ...rest })
const range = (type) => object({ gte: { type } })

const SCHEMAS = {
  screenshot: object({ type: { enum: ['png', 'jpeg'], default: 'png' }, name: string }, { required: ['type'] }),
  extended: { type: 'object', allOf: [object({ type: { ...string, default: 'png' } })], required: ['type'] },
  search: object({ range: { oneOf: [range('number'), range(['number', 'string'])] } }),
  city: object({ name: { ...string, pattern: '^\\w+$' } }),
  ship: object({
    to: object({ at: { $ref: '#/$defs/Address' } }, { $defs: { Address: string } }),
    scan: { type: 'file' },
  }),
}

async function openWith(tools, source = {}, rest = {}) {
  const { mcp } = await startUpstream({ tools })
  return openCrib({ sources: { up: { mcp, ...source } }, ...rest })
}

test('a call that the upstream takes is passed on as it is, and a wrong one is still explained', async () => {
  const crib = await openWith(Object.entries(SCHEMAS).map(([name, inputSchema]) => ({ name, inputSchema })))
  const call = await load(crib.task(), 'up.*')
  const good = {
    screenshot: {},
    extended: {},
    search: { range: { gte: 1 } },
    city: { name: 'Zürich' },
    ship: { to: { at: 'Bern' }, scan: 'x' },
  }
  for (const [tool, args] of Object.entries(good))
    expect(JSON.parse((await call(args, { name: `up__${tool}` })).text)).toEqual({ tool, arguments: args })

  const bad = {
    screenshot: { name: 1 },
    search: { range: { gte: true } },
    city: { name: 'New York' },
    ship: { to: { at: 1 } },
  }
  for (const [tool, args] of Object.entries(bad))
    expect((await call(args, { name: `up__${tool}` })).code).toBe('invalid_arguments')
  expect((await call(bad.screenshot, { name: 'up__screenshot' })).text).not.toContain('is required')
  const { definition } = await crib.api('GET /v1/tools/{id}/versions/{version}', { id: 'up.ship', version: '1.0.0' })
  expect(definition.inputSchema).toEqual(SCHEMAS.ship)
})

test("a function relies on toolcrib's check, so it is held to its schema as written", async () => {
  const crib = await openCrib()
  await crib.register({ id: 'own.screenshot', description: 'A.', inputSchema: SCHEMAS.screenshot, run: () => 'ran' })
  expect((await (await load(crib.task(), 'own.*'))({})).code).toBe('invalid_arguments')
})

test('with validate: false, only what a policy reads is checked', async () => {
  const inputSchema = object({ note: string, force: { type: 'boolean' }, user: { type: 'integer' } })
  const crib = await openWith(
    ['loose', 'strict'].map((name) => ({ name, inputSchema, outputSchema: object({}) })),
    { validate: false, overrides: { strict: { validate: true, description: 'In other words.' } } },
    {
      policies: [
        { tools: ['up.*'], bind: { user: 'caller.subject' }, require: '!has(args.force) || args.force != true' },
      ],
    },
  )
  const task = crib.task({ subject: '7' })
  const call = await load(task, 'up.*')
  expect(JSON.parse((await call({ note: 1, user: 8 }, { name: 'up__loose' })).text).arguments).toEqual({
    note: 1,
    user: 7,
  })
  const refused = [
    call({ force: true }, { name: 'up__loose' }),
    call({ force: 'true' }, { name: 'up__loose' }),
    call({ note: 1 }, { name: 'up__strict' }),
  ]
  expect((await Promise.all(refused)).map(({ code }) => code)).toEqual([
    'forbidden',
    'invalid_arguments',
    'invalid_arguments',
  ])
  const { tools } = await task.turn({ format: 'mcp', search: false })
  expect(tools.map(({ description, outputSchema }) => [description, outputSchema])).toEqual([
    [undefined, undefined],
    ['In other words.', object({})],
  ])
})
