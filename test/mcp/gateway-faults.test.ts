// What users of MCP gateways report, each through the built command. Cancellation is in protocol.test.ts.
import { expect, test } from 'vitest'
import { takes } from '../support/crib.ts'
import { startServer } from '../support/server.ts'
import { startUpstream } from '../support/upstream.ts'
import { connectHttp, ENVELOPE, HEADERS, LEGACY, MODERN, textOf, textsOf, tokenOf } from './support.ts'

const consumers = Object.fromEntries(
  ['ann', 'bob'].map((name) => [name, { token: tokenOf(name), tools: { '*': '*' } }]),
)

const namesOf = async (client) => (await client.listTools()).tools.map(({ name }) => name)

/** The answer's text, which no client has parsed. */
async function post(url, name, args, _meta = {}) {
  const meta = JSON.stringify({ ...ENVELOPE, ..._meta })
  const body = `{"jsonrpc":"2.0","id":1,"method":"tools/call","params":{"name":"${name}","arguments":${args},"_meta":${meta}}}`
  const routing = { 'mcp-protocol-version': MODERN, 'mcp-method': 'tools/call', 'mcp-name': name }
  const headers = { ...HEADERS, ...routing, authorization: `Bearer ${tokenOf('ann')}` }
  return (await textsOf(await fetch(`${url}/mcp`, { method: 'POST', headers, body }))).at(-1)
}

test('a list holds every page under names that fit, whatever else is malformed, silent or dead', async () => {
  const long = 'fetch_the_quarterly_revenue_report_of_one_region_by_product_line_'
  const good = ['first', `${long}a`, `${long}b`, 'a.b', 'a-b', 'a_b', 'last']
  const bad = [
    null,
    { name: 7 },
    { name: 'no_object', inputSchema: { type: 'string' } },
    { name: 'bad_keyword', inputSchema: { type: 'object', properties: { a: { type: 'text' } } } },
    { name: 'bad_hint', annotations: { readOnlyHint: 'yes' } },
    { name: 'bad_icons', icons: 'none' },
  ]
  const [up, dead, silent] = await Promise.all([
    startUpstream({ pageSize: 2, tools: [...bad, ...good.map((name) => ({ name }))] }),
    startUpstream({ transport: 'http' }),
    startUpstream(),
  ])
  const { url, cli } = await startServer({
    sources: { up: { mcp: up.mcp }, dead: { mcp: dead.mcp }, silent: { mcp: silent.mcp } },
    consumers,
  })
  await dead.stop()
  silent.update({ ignores: ['tools/list', 'server/discover'] })
  await expect.poll(() => silent.received('tools/list').length).toBeGreaterThan(1)

  for (const revision of [MODERN, '1.x']) {
    const client = await connectHttp(url, revision, 'ann')
    const names = (await namesOf(client)).filter((name) => name.startsWith('up__'))
    for (const name of names) expect(name).toMatch(/^[\w-]{1,48}$/)
    const reached = await Promise.all(
      names.map(async (name) => JSON.parse(textOf(await client.callTool({ name }))).tool),
    )
    expect(new Set(reached)).toEqual(new Set([...good, 'bad_keyword', 'bad_hint', 'bad_icons']))
  }
  expect((await cli('status')).stdout).toContain('no_object (malformed)')
})

