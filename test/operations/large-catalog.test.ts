import { expect, onTestFinished, test } from 'vitest'
import { forEachPaced } from '../../src/base/pace.ts'
import { createCrib } from '../../src/index.ts'

// As ids, a-b.x comes before a.x, which is not the order of the names.
const NAMESPACES = ['a', 'ab', 'a-b', 'a_c']

function manifest(id, version = '1.0.0', properties = {}) {
  const http = { source: id.split('.')[0], method: 'GET' as const, path: `/${version}` }
  return { id, version, effect: 'read' as const, inputSchema: { type: 'object', properties }, http }
}

async function open(config = {}) {
  const sources = Object.fromEntries(NAMESPACES.map((name) => [name, { http: { url: 'http://127.0.0.1:9' } }]))
  const crib = await createCrib({ sources, ...config })
  onTestFinished(() => crib.close())
  const ids = NAMESPACES.flatMap((namespace) => ['z', 'x', 'y'].map((name) => `${namespace}.${name}`))
  await crib.api('POST /v1/tools', { manifests: ids.map((id) => manifest(id, '1.0.0', { owner: {} })) })
  return { api: crib.api, ids }
}

test.for([1, 2, 3, 5, 12])('pages of %i go through every namespace in the order of the ids', async (limit) => {
  const { api, ids } = await open({ consumers: { agent: { tools: { '*': '^1' } } } })
  for (const [route, input] of [
    ['GET /v1/tools', {}],
    ['GET /v1/consumers/{name}/tools', { name: 'agent' }],
  ] as const) {
    const seen: string[] = []
    let cursor
    do {
      const page = await api(route, { ...input, limit, cursor })
      expect(page.total).toBe(12)
      seen.push(...page.items.map((item) => item.id ?? item.tool))
      cursor = page.next
    } while (cursor)
    expect(seen).toEqual(ids.toSorted())
  }
})

test('what is kept for a namespace follows its tools, its rollouts, contracts and policies', async () => {
  const { api } = await open()
  const standing = async (word) => (await api('GET /v1/tools', { standing: word })).items.map(({ id }) => id)
  const granted = async () => (await api('GET /v1/consumers/{name}/tools', { name: 'agent' })).total
  const resolving = async () => (await api('GET /v1/scorecard', {})).rules[4].offenders.map(({ tool }) => tool)
  await api('PUT /v1/consumers/{name}', { name: 'agent', spec: { tools: { 'a.*': '^1' } } })
  expect([await standing('held'), await granted(), await resolving()]).toEqual([[], 3, []])

  await api('POST /v1/tools', { manifests: [manifest('a.x', '1.1.0', { owner: {}, more: {} }), manifest('a.new')] })
  expect([await standing('held'), await granted()]).toEqual([['a.x'], 4])
  expect((await api('GET /v1/status', {})).sources.map(({ tools }) => tools)).toEqual([4, 3, 3, 3])
  await api('POST /v1/rollouts', { target: 'a.x@1.1.0', steps: [50] })
  expect([await standing('held'), await standing('candidate')]).toEqual([[], ['a.x']])
  await api('PUT /v1/consumers/{name}', { name: 'agent', spec: { tools: { 'a.*': '^1' }, deny: ['*.z'] } })
  expect([await granted(), await resolving()]).toEqual([3, []])
  await api('PUT /v1/policies/{name}', { name: 'own', spec: { tools: ['a.new'], bind: { owner: 'caller.subject' } } })
  expect(await resolving()).toEqual(['a.new'])
})

test('consumers share an answer only where their terms are the same', async () => {
  const tools = { 'a.*': '^1' }
  const { api } = await open({
    consumers: {
      plain: { tools },
      twin: { tools: { ...tools, 'ab.*': '^2' }, deny: ['ab.*'] },
      stem: { tools: { 'a*': '^1' } },
      denied: { tools, deny: ['*.x'] },
      pinned: { tools: { ...tools, 'a.x': '=1.0.0' } },
      pooled: { tools, pool: 'lts' },
      guarded: { tools },
      elsewhere: { tools: { 'ab.*': '^1' } },
    },
    policies: [{ tools: ['a.x@^1.1'], consumers: ['guarded'], bind: { tenant: 'caller.subject' } }],
  })
  await api('POST /v1/tokens', { grant: { consumer: 'plain', tools: { 'a.x': '^1' } } })
  await api('POST /v1/tools', { manifests: [manifest('a.x', '1.1.0', { owner: {}, more: {} })] })
  const { moves } = await api('POST /v1/release', { target: 'a.x@1.1.0', dryRun: true })
  expect(moves.map(({ consumer }) => consumer)).toEqual(['plain', 'twin', 'stem'])
})

test('a plan leaves no trace of the tools that it would add', async () => {
  const { api } = await open()
  const consumers = { agent: { tools: { 'a.new*': '^1' } } }
  const plan = await api('POST /v1/plan', { repository: { name: 'a', manifests: [manifest('a.new')], consumers } })
  expect([plan.moves.map(({ tool }) => tool), plan.warnings]).toEqual([['a.new'], []])
  expect((await api('GET /v1/status', {})).tools).toBe(12)
})

test('other work gets a turn during a long walk, and during many short ones', async () => {
  for (const lists of [[Array.from({ length: 10 })], Array.from({ length: 10 }, () => [0])]) {
    let turns = 0
    setImmediate(() => turns++)
    for (const items of lists)
      await forEachPaced(items, () => Atomics.wait(new Int32Array(new SharedArrayBuffer(4)), 0, 0, 1))
    expect(turns).toBe(1)
  }
})
