import { describe, expect, test } from 'vitest'
import { silentLogger } from '../../src/base/logger.ts'
import { toWireError } from '../../src/server/mcp/wire-error.ts'
import { SourceError } from '../../src/sources/source.ts'
import { runCli } from '../support/cli.ts'
import { scratchFolder } from '../support/scratch.ts'
import { startServer } from '../support/server.ts'
import { startUpstream } from '../support/upstream.ts'
import { connectHttp, connectStdio, fixture, LEGACY, MODERN, textOf, tokenOf } from './support.ts'

const consumer = (name, tools, more = {}) => ({ [name]: { token: tokenOf(name), tools, ...more } })
const WATCHED = 'test://watched-resource'

async function listen(client, revision, uri?) {
  if (revision !== MODERN) return uri && client.subscribeResource({ uri })
  const lists = { toolsListChanged: true, promptsListChanged: true }
  return client.listen({ ...lists, resourceSubscriptions: uri && [uri] })
}

describe.each([
  { transport: 'http', revision: MODERN, upstream: LEGACY },
  { transport: 'http', revision: LEGACY, upstream: MODERN },
  { transport: 'stdio', revision: MODERN, upstream: MODERN },
  { transport: 'stdio', revision: LEGACY, upstream: LEGACY },
])('a $revision client over $transport, a $upstream upstream', ({ transport, revision, upstream }) => {
  test('gets instructions, progress, questions, cancellation and changes', async () => {
    const config = {
      sources: { up: { mcp: upstream === LEGACY ? fixture('--legacy') : fixture() } },
      consumers: consumer('app', { 'up.*': '*' }),
    }
    const capabilities = { elicitation: {} }
    const client = await (transport === 'http'
      ? connectHttp((await startServer(config)).url, revision, 'app', { capabilities })
      : connectStdio(scratchFolder({ 'toolcrib.yaml': JSON.stringify(config) }), revision, 'app', capabilities))
    const call = (name, args = {}, options = {}) => client.callTool({ name: `up__${name}`, arguments: args }, options)
    expect(client.getInstructions()).toBe('# up\n\nHow to use fixture.')

    const steps = []
    await call('test_tool_with_progress', {}, { onprogress: ({ progress }) => steps.push(progress) })
    expect(steps.slice(0, 1)).toEqual([0])

    client.setRequestHandler('elicitation/create', () => ({ action: 'accept', content: { color: 'teal' } }))
    expect(textOf(await call('test_input_required_result_multi_round'))).toContain('teal')

    const stop = new AbortController()
    await expect(call('wait_for_cancel', {}, { signal: stop.signal, onprogress: () => stop.abort() })).rejects.toThrow()
    await expect.poll(async () => textOf(await call('count_cancelled'))).toBe('1')

    await listen(client, revision, WATCHED)
    await expect
      .poll(() => call('touch', { uri: WATCHED }).then(() => client.heard.map(({ params }) => params?.uri)))
      .toContain(WATCHED)
    await call('test_trigger_prompt_change')
    await expect.poll(client.methodsHeard).toContain('notifications/prompts/list_changed')
    await call('test_trigger_tool_change')
    await expect.poll(client.methodsHeard).toContain('notifications/tools/list_changed')
    const added = (await client.listTools()).tools.find(({ name }) => name.startsWith('up__added'))
    expect(textOf(await client.callTool({ name: added.name }))).toBe('New.')
  })
})