test('a definition that is loose but plain in meaning costs no client its list, and is still enforced', async () => {
  const withField = (field) => ({ type: 'object', properties: { field } })
  const looseSchemas = [
    { properties: {} },
    { type: 'object', properties: [], required: null },
    { type: 'object', properties: null, required: true },
    { type: 'object', properties: { any: true, none: false } },
    { type: 'object', id: 'result' },
    ...[
      { type: 'string', pattern: String.raw`^[a-z]\_\-$` },
      { patternProperties: { [String.raw`\_`]: {} } },
      { type: 'string', required: true },
      { type: 'number', minimum: 0, exclusiveMinimum: true },
      { type: 'string', maxLength: null, format: null },
      { type: ['string', null] },
      { enum: [] },
      { nullable: true },
      { type: 'null', nullable: false },
      { type: 'array', items: { type: 'object', properties: [] } },
    ].map(withField),
  ]
  const does = { result: { content: [], structuredContent: {} } }
  const loose = [
    ...looseSchemas.map((schema) => ({ inputSchema: schema, outputSchema: schema })),
    { annotations: { title: null, readOnlyHint: true } },
    { icons: [{ src: 'data:,', sizes: '48x48' }] },
    { execution: { taskSupport: 'sometimes' } },
  ].map((fields, index) => ({ name: `t${index}`, ...fields, does }))
  const wrong = { result: { content: [], structuredContent: { field: 1 } } }
  const checked = { name: 'checked', outputSchema: withField({ type: 'string', required: true }), does: wrong }
  const up = await startUpstream({ tools: [...loose, checked] })
  const { url } = await startServer({ sources: { up: { mcp: up.mcp } }, consumers })

  for (const revision of [MODERN, LEGACY, '1.x']) {
    const client = await connectHttp(url, revision, 'ann')
    expect(await namesOf(client)).toHaveLength(loose.length + 1)
    const results = await Promise.all(loose.map(({ name }) => client.callTool({ name: `up__${name}` })))
    expect(results.filter(({ isError }) => isError)).toEqual([])
    expect(textOf(await client.callTool({ name: 'up__checked' }))).toMatch(/^invalid_output/)
  }
})

test('callers keep their own upstream sessions, which are opened again when forgotten or restarted', async () => {
  const up = await startUpstream({ transport: 'http', revision: 'legacy', stateful: true })
  const { url } = await startServer({ sources: { up: { mcp: up.mcp } }, consumers })
  const [ann, bob] = await Promise.all([connectHttp(url, MODERN, 'ann'), connectHttp(url, '1.x', 'bob')])
  async function sessionOf(client) {
    expect(textOf(await client.callTool({ name: 'up__echo' }))).toContain('"tool":"echo"')
    return up.received('tools/call').at(-1).headers['mcp-session-id']
  }
  const first = await sessionOf(ann)
  expect(await sessionOf(bob)).not.toBe(first)
  expect(await sessionOf(ann)).toBe(first)

  up.update({ epoch: 1, announce: [] })
  expect(await sessionOf(ann)).not.toBe(first)

  await up.stop()
  up.update({ tools: [{ name: 'successor' }] })
  await up.start()
  await expect.poll(() => namesOf(bob)).toEqual(['up__successor'])
})

