import { expect, test } from 'vitest'
import { startServer } from '../support/server.ts'
import { startUpstream } from '../support/upstream.ts'
import { connectHttp, ENVELOPE, HEADERS, LEGACY, MODERN, textOf, tokenOf } from './support.ts'

const QUESTION = {
  method: 'elicitation/create',
  params: { message: 'Go on?', requestedSchema: { type: 'object', properties: {} } },
}
const capabilities = { elicitation: {} }

async function start(revision, ...consumers) {
  const upstream = await startUpstream({ revision, tools: [{ name: 'ask', does: { ask: QUESTION } }] })
  const limited = (name) => [name, { token: tokenOf(name), tools: { '*': '*' }, limits: [{ rate: '1/m' }] }]
  const server = await startServer({
    sources: { up: { mcp: upstream.mcp, overrides: { ask: { cost: 3 } } } },
    consumers: Object.fromEntries(consumers.map(limited)),
  })
  const recordsOf = async (consumer) =>
    (await server.api('GET /v1/calls', { consumer })).items.map(({ code, cost }) => ({ code, cost }))
  return { ...server, recordsOf }
}

test.for(['modern', 'legacy'])(
  'with a %s upstream, a call that asks is one call: one record, cost and count',
  async (revision) => {
    const { url, recordsOf } = await start(revision, 'new', 'old', 'silent')
    for (const [consumer, clientRevision] of [
      ['new', MODERN],
      ['old', LEGACY],
    ]) {
      const client = await connectHttp(url, clientRevision, consumer, { capabilities })
      client.setRequestHandler('elicitation/create', () => ({ action: 'accept', content: {} }))
      expect(textOf(await client.callTool({ name: 'up__ask' }))).toContain('accept')
      await expect.poll(() => recordsOf(consumer)).toEqual([{ cost: 3 }])
      expect(textOf(await client.callTool({ name: 'up__ask' }))).toMatch(/^rate_limited/)
    }

    const client = await connectHttp(url, LEGACY, 'silent', { capabilities })
    client.setRequestHandler('elicitation/create', () => Promise.reject(new Error('No screen.')))
    expect(textOf(await client.callTool({ name: 'up__ask' }))).toContain('No screen.')
    await expect.poll(() => recordsOf('silent')).toEqual([{ code: 'cancelled' }])
  },
)

test('an answer that is sent twice is a new call the second time, and so cannot pass a limit', async () => {
  const { url } = await start('modern', 'app')
  const post = async (more = {}) => {
    const _meta = { ...ENVELOPE, 'io.modelcontextprotocol/clientCapabilities': capabilities }
    const mcp = { 'mcp-protocol-version': MODERN, 'mcp-method': 'tools/call', 'mcp-name': 'up__ask' }
    const response = await fetch(`${url}/mcp`, {
      method: 'POST',
      headers: { ...HEADERS, ...mcp, authorization: `Bearer ${tokenOf('app')}` },
      body: JSON.stringify({
        jsonrpc: '2.0',
        id: 1,
        method: 'tools/call',
        params: { name: 'up__ask', _meta, ...more },
      }),
    })
    return (await response.json()).result
  }
  const answer = { requestState: (await post()).requestState, inputResponses: { question: { action: 'accept' } } }
  expect(textOf(await post(answer))).toContain('accept')
  expect(textOf(await post(answer))).toMatch(/^rate_limited/)
})
