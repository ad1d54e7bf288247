import { createServer } from 'node:http'
import { InMemoryTaskMessageQueue, InMemoryTaskStore } from '@modelcontextprotocol/sdk/experimental/tasks'
import { McpServer } from '@modelcontextprotocol/sdk/server/mcp.js'
import { StreamableHTTPServerTransport } from '@modelcontextprotocol/sdk/server/streamableHttp.js'
import { expect, onTestFinished, test } from 'vitest'
import { connectHttp, ENVELOPE, HEADERS, MODERN, textOf, textsOf, tokenOf } from '../mcp/support.ts'
import { sqliteFile } from '../store/support.ts'
import { listenLocally, reply, startService } from '../support/http-service.ts'
import { ABOVE_100, startDesk } from './support.ts'

const TASKS = { extensions: { 'io.modelcontextprotocol/tasks': {} } }

/** One request of a client that takes tasks. Gives the result, or the error. */
async function ask({ url }, method, params, { capabilities = { ...TASKS, elicitation: {} }, subject = 'ada' } = {}) {
  const mcp = { 'mcp-protocol-version': MODERN, 'mcp-method': method, 'mcp-name': params.name ?? params.taskId ?? '' }
  const _meta = { ...ENVELOPE, 'io.modelcontextprotocol/clientCapabilities': capabilities }
  const response = await fetch(`${url}/mcp`, {
    method: 'POST',
    headers: { ...HEADERS, ...mcp, authorization: `Bearer ${tokenOf('desk')}`, 'toolcrib-subject': subject },
    body: JSON.stringify({ jsonrpc: '2.0', id: 1, method, params: { ...params, _meta } }),
  })
  const { result, error } = JSON.parse((await textsOf(response)).at(-1))
  return result ?? error
}

test('a call that waits for approval is a task, which any node takes further, once', async () => {
  const store = sqliteFile()
  const one = await startDesk({ policies: [ABOVE_100] }, { store })
  const two = await startDesk({ policies: [ABOVE_100] }, { store, paid: one.paid })
  const refund = (amount) => ask(one, 'tools/call', { name: 'billing__refund', arguments: { amount } })
  const waiting = async () => (await one.api('GET /v1/approvals', {})).items
  expect((await ask(one, 'server/discover', {})).capabilities).toMatchObject(TASKS)
  expect(textOf(await refund(5))).toBe('refund 1')

  const { taskId, ...created } = await refund(500)
  expect(created).toMatchObject({
    resultType: 'task',
    status: 'working',
    statusMessage: expect.stringContaining('/approvals/'),
  })
  expect((await refund(500)).taskId).toBe(taskId)
  expect(await ask(two, 'tasks/get', { taskId })).toMatchObject({ resultType: 'complete', status: 'working' })
  expect((await ask(two, 'tasks/get', { taskId }, { subject: 'bob' })).code).toBe(-32_602)
  expect((await ask(two, 'tasks/get', { taskId }, { capabilities: {} })).code).toBe(-32_021)
  await one.approve((await waiting())[0].id)
  await Promise.all([one, two, one, two].map((node) => ask(node, 'tasks/get', { taskId })))
  await expect
    .poll(() => ask(two, 'tasks/get', { taskId }))
    .toMatchObject({ status: 'completed', result: { content: [{ text: 'refund 2' }] } })

  const [rejected, cancelled] = [await refund(600), await refund(700)].map((task) => ({ taskId: task.taskId }))
  await one.reject((await waiting())[0].id, 'No.')
  await expect
    .poll(() => ask(two, 'tasks/get', rejected))
    .toMatchObject({ status: 'completed', result: { isError: true } })
  await ask(two, 'tasks/cancel', cancelled)
  await expect.poll(() => ask(one, 'tasks/get', cancelled)).toMatchObject({ status: 'cancelled' })
  expect([await waiting(), one.paid.length]).toEqual([[], 2])
})

