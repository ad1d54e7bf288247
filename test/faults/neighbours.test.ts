// One party misbehaves, and the others are served. `npm run bench -- neighbours` has the same cases at full size.
import { once } from 'node:events'
import { createServer } from 'node:http'
import { afterAll, beforeAll, expect, onTestFinished, test, vi } from 'vitest'
import {
  callText,
  Client,
  readAnswer,
  startUpstream,
  STDIO_UPSTREAM,
  type Upstream,
} from '../../bench/neighbours/rig.ts'
import { ByteBudget } from '../../src/base/byte-budget.ts'
import { silentLogger } from '../../src/base/logger.ts'
import { loadConfigObject } from '../../src/config/load.ts'
import { endWith } from '../../src/server/answer-writer.ts'
import { startServer } from '../../src/server/server.ts'
import { listenLocally } from '../support/http-service.ts'
import { startMcpService } from '../support/mcp-service.ts'
import { scratchFolder } from '../support/scratch.ts'

const LARGE = callText('up__text', { bytes: 12e6 })
const ECHO = callText('up__echo')
const PAD = 'x'.repeat(100_000)

let upstream: Upstream
beforeAll(async () => void (upstream = await startUpstream()))
afterAll(() => upstream.stop())

async function serve({ source = {}, limits = undefined as any, node = {} } = {}) {
  const tools = { 'up.*': '*' }
  const config = await loadConfigObject(
    {
      sources: { up: { mcp: { url: `${upstream.origin}/mcp` }, ...source } },
      consumers: { noisy: { token: 'noisy', tools, limits }, quiet: { token: 'quiet', tools } },
      limits: node,
    },
    '.',
  )
  const dataDir = scratchFolder()
  const options = { config, host: '127.0.0.1', port: 0, dataDir, adminToken: 'admin', logger: silentLogger }
  const server = await startServer({ ...options, store: `${dataDir}/toolcrib.db` })
  await server.warm
  const [noisy, quiet] = [new Client(server.url, 'noisy'), new Client(server.url, 'quiet')]
  onTestFinished(async () => {
    for (const client of [noisy, quiet]) client.close()
    await server.close()
  })
  const post = (path: string, body: string | Buffer) => {
    const accept = 'application/json, text/event-stream'
    const headers = { authorization: 'Bearer noisy', 'content-type': 'application/json', accept }
    return fetch(server.url + path, { method: 'POST', headers, body })
  }
  return { noisy, quiet, post }
}

test('an answer that is not read keeps its place under a concurrency limit', async () => {
  const { noisy, quiet } = await serve({ limits: [{ concurrency: 1 }] })
  const unread = await noisy.send(LARGE)
  expect([(await noisy.call(ECHO)).code, (await quiet.call(LARGE)).code]).toEqual(['rate_limited', 'ok'])
  expect((await readAnswer(unread)).bytes).toBeGreaterThan(12e6)
  await expect.poll(async () => (await noisy.call(ECHO)).code).toBe('ok')
})

test.for([{}, { mcp: STDIO_UPSTREAM }])('large results wait their turn, and none is lost: %#', async (source) => {
  const { noisy, quiet } = await serve({ source, node: { bytesInFlight: 30e6 } })
  const unread = await noisy.send(LARGE)
  let begun = 0
  const waiting = Array.from({ length: 4 }, () => noisy.send(LARGE).then((response) => (begun++, readAnswer(response))))
  expect([(await quiet.call(ECHO)).code, (await quiet.call(callText('up__text', { bytes: 3e6 }))).code, begun]).toEqual(
    ['ok', 'ok', 0],
  )
  const answers = await Promise.all([readAnswer(unread), ...waiting])
  expect(answers.map(({ code, bytes }) => code === 'ok' && bytes > 12e6)).toEqual(Array(5).fill(true))
})

test('a reader that stalls is cut off, and its bytes are free again', async () => {
  vi.useFakeTimers({ toFake: ['setTimeout', 'clearTimeout'] })
  onTestFinished(() => void vi.useRealTimers())
  const budget = new ByteBudget(1e6)
  const server = createServer((_, response) => void endWith(response, [Buffer.alloc(40e6)], () => budget.hold({})))
  const unread = await new Client(await listenLocally(server), '').send(ECHO)
  const room = budget.roomOnNode()
  expect(room).toBeDefined()
  vi.advanceTimersByTime(15_000)
  await room
  expect((await readAnswer(unread)).code).toBe('lost')
})

