// The registry at scale: npm run bench -- registry [TOOLS]
import { join } from 'node:path'
import { setTimeout as sleep } from 'node:timers/promises'
import { Pool } from 'undici'
import type { createCrib as CreateCrib } from '../src/index.ts'
import type { Manifest } from '../src/registry/specs/manifest.ts'
import { percentile, printTable } from './support/report.ts'
import { folderWith, serve, type BenchServer } from './support/server.ts'

const TOOLS = Number(process.argv[2] ?? 100_000)
const NAMESPACES = Math.ceil(TOOLS / 1000)
const CONSUMERS = 1000
const RATE = 1000

const range = (length: number): number[] => Array.from({ length }, (_, index) => index)
const namespace = (index: number): string => `team${index % NAMESPACES}`
const toolId = (index: number): string => `${namespace(index)}.lookup_${index}`

function manifest(index: number, version: string, extra = {}): Manifest {
  const properties = { query: { type: 'string' }, limit: { type: 'integer', maximum: 100 + index }, ...extra }
  return {
    id: toolId(index),
    version,
    description: `Finds records in collection ${index} by free text and returns the newest first.`,
    inputSchema: { type: 'object', properties, required: ['query'] },
    http: { source: namespace(index), method: 'GET', path: `/collections/${index}` },
  }
}

/** The nth of a spread of requests that are all granted. */
function request(serial: number): { tool: string; consumer: number } {
  const index = (serial * 7919) % TOOLS
  const rounds = Math.floor(CONSUMERS / NAMESPACES)
  return { tool: toolId(index), consumer: (index % NAMESPACES) + NAMESPACES * (serial % rounds) }
}

const folder = folderWith({
  sources: Object.fromEntries(
    range(NAMESPACES).map((index) => [namespace(index), { http: { url: 'http://127.0.0.1:9' } }]),
  ),
  consumers: Object.fromEntries(
    range(CONSUMERS).map((index) => [
      `agent${index}`,
      {
        token: `token${index}`,
        tools: Object.fromEntries(range(5).map((step) => [`${namespace(index + step)}.*`, '^1.0.0'])),
        deny: ['*.delete_*'],
      },
    ]),
  ),
})

async function resolveOverHttp({ url }: BenchServer, seconds: number): Promise<number[]> {
  const pool = new Pool(url)
  const send = async (serial: number): Promise<number> => {
    const { tool, consumer } = request(serial)
    const headers = { authorization: `Bearer token${consumer}`, 'content-type': 'application/json' }
    const sent = performance.now()
    const { body } = await pool.request({
      method: 'POST',
      path: '/v1/resolve',
      headers,
      body: JSON.stringify({ tool }),
    })
    if (((await body.json()) as { id?: string }).id !== tool) throw new Error(`A wrong answer for ${tool}.`)
    return performance.now() - sent
  }
  // An open loop: requests leave on time whether or not earlier ones were answered.
  const answers: Promise<number>[] = []
  for (const began = performance.now(); answers.length < seconds * RATE; await sleep(1)) {
    while (answers.length < ((performance.now() - began) * RATE) / 1000) answers.push(send(answers.length))
  }
  return Promise.all(answers).finally(() => pool.close())
}

async function timeWrites({ api }: BenchServer): Promise<Record<'publish' | 'rollback', number[]>> {
  const times = { publish: [] as number[], rollback: [] as number[] }
  const untilVisible = async (write: Promise<unknown>, tool: string, version: string): Promise<number> => {
    const began = performance.now()
    await write
    if ((await api('POST /v1/resolve', { tool })).version !== version) throw new Error(`${tool} is not at ${version}.`)
    return performance.now() - began
  }
  for (const index of range(Math.min(100, TOOLS))) {
    const target = `${toolId(index)}@1.1.0`
    times.publish.push(
      await untilVisible(
        api('POST /v1/tools', { manifests: [manifest(TOOLS + index, '1.0.0')] }),
        toolId(TOOLS + index),
        '1.0.0',
      ),
    )
    await api('POST /v1/tools', { manifests: [manifest(index, '1.1.0', { sort: { type: 'string' } })] })
    await api('POST /v1/release', { target })
    times.rollback.push(await untilVisible(api('POST /v1/rollback', { target }), toolId(index), '1.0.0'))
  }
  return times
}

async function resolveInProcess(): Promise<number> {
  const { createCrib } = (await import(join(import.meta.dirname, '../dist/index.js'))) as {
    createCrib: typeof CreateCrib
  }
  const crib = await createCrib({
    configFile: join(folder, 'toolcrib.yaml'),
    store: join(folder, '.toolcrib/toolcrib.db'),
  })
  const requests = range(100_000)
    .map(request)
    .map(({ tool, consumer }) => ({ tool, caller: { consumer: `agent${consumer}` } }))
  const passes = range(5).map(() => {
    const began = performance.now()
    for (const { tool, caller } of requests)
      if (crib.resolve(tool, caller).id !== tool) throw new Error(`A wrong answer for ${tool}.`)
    return ((performance.now() - began) * 1000) / requests.length
  })
  await crib.close()
  return percentile(passes, 0.5)
}

const filling = await serve(folder)
for (let first = 0; first < TOOLS; first += 5000) {
  await filling.api('POST /v1/tools', {
    manifests: range(Math.min(5000, TOOLS - first)).map((index) => manifest(first + index, '1.0.0')),
  })
}
await filling.stop()

const server = await serve(folder)
const idleMb = server.residentMb()
await resolveOverHttp(server, 5)
const http = await resolveOverHttp(server, 10)
const writes = await timeWrites(server)
await server.stop()

const spread = (times: number[]): string =>
  `${percentile(times, 0.5).toFixed(2)} ms median, ${percentile(times, 0.99).toFixed(2)} ms p99`
console.log(`${TOOLS} tools, ${CONSUMERS} consumers, SQLite\n`)
printTable([
  { measure: 'resolve in process', result: `${(await resolveInProcess()).toFixed(2)} µs`, target: 'under 5 µs' },
  { measure: `resolve over HTTP, ${RATE} a second`, result: spread(http), target: 'p99 under 2 ms' },
  { measure: 'publish, until resolved', result: spread(writes.publish), target: 'under 20 ms' },
  { measure: 'rollback, until resolved', result: spread(writes.rollback), target: 'under 20 ms' },
  { measure: 'start-up', result: `${(server.startMs / 1000).toFixed(2)} s`, target: 'under 5 s' },
  { measure: 'memory after start-up', result: `${idleMb.toFixed(0)} MB`, target: '' },
])
