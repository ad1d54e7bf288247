import { expect, test } from 'vitest'
import { startServer } from '../support/server.ts'
import { startUpstream } from '../support/upstream.ts'
import { connectHttp, MODERN, tokenOf } from './support.ts'

const uriOf = (customer: string) => `orders://customers/${customer}`

test('under a policy, resources and prompts need a grant, and are masked, limited, recorded and blocked', async () => {
  const upstream = await startUpstream({
    transport: 'http',
    capabilities: { tools: {}, resources: {}, prompts: {}, completions: {} },
    answers: {
      'resources/list': { resources: ['ann', 'bob'].map((name) => ({ name, uri: uriOf(name) })) },
      'resources/read': { contents: [{ uri: uriOf('ann'), text: 'Read with open-sesame.' }] },
      'prompts/list': { prompts: [{ name: 'summary' }] },
      'prompts/get': { messages: [] },
      'completion/complete': { completion: { values: ['bob'] } },
    },
  })
  const consumerOf = (name, more = {}) => ({ token: tokenOf(name), tools: { '*': '*' }, asserts: ['subject'], ...more })
  const { url, api, cli } = await startServer({
    sources: { orders: { mcp: { ...upstream.mcp, headers: { 'X-Api-Key': 'open-sesame' } } } },
    policies: [{ tools: ['orders.*'], bind: { customer_id: 'caller.subject' } }],
    consumers: {
      plain: consumerOf('plain'),
      granted: consumerOf('granted', {
        resources: { orders: [uriOf('${caller.subject}'), uriOf('${caller.subject}/*')] },
        prompts: { orders: ['*'] },
        limits: [{ rate: '2/h' }],
      }),
    },
  })
  const as = (consumer, subject) => connectHttp(url, MODERN, consumer, { headers: { 'toolcrib-subject': subject } })
  const [plain, ann, star] = await Promise.all([as('plain', 'ann'), as('granted', 'ann'), as('granted', '*')])
  const codeOf = (asking: Promise<unknown>) =>
    asking.then(
      () => 'ok',
      ({ message }) => /\w+(?=: [A-Z])/.exec(message)?.[0],
    )
  const read = (client, customer) => codeOf(client.readResource({ uri: uriOf(customer) }))

  expect([(await plain.listResources()).resources, (await plain.listPrompts()).prompts]).toEqual([[], []])
  expect((await ann.listResources()).resources).toMatchObject([{ name: 'ann' }])
  const refused = [
    read(plain, 'ann'),
    read(ann, 'bob'),
    read(ann, 'ann/../bob'),
    read(star, 'bob'),
    codeOf(plain.getPrompt({ name: 'orders__summary' })),
  ]
  expect(await Promise.all(refused)).toEqual(Array(5).fill('forbidden'))
  const completing = { ref: { type: 'ref/resource' as const, uri: uriOf('{id}') }, argument: { name: 'id', value: '' } }
  expect((await ann.complete(completing)).completion.values).toEqual([])
  expect(upstream.received('resources/read')).toEqual([])

  expect((await ann.readResource({ uri: uriOf('ann') })).contents).toMatchObject([{ text: 'Read with [X-Api-Key].' }])
  expect([await codeOf(ann.getPrompt({ name: 'orders__summary' })), await read(ann, 'ann/1')]).toEqual([
    'ok',
    'rate_limited',
  ])
  expect((await cli('block', 'orders.*')).stdout).toContain('blocked orders.* (1 tool)')
  expect(await read(ann, 'ann/2')).toBe('blocked')

  const { items } = await api('GET /v1/calls', { tool: 'orders.resources/read', subject: 'ann', consumer: 'granted' })
  expect(items.map(({ asked, code = 'ok' }) => `${asked?.slice(uriOf('').length)} ${code}`).sort()).toEqual([
    'ann ok',
    'ann/../bob forbidden',
    'ann/1 rate_limited',
    'ann/2 blocked',
    'bob forbidden',
  ])
})