test('large arguments are not parsed for a call that is over its rate, on either way in', async () => {
  const { noisy, post } = await serve({ limits: [{ rate: '1/h' }] })
  const args = { items: Array.from({ length: 100_000 }, () => ({})) }
  expect((await noisy.call(callText('up__echo', args))).code).toBe('ok')
  const parse = vi.spyOn(JSON, 'parse')
  onTestFinished(() => parse.mockRestore())
  const overHttp = await post('/v1/calls', JSON.stringify({ tool: 'up.echo', arguments: args }))
  expect([(await noisy.call(callText('up__echo', args))).code, (await overHttp.json()).code]).toEqual([
    'rate_limited',
    'rate_limited',
  ])
  expect(parse.mock.calls.filter(([text]) => text.includes('{},{}'))).toHaveLength(0)
})

test('large arguments and results arrive whole, checked and without the key of the source', async () => {
  const rows = { type: 'array', items: { type: 'string' } }
  const schema = { type: 'object', properties: { rows } }
  const service = await startMcpService([{ name: 'echo', inputSchema: schema, outputSchema: schema }])
  const key = 'sk-0123456789abcdef'
  const { post } = await serve({ source: { mcp: { url: service.url, headers: { Authorization: `Bearer ${key}` } } } })
  const call = async (args, answer = args) => {
    service.onCall = () => ({ content: [{ type: 'text', text: JSON.stringify(answer) }], structuredContent: answer })
    return (await (await post('/mcp', callText('up__echo', args))).json()).result
  }
  const args = { rows: [PAD, 'żółw 🐢\n"'] }
  const { content, structuredContent } = await call(args)
  expect([service.calls[0], JSON.parse(content[0].text), structuredContent]).toEqual([args, args, args])
  expect(JSON.stringify(await call({}, { rows: [PAD, key] })).includes(key)).toBe(false)
  expect((await call({ rows: [PAD, 7] }))._meta['dev.toolcrib/call'].code).toBe('invalid_arguments')
  expect((await call({}, { rows: [PAD, 7] }))._meta['dev.toolcrib/call'].code).toBe('invalid_output')
})

test('searches, lists and completions count against a rate, and leave its calls alone', async () => {
  const { noisy, quiet, post } = await serve({ limits: [{ rate: '2/h' }] })
  const search = callText('search_tools', { query: 'echo' })
  const codes = async (client: Client, body: Buffer, count: number) => {
    const answers = await Promise.all(Array.from({ length: count }, () => client.call(body)))
    return answers.filter(({ code }) => code === 'ok').length
  }
  const request = (method, params = {}) => Buffer.from(JSON.stringify({ jsonrpc: '2.0', id: 1, method, params }))
  expect([await codes(noisy, search, 5), await codes(quiet, search, 5)]).toEqual([2, 5])
  for (const method of ['tools/list', 'prompts/list']) expect(await codes(noisy, request(method), 25)).toBe(20)
  const complete = request('completion/complete', {
    ref: { type: 'ref/prompt', name: 'a' },
    argument: { name: 'b', value: '' },
  })
  await codes(noisy, complete, 20)
  expect(await (await post('/mcp', complete)).text()).toContain('rate_limited')
  expect([(await post('/v1/search', '{"query":"echo"}')).status, await codes(noisy, ECHO, 3)]).toEqual([429, 2])
})

test('progress that is not read is merged, and the answer still comes', async () => {
  const { noisy, quiet, post } = await serve({ limits: [{ concurrency: 1 }] })
  const unread = await noisy.send(callText('up__progress', { count: 60_000 }, { progressToken: 1 }))
  expect((await quiet.call(ECHO)).code).toBe('ok')
  await expect.poll(async () => (await post('/mcp', ECHO)).text(), { timeout: 30_000 }).toContain('done')
  let text = ''
  await once(
    unread.setEncoding('utf8').on('data', (chunk) => (text += chunk)),
    'end',
  )
  const events = text.trim().split('\n\n')
  expect(events.length).toBeLessThan(50_000)
  expect(events.slice(-2)).toEqual([expect.stringContaining('"progress":59999'), expect.stringContaining('done')])
})