test('prompts and resources follow the grant, keep apart when names collide, and outlast a hung upstream', async () => {
  const { url } = await startServer({
    sources: {
      a: { mcp: fixture('--name', 'a'), prefix: false },
      b: { mcp: fixture('--name', 'b', '--legacy'), prefix: false },
      hung: { mcp: fixture('--hang', 'prompts/list'), forward: { 'X-User': 'caller.consumer' } },
      personal: { mcp: fixture(), forward: { 'X-User': 'caller.subject' } },
    },
    consumers: { ...consumer('all', { '*': '*' }), ...consumer('part', { 'a.test_*': '*', 'b.*': '*' }) },
  })
  const all = await connectHttp(url, MODERN, 'all')
  const prompt = async (client, name) => (await client.getPrompt({ name })).messages[0].content.text
  const read = async (client, uri) => (await client.readResource({ uri })).contents[0]

  const simple = async () =>
    (await all.listPrompts()).prompts.map(({ name }) => name).filter((name) => name.includes('simple'))
  await expect.poll(simple).toEqual(['test_simple_prompt', 'b__test_simple_prompt'])
  expect(await prompt(all, 'test_simple_prompt')).toContain('from a')
  expect(await prompt(all, 'b__test_simple_prompt')).toContain('from b')
  await expect(prompt(all, 'personal__test_simple_prompt')).rejects.toThrow('forbidden')
  const ref = { type: 'ref/prompt', name: 'b__test_prompt_with_arguments' } as const
  const { completion } = await all.complete({ ref, argument: { name: 'arg1', value: '' } })
  expect(completion.values).toEqual(['b test_prompt_with_arguments'])

  const qualified = 'toolcrib://b/test://static-text'
  await expect.poll(async () => (await all.listResources()).resources.map(({ uri }) => uri)).toContain(qualified)
  expect(await read(all, qualified)).toMatchObject({ uri: qualified, text: 'Static text from b.' })
  expect((await read(all, 'test://static-text')).text).toContain('from a')
  expect((await read(all, 'test://template/9/data')).text).toContain('ID: 9')
  expect((await read(all, 'unlisted://b')).text).toContain('from b')

  const part = await connectHttp(url, '1.x', 'part')
  expect(part.getInstructions()).toBe('# b\n\nHow to use b.')
  expect(await prompt(part, 'test_simple_prompt')).toContain('from b')
  await expect(prompt(part, 'a__test_simple_prompt')).rejects.toThrow('no prompt')
  await expect(read(part, 'toolcrib://a/test://static-text')).rejects.toThrow()
  await expect(read(part, 'unlisted://a')).rejects.toThrow()
})

test('only a caller whose list changed hears of it, and a revoked one loses its stream', async () => {
  const { url, cli } = await startServer({
    sources: { up: { mcp: fixture() } },
    consumers: { ...consumer('all', { 'up.*': '*' }), ...consumer('few', { 'up.test_*': '*' }) },
  })
  const [all, few] = await Promise.all([connectHttp(url, MODERN, 'all'), connectHttp(url, MODERN, 'few')])
  const [, subscription] = await Promise.all([listen(all, MODERN), listen(few, MODERN)])
  await all.callTool({ name: 'up__test_trigger_prompt_change' })
  await all.callTool({ name: 'up__test_trigger_tool_change' })
  await expect.poll(all.methodsHeard).toContain('notifications/tools/list_changed')
  expect((await cli('consumer', 'revoke', 'few')).code).toBe(0)
  await subscription.closed
  expect(few.heard).toEqual([])
})

test('a stdio client hears of changes again once its consumer is restored', async () => {
  const { folder, cli } = await startServer({
    sources: { up: { mcp: fixture() } },
    consumers: consumer('app', { 'up.*': '*' }),
  })
  const client = await connectStdio(folder, LEGACY, 'app')
  await cli('consumer', 'revoke', 'app')
  await expect.poll(() => client.listTools().catch(({ code }) => code)).toBe(-31_403)
  // Changes are compared once they have settled, which they have by the time that this command has run.
  await cli('status')
  client.heard.length = 0
  await cli('consumer', 'restore', 'app')
  await expect.poll(client.methodsHeard).toContain('notifications/tools/list_changed')
  client.heard.length = 0
  await client.callTool({ name: 'up__test_trigger_prompt_change' })
  await expect.poll(client.methodsHeard).toContain('notifications/prompts/list_changed')
})

test('a subscription outlasts a change to its source, and another client leaving', async () => {
  const config = (name) => ({
    sources: { up: { mcp: fixture('--name', name) } },
    consumers: consumer('app', { 'up.*': '*' }),
  })
  const { url, writeConfig } = await startServer(config('first'))
  const [staying, leaving] = await Promise.all([connectHttp(url, '1.x', 'app'), connectHttp(url, '1.x', 'app')])
  for (const client of [staying, leaving]) await client.subscribeResource({ uri: WATCHED })
  await leaving.unsubscribeResource({ uri: WATCHED })
  writeConfig(config('second'))
  await expect
    .poll(async () => (await staying.readResource({ uri: 'test://static-text' })).contents[0].text)
    .toContain('second')
  const touch = () => staying.callTool({ name: 'up__touch', arguments: { uri: WATCHED } })
  await expect.poll(() => touch().then(staying.methodsHeard)).toContain('notifications/resources/updated')
  expect(leaving.methodsHeard()).not.toContain('notifications/resources/updated')
})

test('an update of a part of a resource is announced as one of the resource', async () => {
  const { url } = await startServer({
    sources: { up: { mcp: fixture('--legacy') } },
    consumers: consumer('app', { 'up.*': '*' }),
  })
  const client = await connectHttp(url, MODERN, 'app')
  await client.listen({ resourceSubscriptions: ['test://folder', WATCHED] })
  for (const uri of ['test://folder-2', WATCHED, 'test://folder/file'])
    await client.callTool({ name: 'up__touch', arguments: { uri } })
  await expect.poll(() => client.heard.map(({ params }) => params?.uri)).toEqual([WATCHED, 'test://folder'])
})