test('definitions, arguments and results arrive as they were sent, and are judged by their own rules', async () => {
  const BIG = '12345678901234567891'
  const tree = { type: 'object', properties: { children: { type: 'array', items: { $ref: '#/$defs/tree' } } } }
  const inputSchema = { type: 'object', properties: { root: { $ref: '#/$defs/tree' } }, $defs: { tree } }
  const outputSchema = { type: 'object', properties: { total: { type: 'integer' } }, required: ['total'] }
  const rich = { inputSchema, outputSchema, _meta: { 'com.example/team': 'data' } }
  const image = '{"type":"image","data":"AAAA","mimeType":"image/png","_meta":{"com.example/alt":"A dot"}}'
  const rawResult = `{"content":[${image}],"structuredContent":{"total":${BIG}},"_meta":{"com.example/rows":3}}`
  const draft7 = {
    $schema: 'http://json-schema.org/draft-07/schema#',
    type: 'object',
    properties: { pair: { type: 'array', items: [{ type: 'string' }, { type: 'number' }], additionalItems: false } },
  }
  const up = await startUpstream({
    transport: 'http',
    tools: [
      { name: 'rich', ...rich, does: { rawResult } },
      { name: 'old', inputSchema: draft7 },
      { name: 'fails', outputSchema, does: { result: { content: [{ type: 'text', text: 'No.' }], isError: true } } },
    ],
  })
  const { url } = await startServer({ sources: { up: { mcp: up.mcp } }, consumers })
  const client = await connectHttp(url, '1.x', 'ann')
  const call = async (name, args) => textOf(await client.callTool({ name, arguments: args }))
  expect((await client.listTools()).tools.find(({ name }) => name === 'up__rich')).toMatchObject(rich)

  const traceparent = `00-${'a'.repeat(32)}-${'b'.repeat(16)}-01`
  const extensions = { 'io.modelcontextprotocol/tasks': {}, 'com.example/charts': {} }
  const _meta = { traceparent, 'io.modelcontextprotocol/clientCapabilities': { extensions } }
  const answer = await post(url, 'up__rich', `{"n":${BIG}}`, _meta)
  for (const part of [image, `"structuredContent":{"total":${BIG}}`, '"com.example/rows":3'])
    expect(answer).toContain(part)
  const [sent] = up.received('tools/call')
  expect(sent.raw).toContain(`"arguments":{"n":${BIG}}`)
  expect([sent.headers.traceparent, sent.params._meta.traceparent]).toEqual([traceparent, traceparent])
  // It is the gateway that would follow a task, and this upstream makes none.
  expect(sent.params._meta['io.modelcontextprotocol/clientCapabilities']).toEqual({
    extensions: { 'com.example/charts': {} },
  })

  expect(await call('up__old', { pair: ['a', 1] })).toContain('"tool":"old"')
  expect(await call('up__old', { pair: ['a', 1, 2] })).toMatch(/^invalid_arguments/)
  expect(await call('up__fails', {})).toBe('No.')
  expect(await call('up__rich', { root: '{"children":[]}' })).toMatch(/^invalid_arguments.*root.*JSON/)
})

test('a noisy command goes on serving, and a write that timed out is cancelled and not sent again', async () => {
  const noise = { stdout: 'Connected to the database.\nWorking... ', stderr: `${'x'.repeat(1023)}\n`, times: 4096 }
  const up = await startUpstream({
    tools: [
      { name: 'noisy', does: noise },
      { name: 'pay', inputSchema: takes('order'), does: { hang: true } },
    ],
  })
  const { url } = await startServer({
    sources: { loud: { mcp: up.mcp }, slow: { mcp: up.mcp, timeout: '300ms' } },
    consumers,
  })
  const client = await connectHttp(url, MODERN, 'ann')
  await expect.poll(() => namesOf(client)).toContain('slow__pay')
  const late = await client.callTool({ name: 'slow__pay', arguments: { order: '1' } })
  expect(textOf(late)).toMatch(/^timeout.*may have taken effect/)
  for (let round = 0; round < 2; round++)
    expect(textOf(await client.callTool({ name: 'loud__noisy' }))).toContain('"tool":"noisy"')
  const paid = () => up.received('tools/call').filter(({ params }) => params.name === 'pay')
  await expect
    .poll(() => up.received('notifications/cancelled').map(({ pid, params }) => [pid, params.requestId]))
    .toContainEqual([paid()[0]?.pid, paid()[0]?.id])
  expect(paid()).toHaveLength(1)
})

test('a result with null for the fields that are not set reaches a client that would throw on it', async () => {
  const unset = { annotations: null, _meta: null }
  const content = [
    { type: 'text', text: 'Done.', ...unset },
    { type: 'resource', resource: { uri: 'file:///a', text: 'A', mimeType: null }, _meta: { owner: null } },
  ]
  const tools = [{ name: 'get', does: { result: { content, isError: null } } }]
  const up = await startUpstream({ transport: 'http', tools })
  const { url } = await startServer({ sources: { up: { mcp: up.mcp } }, consumers })
  const result = await (await connectHttp(url, '1.x', 'ann')).callTool({ name: 'up__get' })
  expect(result.isError).toBe(false)
  expect(result.content).toEqual([
    { type: 'text', text: 'Done.' },
    { type: 'resource', resource: { uri: expect.any(String), text: 'A' }, _meta: { owner: null } },
  ])
})
