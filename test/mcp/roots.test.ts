import { pathToFileURL } from 'node:url'
import { expect, test } from 'vitest'
import { ROOT } from '../support/needs.ts'
import { scratchFolder } from '../support/scratch.ts'
import { startServer } from '../support/server.ts'
import { connectHttp, connectStdio, fixture, LEGACY, MODERN, textOf, tokenOf } from './support.ts'

const SERVER = `${ROOT}node_modules/@modelcontextprotocol/server-filesystem/dist/index.js`
const filesystem = (...folders: string[]) => ({ mcp: { command: process.execPath, args: [SERVER, ...folders] } })
const consumers = Object.fromEntries(
  ['ann', 'bob'].map((name) => [name, { token: tokenOf(name), tools: { '*': '*' } }]),
)

function readerOf(client, root: string) {
  client.setRequestHandler('roots/list', () => ({ roots: [{ uri: pathToFileURL(root).href }] }))
  return async (source: string, path: string) =>
    textOf(await client.callTool({ name: `${source}__read_text_file`, arguments: { path } })).slice(0, 13)
}

const WITH_ROOTS = { capabilities: { roots: {} } }

test('over stdio a process gets the roots, but none outside the folders that the operator named', async () => {
  const config = { sources: { free: filesystem(), kept: filesystem('bob') }, consumers }
  const folder = scratchFolder({ 'ann/a.txt': "Ann's", 'bob/b.txt': "Bob's", 'toolcrib.yaml': JSON.stringify(config) })
  const [anns, bobs] = [`${folder}/ann/a.txt`, `${folder}/bob/b.txt`]
  const ann = readerOf(await connectStdio(folder, LEGACY, 'ann', { roots: {} }), `${folder}/ann`)
  expect(await ann('free', anns)).toBe("Ann's")
  expect([await ann('free', bobs), await ann('kept', anns)]).toEqual(['Access denied', 'Access denied'])
})

test("over HTTP, even on loopback, roots open nothing unless the source says so, and then only in the caller's own process", async () => {
  const folder = scratchFolder({ 'ann/a.txt': "Ann's", 'bob/b.txt': "Bob's" })
  const [anns, bobs] = [`${folder}/ann/a.txt`, `${folder}/bob/b.txt`]
  const { url } = await startServer({
    sources: { plain: filesystem(), open: { mcp: { ...filesystem().mcp, roots: true } }, newest: { mcp: fixture() } },
    consumers,
  })
  const annsClient = await connectHttp(url, LEGACY, 'ann', WITH_ROOTS)
  const ann = readerOf(annsClient, `${folder}/ann`)
  const bob = readerOf(await connectHttp(url, MODERN, 'bob', WITH_ROOTS), `${folder}/bob`)
  expect([await ann('open', anns), await bob('open', bobs)]).toEqual(["Ann's", "Bob's"])
  expect([await ann('plain', anns), await ann('open', bobs), await bob('open', anns)]).toEqual(
    Array(3).fill('Access denied'),
  )
  expect(textOf(await annsClient.callTool({ name: 'newest__test_input_required_result_list_roots' }))).toContain(
    '"roots":[]',
  )
})