test.for([MODERN, LEGACY])('a %s client gets no malformed prompt, and at most 100 completions', async (revision) => {
  const values = Array.from({ length: 101 }, (_, index) => `v${index}`)
  const answers = {
    'prompts/list': { prompts: [{ name: 'bad' }] },
    'prompts/get': { messages: [{ role: 'system', content: 'Hello.' }] },
    'completion/complete': { completion: { values, total: 101 } },
  }
  const capabilities = { tools: {}, prompts: {}, completions: {} }
  const { mcp } = await startUpstream({ revision: 'legacy', capabilities, answers })
  const { url } = await startServer({ sources: { up: { mcp } }, consumers: consumer('app', { '*': '*' }) })
  const client = await connectHttp(url, revision, 'app')
  await expect(client.getPrompt({ name: 'up__bad' })).rejects.toThrow('not a valid MCP prompt')
  const ref = { type: 'ref/prompt', name: 'up__bad' } as const
  const { completion } = await client.complete({ ref, argument: { name: 'a', value: '' } })
  expect(completion).toEqual({ values: values.slice(0, 100), total: 101, hasMore: true })
})

test('a resource that no list holds is looked for past an upstream that answers with nothing', async () => {
  const answers = { 'resources/list': { resources: [] }, 'resources/read': { contents: [] } }
  const empty = await startUpstream({ revision: 'legacy', capabilities: { tools: {}, resources: {} }, answers })
  const { url } = await startServer({
    sources: { a: { mcp: empty.mcp }, b: { mcp: fixture('--name', 'b') } },
    consumers: consumer('app', { '*': '*' }),
  })
  const client = await connectHttp(url, MODERN, 'app')
  expect((await client.readResource({ uri: 'unlisted://b' })).contents[0].text).toContain('from b')
  await expect(client.readResource({ uri: 'unlisted://c' })).rejects.toMatchObject({ code: -32_602 })
})

test.for([MODERN, LEGACY])(
  "log and progress messages reach a %s client without the source's secrets",
  async (revision) => {
    const { url } = await startServer({
      sources: { up: { mcp: { ...fixture(), env: { API_KEY: 'key-of-the-operator' } } } },
      consumers: consumer('app', { 'up.*': '*' }),
    })
    const client = await connectHttp(url, revision, 'app')
    if (revision === LEGACY) await client.setLoggingLevel('info')
    const _meta = revision === MODERN ? { 'io.modelcontextprotocol/logLevel': 'info' } : undefined
    const steps = []
    await client.callTool({ name: 'up__log_key', _meta }, { onprogress: ({ message }) => steps.push(message) })
    expect(steps).toEqual(['Sending [API_KEY]'])
    expect(client.heard.filter(({ method }) => method === 'notifications/message')).toMatchObject([
      { params: { level: 'info', data: { attempt: 1, lines: ['Sending [API_KEY]', null] } } },
    ])
  },
)

test('a call that an older upstream fails for want of an answer names the capability, in the revision that can', async () => {
  const { url } = await startServer({
    sources: { up: { mcp: fixture('--legacy') } },
    consumers: consumer('app', { 'up.*': '*' }),
  })
  const call = async (revision) =>
    (await connectHttp(url, revision, 'app')).callTool({ name: 'up__test_missing_capability' })
  await expect(call(MODERN)).rejects.toMatchObject({ code: -32_021, data: { requiredCapabilities: { sampling: {} } } })
  expect(await call(LEGACY)).toMatchObject({ isError: true })
})

test.for([
  [-32_042, 'legacy', -32_042],
  [-32_042, 'modern', -32_603],
  [-32_021, 'modern', -32_021],
  [-32_020, 'modern', -32_603],
  [-32_001, 'legacy', -32_603],
  [-32_602, 'modern', -32_602],
  [404, 'modern', 404],
] as const)("an upstream's error %i reaches a %s client as %i", ([code, era, expected]) => {
  const error = new SourceError('tool_error', 'No.', { rpc: { code, message: 'No.' } })
  expect(toWireError(error, silentLogger, era)).toMatchObject({ code: expected, message: 'No.' })
})

