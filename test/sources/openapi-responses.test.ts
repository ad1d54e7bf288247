import { expect, test } from 'vitest'
import { DEFAULT_LIMITS } from '../../src/base/limits.ts'
import { compareVersions } from '../../src/registry/acceptance.ts'
import { emptyCatalog } from '../../src/registry/catalog.ts'
import { Draft } from '../../src/registry/draft.ts'
import { recordListing } from '../../src/registry/listing.ts'
import { sourceSettings } from '../../src/registry/settings.ts'
import { servingOf } from '../../src/resolver/serving.ts'
import { object } from '../compat/support.ts'
import { answerOf, openCrib } from '../support/crib.ts'
import { reply, startService } from '../support/http-service.ts'

const id = 'shop.get_order'
const integer = { type: 'integer' }
const [IN_DOLLARS, IN_CENTS] = [{ type: 'number' }, object({ cents: integer }, { required: ['cents'] })]

function documentOf(total, more = {}) {
  const content = { 'application/json': { schema: { $ref: '#/components/schemas/Order' } } }
  return {
    openapi: '3.1.0',
    info: { title: 'Shop', version: '1' },
    paths: { '/order': { get: { operationId: 'get_order', responses: { 200: { description: '', content } } } } },
    components: { schemas: { Order: object({ total }, { required: ['total'] }), ...more } },
  }
}

async function deployShop(first, openapi = {}) {
  const state = { document: first, total: 500 as unknown }
  const service = await startService(({ url }, response) =>
    reply(
      response,
      200,
      { 'content-type': 'application/json' },
      JSON.stringify(url === '/order' ? { total: state.total } : state.document),
    ),
  )
  const crib = await openCrib({
    sources: {
      shop: { openapi: { spec: `${service.url}/openapi.json`, url: service.url, ...openapi }, trustHints: true },
    },
    consumers: { old: { tools: { 'shop.*': '^1' } } },
  })
  const turn = await crib.task({ consumer: 'old' }).turn({ format: 'mcp', preload: [id] })
  return {
    crib,
    shown: turn.tools.find(({ name }) => name === 'shop__get_order')!,
    call: async () => (await turn.run([{ name: 'shop__get_order', arguments: {} }]))[0],
    upgrade: async (document, total = state.total) => {
      Object.assign(state, { document, total })
      await crib.api('POST /v1/sources/{name}/sync', { name: 'shop' })
      return (await crib.api('GET /v1/tools/{id}', { id })).versions.map(({ version }) => version)
    },
  }
}

test('a change to a response is a new major although clients are shown no schema, and a bridge mends it', async () => {
  const { crib, shown, call, upgrade } = await deployShop(documentOf(IN_DOLLARS))
  expect(JSON.stringify(shown)).toMatch(/^(?!.*total).*shop__get_order/)
  expect(await upgrade(documentOf({ ...IN_DOLLARS, description: 'The sum.' }))).toEqual(['1.0.0'])
  expect(await upgrade(documentOf(IN_CENTS), { cents: 50_000 })).toEqual(['2.0.0', '1.0.0'])
  expect(answerOf(await call()).text).toMatch(/^{"total":{"cents":50000}}Notice: .*"total".*from number to object/)

  const [{ bridge }] = (await crib.api('POST /v1/bridges/suggest', { tool: id })).suggestions
  const result = [...bridge.result!, { scale: 'total', by: 0.01 }]
  const { bridges } = await crib.api('POST /v1/bridges', { bridges: [{ ...bridge, result }] })
  expect(bridges[0].uses[0].state).toBe('proved')
  expect(await call()).toMatchObject({ content: [{ text: '{"total":500}' }], structuredContent: { total: 500 } })
  expect(await upgrade(documentOf(IN_DOLLARS), 500)).toEqual(['2.0.0', '1.0.0'])
  expect(answerOf(await call()).text).toBe('{"total":500}')
})

test('a caller who was shown the schema gets an error in place of the changed result', async () => {
  const { shown, call, upgrade } = await deployShop(documentOf(IN_DOLLARS), { outputSchemas: true })
  expect(shown).toHaveProperty('outputSchema')
  await upgrade(documentOf(IN_CENTS), { cents: 50_000 })
  expect(answerOf(await call()).code).toBe('invalid_output')
})

test('where a large response is cut makes no break', async () => {
  const chain = (length) =>
    Object.fromEntries(
      Array.from({ length }, (_, n) => {
        const fields = Object.fromEntries(Array.from({ length: 99 }, (_, field) => [`f${field}`, integer]))
        return [`S${n}`, object({ ...fields, next: { $ref: `#/components/schemas/S${(n + 1) % length}` } })]
      }),
    )
  const link = { $ref: '#/components/schemas/S0' }
  const { upgrade } = await deployShop(documentOf(link, chain(20)))
  const grown = chain(20)
  Object.assign(grown.S0.properties, Object.fromEntries(Array.from({ length: 300 }, (_, n) => [`added${n}`, integer])))
  expect(await upgrade(documentOf(link, grown))).toEqual(['1.1.0', '1.0.0'])
})

test('versions from before response schemas were kept take the next one, with no new version', () => {
  const draft = new Draft(emptyCatalog(), { time: 0, actor: 'test' })
  const source = sourceSettings('shop', { openapi: { spec: 'shop.json' } }, { owner: 'file', firstInNamespace: true })
  const list = (properties, total?) => {
    const responseSchemas = total && new Map([['get_order', object({ total })]])
    const listed = [{ name: 'get_order', inputSchema: object(properties) }]
    recordListing(draft, { source, listed, responseSchemas, known: [], limits: DEFAULT_LIMITS })
    const tool = draft.catalog.tools.get(id)!
    return tool.versions.map((each) => `${each.version} ${(servingOf(draft.catalog, tool, each) as any).how}`)
  }
  list({})
  const before = list({ page: integer })
  expect(list({ page: integer }, IN_DOLLARS)).toEqual(before)
  expect(list({ page: integer }, IN_CENTS)).toEqual(['2.0.0 directly', '1.1.0 partly', '1.0.0 partly'])
})

test('to stop showing the response schema breaks nobody', () => {
  const responseSchema = object({ total: IN_DOLLARS })
  const version = (more) => ({
    definition: { name: 'get', inputSchema: object({}), ...more },
    traits: {},
    responseSchema,
  })
  expect(compareVersions(version({ outputSchema: responseSchema }), version({})).verdict).toBe('compatible')
})
