// The CPU that a large result or argument costs, beside a plain pipe: npm run bench -- payloads [BYTES…]
import { spawn } from 'node:child_process'
import { once } from 'node:events'
import { readdirSync, readFileSync } from 'node:fs'
import { join } from 'node:path'
import { callText, Client, startUpstream } from './neighbours/rig.ts'
import { percentile, printTable } from './support/report.ts'
import { folderWith, serve } from './support/server.ts'

const SIZES = process.argv.length > 2 ? process.argv.slice(2).map(Number) : [1e3, 1e5, 1e6, 5e6, 30e6]
const ROUNDS = 3
const TOKEN = 'token-for-benchmarks'
const MAX_REQUEST_BYTES = 8 * 2 ** 20

const row = (id: number) => ({
  id,
  name: `Customer ${id}`,
  total: id * 1.25,
  open: id % 2 === 0,
  tags: ['billing', 'eu'],
})
const KINDS: Record<string, (bytes: number) => Buffer | undefined> = {
  'text result': (bytes) => callText('up__text', { bytes }),
  'structured result': (bytes) => callText('up__rows', { bytes }),
  'structured result, with a schema': (bytes) => callText('up__checked_rows', { bytes }),
  'text argument': (bytes) =>
    bytes < MAX_REQUEST_BYTES
      ? callText('up__echo', { text: 'A line of a file, with a "word".\n'.repeat(bytes / 36) })
      : undefined,
  'structured argument': (bytes) =>
    bytes < MAX_REQUEST_BYTES
      ? callText('up__echo', { items: Array.from({ length: bytes / 90 }, (_, id) => row(id + 1e5)) })
      : undefined,
}

/** Of all its threads, since garbage is collected on others. */
function cpuMsOf(pid: number): number {
  const nanoseconds = readdirSync(`/proc/${pid}/task`).map((task) =>
    Number.parseInt(readFileSync(`/proc/${pid}/task/${task}/schedstat`, 'utf8')),
  )
  return nanoseconds.reduce((sum, each) => sum + each, 0) / 1e6
}

const upstream = await startUpstream()
// With a key, every result is searched for it.
const mcp = { url: `${upstream.origin}/mcp`, headers: { Authorization: 'Bearer sk-0123456789abcdef0123456789abcdef' } }
const server = await serve(
  folderWith({ sources: { up: { mcp } }, consumers: { one: { token: TOKEN, tools: { 'up.*': '*' } } } }),
)
const pipe = spawn(process.execPath, [join(import.meta.dirname, 'neighbours/pipe.mjs'), mcp.url], {
  stdio: ['pipe', 'pipe', 'inherit'],
})
const pipeUrl = `http://127.0.0.1:${String((await once(pipe.stdout, 'data'))[0]).trim()}`
const [ours, plain] = [new Client(server.url, TOKEN), new Client(pipeUrl, TOKEN)]

async function cpuPerCall(client: Client, pid: number, body: Buffer, count: number): Promise<number> {
  const before = cpuMsOf(pid)
  for (let call = 0; call < count; call++) {
    const { code } = await client.call(body)
    if (code !== 'ok') throw new Error(`A call ended with ${code}.`)
  }
  return (cpuMsOf(pid) - before) / count
}

const rows = []
for (const [kind, bodyOf] of Object.entries(KINDS)) {
  for (const bytes of SIZES) {
    const body = bodyOf(bytes)
    if (!body) continue
    const direct = Buffer.from(body.toString().replace('up__', ''))
    const count = Math.max(3, Math.min(1000, Math.round(60e6 / bytes)))
    const [toolcrib, piped]: [number[], number[]] = [[], []]
    for (let round = 0; round <= ROUNDS; round++) {
      toolcrib.push(await cpuPerCall(ours, server.pid, body, count))
      piped.push(await cpuPerCall(plain, pipe.pid!, direct, count))
    }
    // The first round only warms up.
    const [ourMs, pipeMs] = [percentile(toolcrib.slice(1), 0.5), percentile(piped.slice(1), 0.5)]
    rows.push({
      kind,
      KB: bytes / 1000,
      toolcrib: ourMs.toFixed(2),
      pipe: pipeMs.toFixed(2),
      times: (ourMs / pipeMs).toFixed(1),
    })
  }
}
for (const client of [ours, plain]) client.close()
pipe.kill()
upstream.stop()
await server.stop()
console.log('CPU per call in ms, one caller, an HTTP upstream. The target at 1 MB is four times the pipe.\n')
printTable(rows)