test('stdio answers piped requests, keeps big integers, and names a bad line', async () => {
  const BIG = '12345678901234567891'
  const rawResult = `{"content":[],"structuredContent":{"total":${BIG}}}`
  const upstream = await startUpstream({ tools: [{ name: 'sum', does: { rawResult } }] })
  const config = { sources: { up: { mcp: upstream.mcp } }, consumers: consumer('app', { 'up.*': '*' }) }
  const call = `{"jsonrpc":"2.0","id":${BIG},"method":"tools/call","params":{"name":"up__sum","arguments":{"n":-${BIG}}}}`
  const cwd = scratchFolder({ 'toolcrib.yaml': JSON.stringify(config) })
  const { code, stdout } = await runCli(['stdio'], { cwd, input: `{\r\n\r\n${call}` })
  const [refusal, answer] = stdout.split('\n')
  expect(JSON.parse(refusal)).toEqual({ jsonrpc: '2.0', error: { code: -32_700, message: expect.any(String) } })
  expect(answer).toContain(`"id":${BIG}`)
  expect(answer).toContain(`"total":${BIG}`)
  expect(upstream.received('tools/call')[0].raw).toContain(`"n":-${BIG}`)
  expect(code).toBe(0)
})

const QUESTION = {
  method: 'elicitation/create',
  params: { message: 'Go on?', requestedSchema: { type: 'object', properties: {} } },
}

test('the answer to a question goes to the version that asked, and to no other after a rollback', async () => {
  const deploy = (description) =>
    startUpstream({ transport: 'http', tools: [{ name: 'ask', description, does: { ask: QUESTION } }] })
  const [blue, green] = await Promise.all([deploy('Asks.'), deploy('Asks again.')])
  const { url, api } = await startServer({
    sources: {
      blue: { mcp: blue.mcp, namespace: 'up', version: '1.0.0' },
      green: { mcp: green.mcp, namespace: 'up', version: '1.0.1', release: 'manual' },
    },
    consumers: consumer('app', { 'up.*': '*' }),
  })
  await api('POST /v1/rollouts', { target: 'up.ask@1.0.1', steps: [50, 100], advance: 'manual' })
  await api('POST /v1/rollouts/{id}/promote', { id: 'up.ask' })
  let meanwhile = async () => {}
  const clients = await Promise.all(
    [MODERN, LEGACY].map(async (revision) => {
      const client = await connectHttp(url, revision, 'app', { capabilities: { elicitation: {} } })
      client.setRequestHandler('elicitation/create', () => meanwhile().then(() => ({ action: 'accept', content: {} })))
      return client
    }),
  )
  const rounds = (upstream, isAnswer) =>
    upstream
      .received('tools/call')
      .filter(({ params }) => 'inputResponses' in params === isAnswer)
      .map(({ params }) => params.arguments.n)
  for (let n = 0; n < 40; n++) await clients[n % 2].callTool({ name: 'up__ask', arguments: { n } })
  for (const upstream of [blue, green]) {
    expect(rounds(upstream, false)).not.toEqual([])
    expect(rounds(upstream, true)).toEqual(rounds(upstream, false))
  }

  let result
  for (let n = 40; !result?.isError && n < 100; n++) {
    meanwhile = async () => {
      if (rounds(green, false).includes(n)) await api('POST /v1/rollouts/{id}/abort', { id: 'up.ask' })
    }
    result = await clients[0].callTool({ name: 'up__ask', arguments: { n } })
  }
  expect(textOf(result)).toMatch(/^stale_definition/)
  expect(rounds(blue, true)).toEqual(rounds(blue, false))
  expect(rounds(green, true)).toEqual(rounds(green, false).slice(0, -1))
})

test.for(['http', 'stdio'])(
  'over %s, a client that gives up on a question cancels the call that asked',
  async (way) => {
    const upstream = await startUpstream({ revision: 'legacy', tools: [{ name: 'ask', does: { ask: QUESTION } }] })
    const config = { sources: { up: { mcp: upstream.mcp } }, consumers: consumer('app', { 'up.*': '*' }) }
    const capabilities = { elicitation: {} }
    const client = await (way === 'http'
      ? connectHttp((await startServer(config)).url, LEGACY, 'app', { capabilities })
      : connectStdio(scratchFolder({ 'toolcrib.yaml': JSON.stringify(config) }), LEGACY, 'app', capabilities))
    const stop = new AbortController()
    for (const answer of [() => new Promise(() => stop.abort()), () => Promise.reject(new Error('No screen.'))]) {
      client.setRequestHandler('elicitation/create', answer)
      await client
        .callTool({ name: 'up__ask' }, { signal: stop.signal.aborted ? undefined : stop.signal })
        .catch(() => {})
      await expect
        .poll(() => upstream.received('notifications/cancelled').map(({ params }) => params.requestId))
        .toContain(upstream.received('tools/call').at(-1).id)
    }
    expect(upstream.received('tools/call')).toHaveLength(2)
  },
)