/** An upstream of the extension, whose one tool is always a task: it works, asks a question, and ends. */
async function startTaskUpstream() {
  const tasks = new Map<string, { polls: number; answer?: unknown; status?: string }>()
  const question = {
    method: 'elicitation/create',
    params: { message: 'Name?', requestedSchema: { type: 'object', properties: {} } },
  }
  const service = await startService(({ body, headers }, response) => {
    const { id, method, params } = JSON.parse(body)
    const send = (result) =>
      reply(
        response,
        200,
        { 'content-type': 'application/json' },
        JSON.stringify({ jsonrpc: '2.0', id, result: { resultType: 'complete', ...result } }),
      )
    const cached = { ttlMs: 0, cacheScope: 'private' }
    if (method === 'server/discover')
      return send({ ...cached, supportedVersions: [MODERN], capabilities: { tools: {}, ...TASKS } })
    if (method === 'tools/list')
      return send({ ...cached, tools: [{ name: 'report', inputSchema: { type: 'object' } }] })
    if (!params._meta['io.modelcontextprotocol/clientCapabilities'].extensions) return reply(response, 400)
    const taskId = params.taskId ?? `t${tasks.size}`
    const shown = { taskId, createdAt: '', lastUpdatedAt: '', ttlMs: null, pollIntervalMs: 1 }
    if (method === 'tools/call')
      return (tasks.set(taskId, { polls: 0 }), send({ ...shown, resultType: 'task', status: 'working' }))
    const task = tasks.get(headers['mcp-name'])
    if (method === 'tasks/update') task.answer = params.inputResponses.name.content
    if (method === 'tasks/cancel') task.status = 'cancelled'
    if (method !== 'tasks/get') return send({})
    if (task.answer)
      return send({
        ...shown,
        status: 'completed',
        result: { content: [{ type: 'text', text: JSON.stringify(task.answer) }] },
      })
    return send(
      ++task.polls < 3
        ? { ...shown, status: 'working' }
        : { ...shown, status: 'input_required', inputRequests: { name: question } },
    )
  })
  return { tasks, mcp: { url: service.url } }
}

test("an upstream's task is followed for a client that takes none, and is a task for one that does", async () => {
  const { mcp, tasks } = await startTaskUpstream()
  const server = await startDesk({ sources: { up: { mcp } } })
  const answer = { action: 'accept' as const, content: { name: 'Ada' } }
  for (const revision of [MODERN, '2025-11-25']) {
    const client = await connectHttp(server.url, revision, 'desk', { capabilities: { elicitation: {} } })
    client.setRequestHandler('elicitation/create', () => answer)
    expect(textOf(await client.callTool({ name: 'up__report' }))).toBe('{"name":"Ada"}')
  }

  const { taskId } = await ask(server, 'tools/call', { name: 'up__report' })
  await expect
    .poll(() => ask(server, 'tasks/get', { taskId }))
    .toMatchObject({ status: 'input_required', inputRequests: { name: {} } })
  await ask(server, 'tasks/update', { taskId, inputResponses: { name: answer } })
  await expect
    .poll(async () => (await ask(server, 'tasks/get', { taskId })).result?.content)
    .toEqual([{ type: 'text', text: '{"name":"Ada"}' }])

  await ask(server, 'tasks/cancel', { taskId: (await ask(server, 'tools/call', { name: 'up__report' })).taskId })
  await expect
    .poll(() => [...tasks.values()].map(({ status }) => status))
    .toEqual([undefined, undefined, undefined, 'cancelled'])
  await expect
    .poll(async () => (await server.api('GET /v1/calls', {})).items.map(({ code }) => code))
    .toEqual(['cancelled', undefined, undefined, undefined])
})

test('a tool of the older revision that runs only as a task is served like any other', async () => {
  const taskStore = new InMemoryTaskStore()
  onTestFinished(() => taskStore.cleanup())
  async function serve(request, response) {
    const capabilities = { tasks: { requests: { tools: { call: {} } } } }
    const upstream = new McpServer(
      { name: 'old', version: '1' },
      { capabilities, taskStore, taskMessageQueue: new InMemoryTaskMessageQueue() },
    )
    upstream.experimental.tasks.registerToolTask(
      'report',
      { inputSchema: {}, execution: { taskSupport: 'required' } },
      {
        async createTask(_args, extra) {
          const task = await extra.taskStore.createTask({ pollInterval: 1 })
          setTimeout(
            () =>
              void taskStore.storeTaskResult(task.taskId, 'completed', { content: [{ type: 'text', text: 'Done.' }] }),
            80,
          )
          return { task }
        },
        getTask: (_args, extra) => extra.taskStore.getTask(extra.taskId),
        getTaskResult: (_args, extra) => extra.taskStore.getTaskResult(extra.taskId) as any,
      },
    )
    const transport = new StreamableHTTPServerTransport({})
    await upstream.connect(transport)
    await transport.handleRequest(request, response)
  }
  const url = await listenLocally(createServer((request, response) => void serve(request, response)))
  const server = await startDesk({ sources: { up: { mcp: { url } } } })
  const client = await connectHttp(server.url, '1.x', 'desk')
  await client.listTools()
  expect(textOf(await client.callTool({ name: 'up__report' }))).toBe('Done.')
})
