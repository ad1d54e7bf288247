import { RESOURCE_MIME_TYPE } from '@modelcontextprotocol/ext-apps/server'
import { expect, test } from 'vitest'
import { ROOT } from '../support/needs.ts'
import { startServer } from '../support/server.ts'
import { startUpstream } from '../support/upstream.ts'
import { connectHttp, LEGACY, MODERN, textOf, tokenOf } from './support.ts'

/** The first example of the extension's own repository, and the URI of its page. */
const EXAMPLE = `${ROOT}node_modules/@modelcontextprotocol/server-basic-vanillajs/dist/index.js`
const PAGE = 'ui://get-time/mcp-app.html'
const UI = 'io.modelcontextprotocol/ui'

const consumer = (name: string, patterns: string[], rest = {}) => ({
  [name]: { token: tokenOf(name), tools: Object.fromEntries(patterns.map((pattern) => [pattern, '*'])), ...rest },
})

test('each page is shown for its own tool, and can call its own server', async () => {
  const other = await startUpstream({
    revision: 'legacy',
    capabilities: { tools: {}, resources: {} },
    tools: [
      { name: 'get-time', _meta: { ui: { resourceUri: PAGE } } },
      { name: 'refresh', _meta: { ui: { visibility: ['app'] } } },
      { name: 'erase', _meta: { ui: { visibility: ['model'] } } },
    ],
    answers: { 'resources/read': { contents: [{ uri: PAGE, mimeType: RESOURCE_MIME_TYPE, text: 'The other page' }] } },
  })
  const { url } = await startServer({
    sources: {
      clock: { mcp: { command: process.execPath, args: [EXAMPLE, '--stdio'], perCaller: false } },
      other: { mcp: other.mcp },
    },
    consumers: {
      ...consumer('one', ['clock.get-time'], { expose: 'search' }),
      ...consumer('both', ['clock.*', 'other.*']),
    },
  })
  expect(other.received('initialize')[0].params.capabilities.extensions[UI].mimeTypes).toEqual([RESOURCE_MIME_TYPE])
  const pageOf = async (client, name: string) => {
    const { resourceUri: uri } = (await client.listTools()).tools.find((tool) => tool.name === name)._meta.ui
    const [content] = (await client.readResource({ uri })).contents
    expect([uri, content.uri, content.mimeType]).toEqual([expect.stringMatching(/^ui:\/\//), uri, RESOURCE_MIME_TYPE])
    return { uri, text: content.text }
  }

  for (const revision of [MODERN, LEGACY]) {
    const one = await connectHttp(url, revision, 'one')
    expect(one.getServerCapabilities()?.extensions).toHaveProperty([UI])
    expect(await pageOf(one, 'clock__get-time')).toEqual({
      uri: PAGE,
      text: expect.stringContaining('<!DOCTYPE html>'),
    })
    expect((await one.callTool({ name: 'get-time' })).structuredContent).toHaveProperty('time')
    await expect(one.callTool({ name: 'refresh' })).rejects.toThrow('unknown_tool')
    await expect(one.readResource({ uri: 'ui://toolcrib/other/get-time/mcp-app.html' })).rejects.toThrow()

    const both = await connectHttp(url, revision, 'both')
    expect((await pageOf(both, 'clock__get-time')).text).toContain('<!DOCTYPE html>')
    expect((await pageOf(both, 'other__get-time')).text).toBe('The other page')
    expect(JSON.parse(textOf(await both.callTool({ name: 'refresh' }))).tool).toBe('refresh')
    await expect(both.callTool({ name: 'erase' })).rejects.toThrow('unknown_tool')
    expect(textOf(await both.callTool({ name: 'get-time' }))).toContain('Call one of clock__get-time, other__get-time')
  }
})

test("a page's call never goes to another app because its own tool is not granted", async () => {
  const app = await startUpstream({
    tools: [
      { name: 'show', _meta: { ui: { resourceUri: PAGE } } },
      { name: 'save', _meta: { ui: { visibility: ['app'] } } },
    ],
  })
  const { url } = await startServer({
    sources: { notes: { mcp: app.mcp }, mail: { mcp: app.mcp } },
    consumers: { ...consumer('partly', ['notes.show', 'mail.*']), ...consumer('mail', ['mail.*']) },
  })
  const save = async (name: string) => textOf(await (await connectHttp(url, MODERN, name)).callTool({ name: 'save' }))
  expect(await save('partly')).toContain('nothing was run. Call one of mail__save.')
  expect(app.received('tools/call')).toEqual([])
  expect(JSON.parse(await save('mail')).tool).toBe('save')
})
