import { spawn } from 'node:child_process'
import { once } from 'node:events'
import { join } from 'node:path'
import { expect, onTestFinished, test } from 'vitest'
import { ROOT } from '../support/needs.ts'
import { scratchFolder } from '../support/scratch.ts'
import { mountSource, said } from '../support/sources.ts'

async function mountSdkServer(major: string, transport: string) {
  const args = [join(ROOT, 'test/fixtures/upstream-sdk.js'), major, transport]
  if (transport === 'stdio') return mountSource({ mcp: { command: process.execPath, args } })
  const server = spawn(process.execPath, args, { stdio: ['pipe', 'pipe', 'inherit'] })
  onTestFinished(() => void server.kill())
  const port = String((await once(server.stdout, 'data'))[0]).trim()
  return mountSource({ mcp: { url: `http://127.0.0.1:${port}/mcp` } })
}

test.each([
  ['2', 'stdio', '2026-07-28'],
  ['2', 'http', '2026-07-28'],
  ['1', 'stdio', '2025-11-25'],
  ['1', 'http', '2025-11-25'],
  ['1', 'sse', '2025-11-25'],
])('SDK %s on %s speaks %s', async (major, transport, version) => {
  const { source, call, request, names, seen } = await mountSdkServer(major, transport)
  expect(await names()).toEqual(expect.arrayContaining(['add', 'grow', 'work', 'ask']))
  expect(source.features).toMatchObject({ version, instructions: 'Add, then ask.' })

  expect((await request('prompts/get', { name: 'greet' })).messages[0].content.text).toBe('Hello')
  expect((await request('resources/read', { uri: 'note://one' })).contents).toEqual([
    { uri: 'note://one', text: 'One' },
  ])

  const notes: any[] = []
  await call('work', {}, { relay: { logLevel: 'info', notify: ({ params }) => notes.push(params) } })
  expect(notes).toMatchObject([{ data: 'working' }, { progress: 1, total: 2 }])

  const clientCapabilities = { elicitation: { form: {} } }
  const { inputRequests, requestState } = await call('ask', {}, { relay: { clientCapabilities } })
  expect(Object.values(inputRequests)).toMatchObject([{ params: { message: 'Which colour?' } }])
  const answer = { action: 'accept', content: { colour: 'blue' } }
  const inputResponses = { [Object.keys(inputRequests)[0]]: answer }
  expect(said(await call('ask', {}, { relay: { clientCapabilities, requestState, inputResponses } }))).toEqual(answer)

  expect(seen.toolsChanged).toBe(0)
  await call('grow')
  await expect.poll(() => seen.toolsChanged).toBeGreaterThan(0)
  expect(await names()).toContain('extra')

  // The definition used here marks no header, so a server that requires one has to be listed again first.
  expect(await call('add', { a: 2, b: 3 })).toEqual({
    content: [{ type: 'text', text: '5' }],
    structuredContent: { sum: 5 },
  })
})

test('resumes a stream that the server broke off', async () => {
  const { call } = await mountSdkServer('1', 'http')
  expect(said(await call('poll'))).toBe('resumed')
})

test('the official filesystem server keeps to its folder', async () => {
  const folder = scratchFolder({ 'a.txt': 'żółw' })
  const server = join(ROOT, 'node_modules/@modelcontextprotocol/server-filesystem/dist/index.js')
  const { call } = mountSource({ mcp: { command: process.execPath, args: [server, folder] } })
  const relay = { clientCapabilities: { roots: {} } }
  expect((await call('read_text_file', { path: join(folder, 'a.txt') }, { relay })).content[0].text).toBe('żółw')
  expect(await call('read_text_file', { path: join(ROOT, 'package.json') }, { relay })).toMatchObject({ isError: true })
})
