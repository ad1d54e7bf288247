import { expect, test } from 'vitest'
import { createApi } from '../../src/client/api.ts'
import { openCrib, takes } from '../support/crib.ts'
import { startUpstream } from '../support/upstream.ts'
import { openServer } from '../telemetry/support.ts'
import { connectHttp, MODERN, textOf, tokenOf } from './support.ts'

const FOR_APPS = { ui: { visibility: ['app'] } }

test('no meta-tool changes what a call means, or gets round a mark for the client', async () => {
  const tools = [
    { name: 'purge', description: 'Purges files.', inputSchema: takes('prefix?') },
    { name: 'redraw', description: 'Redraws files.', _meta: FOR_APPS },
    { name: 'share', description: 'Shares files.', _meta: { 'anthropic/requiresUserInteraction': true } },
  ]
  const upstream = await startUpstream({ transport: 'http', tools })
  const consumerOf = (name, expose) => ({ token: tokenOf(name), tools: { 'files.*': '*' }, expose })
  const consumers = {
    seeker: consumerOf('seeker', 'search'),
    app: consumerOf('app', 'all'),
    coder: consumerOf('coder', 'code'),
  }
  const { url } = await openServer({ sources: { files: { mcp: upstream.mcp } }, consumers })
  const [seeker, app, coder] = await Promise.all(
    ['seeker', 'app', 'coder'].map((name) => connectHttp(url, MODERN, name)),
  )
  const ask = async (name: string, args: object) => textOf(await seeker.callTool({ name, arguments: { ...args } }))
  const namesOf = async (client) => (await client.listTools()).tools.map(({ name }) => name)
  const found = JSON.parse(await ask('search_tools', { query: 'files' })).tools
  const handleOf = (name) => found.find(({ id }) => id === `files.${name}`).handle

  for (const stray of [{ prefix: '/drafts' }, { args: { prefix: '/drafts' } }, { arguments: {}, prefix: '/drafts' }]) {
    expect(await ask('call_tool', { handle: handleOf('purge'), ...stray })).toMatch(
      /^invalid_arguments: There is no such key as "(prefix|args)". The shape is \{"handle": "…", "arguments"/,
    )
  }
  expect(await ask('search_tools', { query: 'files', namespace: 'mail' })).toContain('The shape is {"query": …')
  expect(await ask('describe_tool', { id: 'files.purge', version: '2' })).toMatch(/^invalid_arguments/)

  expect(found.map(({ id }) => id).sort()).toEqual(['files.purge', 'files.share'])
  expect(await ask('describe_tool', { id: 'files.redraw' })).toMatch(/^unknown_tool/)
  const { handle } = await createApi({ url, token: tokenOf('app') })('POST /v1/resolve', { tool: 'files.redraw' })
  expect(await ask('call_tool', { handle })).toMatch(/^unknown_tool/)
  expect(await ask('call_tool', { handle: handleOf('share') })).toContain('Call the tool files__share itself')
  const script = async (name: string) =>
    textOf(await coder.callTool({ name: 'run_code', arguments: { code: `return await tools.files__${name}({})` } }))
  expect(await script('redraw')).toContain('unknown_tool')
  expect(await script('share')).toContain('Call the tool files__share itself')
  expect(await namesOf(coder)).toContain('files__share')
  expect(upstream.received('tools/call')).toEqual([])

  expect((await namesOf(seeker)).filter((name) => name.startsWith('files__'))).toEqual(['files__share'])
  expect(await namesOf(app)).toContain('files__redraw')
  await ask('files__share', {})
  await app.callTool({ name: 'files__redraw', arguments: {} })
  expect(upstream.received('tools/call').map(({ params }) => params.name)).toEqual(['share', 'redraw'])
})

test("a tool for apps is in no turn of a library's task", async () => {
  const crib = await openCrib()
  const tool = { description: 'Draws a chart.', inputSchema: takes(), run: () => 'drawn' }
  await crib.register([
    { ...tool, id: 'charts.draw' },
    { ...tool, id: 'charts.redraw', _meta: FOR_APPS },
  ])
  const turn = await crib.task().turn({ format: 'anthropic', preload: ['charts.*'], query: 'chart' })
  expect(JSON.stringify(turn.tools).match(/charts__\w+/g)).toEqual(['charts__draw'])
})

test("call_tool takes a hit's name, and its advice on a stale definition can be followed", async () => {
  const tools = [{ name: 'find', description: 'Finds files.', inputSchema: takes('name') }]
  const upstream = await startUpstream({ transport: 'http', tools })
  const consumers = { seeker: { token: tokenOf('seeker'), tools: { 'files.*': '*' }, expose: 'search' } }
  const { url } = await openServer({ sources: { files: { mcp: upstream.mcp } }, consumers })
  const seeker = await connectHttp(url, MODERN, 'seeker')
  const ask = async (name: string, args: object) => textOf(await seeker.callTool({ name, arguments: { ...args } }))
  const [hit] = JSON.parse(await ask('search_tools', { query: 'find', category: 'files' })).tools

  await ask('call_tool', { handle: hit.name, arguments: { name: 'a' } })
  await ask('call_tool', { name: hit.name, arguments: { name: 'b' } })
  const stale = await ask('call_tool', {
    handle: hit.handle.replace(/#.*/, (digest) => digest.replace(/\w/g, '0')),
    arguments: { name: 'c' },
  })
  expect(stale).toMatch(/^stale_definition/)
  const [, handle] = /Use call_tool again with the handle (\S+),/.exec(stale)!
  await ask('call_tool', { handle, arguments: { name: 'd' } })
  expect(upstream.received('tools/call').map(({ params }) => params.arguments.name)).toEqual(['a', 'b', 'd'])
})
