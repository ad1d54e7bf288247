import { pathToFileURL } from 'node:url'
import { expect, test } from 'vitest'
import { ROOT } from '../support/needs.ts'
import { scratchFolder } from '../support/scratch.ts'
import { startServer } from '../support/server.ts'
import { connectHttp, LEGACY, MODERN, textOf, tokenOf } from './support.ts'

const SERVER = `${ROOT}node_modules/@modelcontextprotocol/server-filesystem/dist/index.js`
const filesystem = (...folders: string[]) => ({ mcp: { command: process.execPath, args: [SERVER, ...folders] } })
const consumers = Object.fromEntries(
  ['ann', 'bob'].map((name) => [name, { token: tokenOf(name), tools: { '*': '*' } }]),
)

async function openAs(url: string, revision: string, consumer: string, root: string) {
  const client = await connectHttp(url, revision, consumer, { capabilities: { roots: {} } })
  client.setRequestHandler('roots/list', () => ({ roots: [{ uri: pathToFileURL(root).href }] }))
  return async (source: string, path: string) =>
    textOf(await client.callTool({ name: `${source}__read_text_file`, arguments: { path } })).slice(0, 13)
}

test("each caller's own process gets its roots, but none outside the folders that the operator named", async () => {
  const folder = scratchFolder({ 'ann/a.txt': "Ann's", 'bob/b.txt': "Bob's" })
  const [anns, bobs] = [`${folder}/ann/a.txt`, `${folder}/bob/b.txt`]
  const { url } = await startServer({ sources: { free: filesystem(), kept: filesystem(`${folder}/bob`) }, consumers })
  const ann = await openAs(url, LEGACY, 'ann', `${folder}/ann`)
  const bob = await openAs(url, MODERN, 'bob', `${folder}/bob`)
  expect([await ann('free', anns), await bob('free', bobs)]).toEqual(["Ann's", "Bob's"])
  expect([await ann('free', bobs), await bob('free', anns), await ann('kept', anns)]).toEqual(
    Array(3).fill('Access denied'),
  )
})

test('the roots of a client that may be on another machine open nothing', async () => {
  const folder = scratchFolder({ 'a.txt': 'Private' })
  const { url } = await startServer({
    server: { hosts: ['tools.example.com'] },
    sources: { free: filesystem() },
    consumers,
  })
  expect(await (await openAs(url, LEGACY, 'ann', folder))('free', `${folder}/a.txt`)).toBe('Access denied')
})
