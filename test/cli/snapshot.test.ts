import { readFileSync } from 'node:fs'
import { join } from 'node:path'
import { expect, test } from 'vitest'
import { runCli } from '../support/cli.ts'
import { ROOT } from '../support/needs.ts'
import { scratchFolder } from '../support/scratch.ts'
import { startUpstream } from '../support/upstream.ts'

const namesIn = ({ tools }: { tools: { name: string }[] }) => tools.map(({ name }) => name)

test('the official memory server is written to a file that diff reads', async () => {
  const cwd = scratchFolder()
  const server = join(ROOT, 'node_modules/@modelcontextprotocol/server-memory/dist/index.js')
  expect(await runCli(['snapshot', '--out', 'a.json', '--', process.execPath, server], { cwd })).toMatchObject({
    code: 0,
  })
  expect(namesIn(JSON.parse(readFileSync(join(cwd, 'a.json'), 'utf8')))).toContain('read_graph')
  expect(await runCli(['diff', 'a.json', 'a.json'], { cwd })).toMatchObject({ code: 0 })
})

test('every page of a remote server is read, with its header, and sorted', async () => {
  const tools = ['c', 'a', 'b'].map((name) => ({ name }))
  const { mcp } = await startUpstream({ transport: 'http', tools, pageSize: 2, authorization: 'Bearer abc' })
  const args = ['snapshot', '--url', mcp.url!]
  expect(namesIn((await runCli([...args, '--header', 'Authorization: Bearer abc'])).json)).toEqual(['a', 'b', 'c'])
  expect(await runCli(args)).toMatchObject({ code: 2, stdout: '' })
})

test("the command gets the environment but not toolcrib's tokens, and its own error output is shown", async () => {
  const script = 'console.error("has", process.env.MINE, process.env.TOOLCRIB_GITHUB_TOKEN); process.exit(3)'
  const env = { MINE: 'mine', TOOLCRIB_GITHUB_TOKEN: 'ours' }
  const { code, stderr } = await runCli(['snapshot', '--', process.execPath, '-e', script], { env })
  expect([code, stderr]).toEqual([2, expect.stringContaining('has mine undefined')])
})

test('a server that never answers is given up on', async () => {
  const { code, stderr } = await runCli([
    'snapshot',
    '--timeout',
    '300ms',
    '--',
    process.execPath,
    '-e',
    'process.stdin.resume()',
  ])
  expect([code, stderr]).toEqual([2, expect.stringContaining('did not answer within 0.3 s')])
})
