import { expect, onTestFinished, test, vi } from 'vitest'
import { openCrib, takes } from '../support/crib.ts'
import { reply, startService } from '../support/http-service.ts'
import { startMcpService } from '../support/mcp-service.ts'

async function counting(listings: number) {
  const service = await startMcpService([])
  const tool = { unit: 'dollars', inputSchema: takes('amount'), count: () => service.lists }
  service.onList = () => {
    const description = `Refunds an amount in ${tool.unit}. Listed ${tool.count()} times.`
    service.tools = [{ name: 'refund', description, inputSchema: tool.inputSchema }]
  }
  const crib = await openCrib({ sources: { pay: { mcp: { url: service.url }, refresh: '1h' } } })
  const sync = () => crib.api('POST /v1/sources/{name}/sync', { name: 'pay' })
  while (service.lists < listings) await sync()
  return { tool, sync, version: () => crib.resolve('pay.refund').version }
}

test('a counter in a description makes five versions in 25 lists, and is reported', async () => {
  const { sync, version } = await counting(25)
  expect((await sync()).problems).toMatchObject([{ name: 'refund', kind: 'restless' }])
  expect(version()).toBe('1.0.4')
})

test.for([
  ['a break', { inputSchema: takes('cents') }, '2.0.0'],
  ['an addition', { inputSchema: takes('amount', 'note?') }, '1.1.0'],
  ['another unit', { unit: 'cents' }, '1.0.5'],
  ['added words', { unit: 'thousands of dollars' }, '1.0.5'],
] as const)('%s in a restless tool is recorded at once', async ([, change, expected]) => {
  const { tool, sync, version } = await counting(8)
  Object.assign(tool, change)
  await sync()
  expect(version()).toBe(expected)
})

test('wording that has stood for ten minutes is recorded', async () => {
  const { tool, sync, version } = await counting(8)
  tool.count = () => 100
  await sync()
  vi.useFakeTimers({ toFake: ['Date'], now: Date.now() + 10 * 60_000 })
  onTestFinished(() => void vi.useRealTimers())
  expect([(await sync()).problems, version()]).toEqual([[], '1.0.5'])
})

test('a server that announces a change after each list is listed ever less often', async () => {
  const times: number[] = []
  const event = (message) => `data: ${JSON.stringify({ jsonrpc: '2.0', ...message })}\n\n`
  const { url } = await startService(({ method: verb, body }, response) => {
    const { id, method, params } = verb === 'POST' ? JSON.parse(body) : ({} as any)
    if (id === undefined || method === 'server/discover') return reply(response, 405)
    const result = { protocolVersion: params.protocolVersion, tools: [] }
    const notice =
      method === 'tools/list' && times.push(performance.now())
        ? event({ method: 'notifications/tools/list_changed' })
        : ''
    return reply(response, 200, { 'content-type': 'text/event-stream' }, notice + event({ id, result }))
  })
  await openCrib({ sources: { noisy: { mcp: { url } } } })
  await expect.poll(() => times.length, { timeout: 10_000 }).toBeGreaterThan(12)
  expect(times[12] - times[11]).toBeGreaterThan(400)
})
