// The everyday operations through each way in, on catalogs of three sizes: npm run bench -- interfaces [TOOLS…]
import { execFileSync } from 'node:child_process'
import { join } from 'node:path'
import { setTimeout as sleep } from 'node:timers/promises'
import { Client } from 'undici'
import type * as Library from '../src/index.ts'
import { percentile, printTable } from './support/report.ts'
import { ADMIN_TOKEN, CLI, folderWith, serve } from './support/server.ts'

const LIBRARY = new URL('../dist/index.js', import.meta.url).href
const UPSTREAM = join(import.meta.dirname, 'gateway/upstream.mjs')
const SIZES = process.argv.length > 2 ? process.argv.slice(2).map(Number) : [10, 1000, 100_000]
const MS_PER_MEASURE = 400

const { createCrib } = (await import(LIBRARY)) as typeof Library
const rows = new Map<string, Record<string, string>>()

function note(measure: string, size: number, value: number): void {
  rows.set(measure, { measure, ...rows.get(measure), [`${size} tools`]: String(Number(value.toPrecision(3))) })
}

/** The median time in milliseconds, after a first run that is not counted. */
async function time(work: (serial: number) => unknown): Promise<number> {
  await work(0)
  const times: number[] = []
  for (const end = performance.now() + MS_PER_MEASURE; times.length < 3 || performance.now() < end;) {
    const began = performance.now()
    await work(times.length + 1)
    times.push(performance.now() - began)
  }
  return percentile(times, 0.5)
}

/** One wrong answer fails the run, since an error is usually quicker than an answer. */
function holds(answer: unknown, wanted: string): void {
  const text = typeof answer === 'string' ? answer : JSON.stringify(answer)
  if (!text.includes(wanted)) throw new Error(`No "${wanted}" in ${text.slice(0, 300)}`)
}

async function measureServer(folder: string, size: number, query: (serial: number) => string): Promise<void> {
  const first = await serve(folder)
  while ((await first.api('GET /v1/tools', { limit: 1 })).total < size) await sleep(100)
  note('serve: first start and sync, ms', size, performance.now() - first.began)
  await first.stop()

  const server = await serve(folder)
  note('serve: restart, ms', size, server.startMs)
  await sleep(2000)
  note('serve: idle, MB', size, server.residentMb())

  const client = new Client(server.url)
  const send = async (path: string, body?: object, token = 'agent'): Promise<string> => {
    const headers = {
      authorization: `Bearer ${token}`,
      'content-type': 'application/json',
      accept: 'application/json, text/event-stream',
    }
    return (
      await client.request({ method: body ? 'POST' : 'GET', path, headers, body: body && JSON.stringify(body) })
    ).body.text()
  }
  const mcp = (method: string, params: object): Promise<string> =>
    send('/mcp', { jsonrpc: '2.0', id: 1, method, params })
  const cli = (...args: string[]): string =>
    execFileSync(process.execPath, [CLI, ...args], {
      cwd: folder,
      encoding: 'utf8',
      env: { TOOLCRIB_TOKEN: ADMIN_TOKEN },
    })
  const echo = { message: 'hello' }

  const began = performance.now()
  await send('/v1/search', { query: query(0) })
  note('first search, which builds the index, ms', size, performance.now() - began)

  const measures: Record<string, [(serial: number) => unknown, string]> = {
    'MCP list': [() => mcp('tools/list', {}), 'bench__echo'],
    'MCP search': [
      (serial) => mcp('tools/call', { name: 'search_tools', arguments: { query: query(serial) } }),
      'lookup_',
    ],
    'MCP call': [() => mcp('tools/call', { name: 'bench__echo', arguments: echo }), 'hello|'],
    'HTTP resolve': [() => send('/v1/resolve', { tool: 'bench.echo' }), '1.0.0'],
    'HTTP turn': [(serial) => send('/v1/turns', { format: 'anthropic', query: query(serial) }), 'lookup_'],
    'HTTP call': [() => send('/v1/calls', { tool: 'bench.echo', arguments: echo }), 'hello|'],
    'HTTP explain': [() => send('/v1/explain', { tool: 'bench.echo', consumer: 'agent' }, ADMIN_TOKEN), 'chosen'],
    'HTTP page of tools': [() => send('/v1/tools', undefined, ADMIN_TOKEN), 'bench.echo'],
    'HTTP audit': [() => send('/v1/audit', undefined, ADMIN_TOKEN), 'published'],
    'HTTP calls': [() => send('/v1/calls', undefined, ADMIN_TOKEN), 'bench.echo'],
    'HTTP scorecard': [() => send('/v1/scorecard', undefined, ADMIN_TOKEN), 'rules'],
    'HTTP metrics': [() => send('/metrics', undefined, ADMIN_TOKEN), 'toolcrib_'],
    'CLI status': [() => cli('status'), 'bench'],
    'CLI search': [(serial) => cli('search', query(serial), '--consumer', 'agent'), 'lookup_'],
    'CLI call': [() => cli('call', 'bench.echo', '--args', JSON.stringify(echo)), 'hello|'],
  }
  for (const [name, [work, wanted]] of Object.entries(measures)) {
    note(`${name}, ms`, size, await time(async (serial) => holds(await work(serial), wanted)))
  }
  await client.close()
  await server.stop()
}

async function measureLibrary(folder: string, size: number, query: (serial: number) => string): Promise<void> {
  const crib = await createCrib({
    configFile: join(folder, 'toolcrib.yaml'),
    store: join(folder, '.toolcrib/toolcrib.db'),
  })
  const task = (): Library.Task => crib.task({ consumer: 'agent' })
  const turn = await task().turn({ format: 'mcp', preload: ['bench.echo'] })
  note(
    'library search, ms',
    size,
    await time(async (serial) => holds((await task().search(query(serial))).tools[0]?.id, 'lookup_')),
  )
  note(
    'library turn, ms',
    size,
    await time(async (serial) =>
      holds((await task().turn({ format: 'anthropic', query: query(serial) })).loaded[0]?.id, 'lookup_'),
    ),
  )
  note(
    'library call, ms',
    size,
    await time(async () => holds(await turn.run([{ name: 'bench__echo', arguments: { message: 'hello' } }]), 'hello|')),
  )
  await crib.close()
}

for (const size of SIZES) {
  const args = [UPSTREAM, '--stdio', '--tools', String(size - 1), '--page-size', '5000']
  const folder = folderWith({
    sources: { bench: { mcp: { command: process.execPath, args }, refresh: '1h' } },
    consumers: { agent: { token: 'agent', tools: { 'bench.*': '^1' } } },
  })
  const query = (serial: number): string => `newest records in collection ${1 + ((serial * 7919) % (size - 2))}`
  await measureServer(folder, size, query)
  await measureLibrary(folder, size, query)
}
printTable([...rows.values()])

const script = `const began = performance.now(); await import(${JSON.stringify(LIBRARY)}); console.log(performance.now() - began)`
const imports = Array.from({ length: 9 }, () =>
  Number(execFileSync(process.execPath, ['--input-type=module', '-e', script])),
)
console.log(`import 'toolcrib': ${percentile(imports, 0.5).toFixed(0)} ms\n`)
