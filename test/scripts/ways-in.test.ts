import { readFileSync } from 'node:fs'
import { AIMessage } from '@langchain/core/messages'
import { fakeModel } from '@langchain/core/testing'
import { createAgent, createMiddleware } from 'langchain'
import { expect, test } from 'vitest'
import { toolcribMiddleware } from '../../src/agent/adapters/langchain.ts'
import { connect } from '../../src/client/index.ts'
import { exportStore } from '../../src/store/backup.ts'
import { ABOVE_100, desk, startDesk } from '../approvals/support.ts'
import { connectHttp, LEGACY, MODERN, textOf, tokenOf } from '../mcp/support.ts'
import { onBothDatabases, sqliteFile, usePostgres } from '../store/support.ts'
import { answerOf, openCrib } from '../support/crib.ts'

const runCode = (code) => ({ name: 'run_code', arguments: { code } })
const REFUNDS =
  'return [await tools.billing__refund({ amount: 5, note: "private" }), await tools.billing__refund({ amount: 500 })]'

onBothDatabases(usePostgres(), (place) => {
  test('over MCP a suspended script goes on at another node, once', async () => {
    const config = {
      policies: [ABOVE_100],
      consumers: desk({ expose: 'code' }),
      server: { url: 'https://tools.example.com/' },
    }
    const one = await startDesk(config, { store: place.location })
    const two = await startDesk(config, { store: place.location, paid: one.paid })
    const [first, second] = await Promise.all([
      connectHttp(one.url, MODERN, 'desk'),
      connectHttp(two.url, LEGACY, 'desk'),
    ])
    expect((await first.listTools()).tools.map(({ name }) => name)).toEqual(['search_tools', 'run_code', 'read_result'])
    expect(textOf(await first.callTool({ name: 'search_tools', arguments: { query: 'refund' } }))).toContain(
      'tools.billing__refund(args: { amount?: number; note?: string }): Promise<unknown>',
    )

    const { code, approval, url } = answerOf(await first.callTool(runCode(REFUNDS))) as any
    expect([code, url]).toEqual(['approval_required', `https://tools.example.com/approvals/${approval}`])
    const file = sqliteFile()
    await exportStore(one.core.store, file)
    expect(readFileSync(file, 'latin1')).not.toContain('private')

    await one.approve(approval)
    const { structuredContent } = await second.callTool(runCode(REFUNDS))
    expect(structuredContent).toEqual({ result: ['refund 1', 'refund 2'], logs: [], calls: 2 })
    expect(one.paid).toHaveLength(2)
    expect(await one.core.store.sealed.list('script', { consumer: 'desk' })).toEqual([])
  })
})

test('over MCP only a consumer with expose: code has scripts, which count against its rate and keep client marks', async () => {
  const coder = { token: tokenOf('coder'), tools: { '*': '*' }, expose: 'code', limits: [{ rate: '2/h' }] }
  const tool = { _meta: { 'anthropic/requiresUserInteraction': true } }
  const { url, paid } = await startDesk({ consumers: { ...desk(), coder } }, { tool })
  await expect((await connectHttp(url, MODERN, 'desk')).callTool(runCode(''))).rejects.toThrow('unknown_tool')
  const client = await connectHttp(url, MODERN, 'coder')
  expect(textOf(await client.callTool(runCode(REFUNDS)))).toContain('forbidden: The user must confirm')
  expect(answerOf(await client.callTool(runCode(''))).code).toBeUndefined()
  expect([answerOf(await client.callTool(runCode(''))).code, paid]).toEqual(['rate_limited', []])
})

test('a remote turn suspends and resumes a script, and reads what it returned', async () => {
  const { url, paid, approve } = await startDesk({ policies: [ABOVE_100] })
  const task = connect({ url, token: tokenOf('desk') }).task({ subject: 'ada' })
  const options = { format: 'mcp', code: true } as const
  await (await task.turn(options)).run([runCode(REFUNDS.replace(/\]$/, ', "large ".repeat(20_000)]'))])
  await approve(task.waiting[0].approval)
  const [reply] = await task.resume(options)
  expect([textOf(reply).startsWith('{"handle"'), paid.length, task.waiting]).toEqual([true, 2, []])
  expect((await task.turn(options)).tools.map(({ name }) => name)).toEqual(['search_tools', 'run_code', 'read_result'])
})

test("in a framework's loop a large result is a preview, which read_result and a script both read", async () => {
  const crib = await openCrib()
  const rows = Array.from({ length: 5000 }, (_, n) => ({ n }))
  await crib.register({ id: 'shop.rows', inputSchema: { type: 'object' }, run: () => rows })
  const [shown, replies] = [[], []] as any[][]
  const steps = [
    () => ({ name: 'shop__rows', args: {} }),
    (handle) => ({ name: 'read_result', args: { handle, where: 'item.n == 4321' } }),
    (handle) => ({
      name: 'run_code',
      args: { code: `return (await tools.read_result({ handle: '${handle}' })).total` },
    }),
  ]
  const next = () => {
    const step = steps[replies.length]?.(replies[0]?.handle)
    return new AIMessage({ content: '', tool_calls: step ? [{ ...step, id: step.name }] : [] })
  }
  const spy = createMiddleware({
    name: 'Spy',
    wrapModelCall(request, handler) {
      shown.push(request.tools.map(({ name }) => name))
      if (shown.length > 1) replies.push(JSON.parse(request.messages.at(-1).text))
      return handler(request)
    },
  })
  const model = [...steps, 'the answer'].reduce((each) => each.respond(next), fakeModel())
  const middleware = [toolcribMiddleware(() => crib.task(), { code: true, preload: ['shop.rows'] }), spy]
  await createAgent({ model, middleware }).invoke({ messages: [{ role: 'user', content: 'Hi' }] })
  expect(replies).toMatchObject([{ counts: { '(whole)': '5000 items' } }, { items: [{ n: 4321 }] }, { result: 5000 }])
  expect(shown.slice(0, 2)).toEqual([
    ['search_tools', 'run_code', 'shop__rows'],
    ['search_tools', 'run_code', 'shop__rows', 'read_result'],
  ])
})
