// What the length of a tool's history costs a start and a sync: npm run bench -- history [VERSIONS…]
import { join } from 'node:path'
import { silentLogger } from '../src/base/logger.ts'
import { digestOf } from '../src/registry/digest.ts'
import { Ledger } from '../src/store/ledger.ts'
import { openStore } from '../src/store/store.ts'
import { startUpstream } from './neighbours/rig.ts'
import { percentile, printTable } from './support/report.ts'
import { folderWith, serve } from './support/server.ts'

const LENGTHS = process.argv.length > 2 ? process.argv.slice(2).map(Number) : [10, 5000]
const FILLER_TOOLS = 13
const SYNCS = 5

/** Gives each tool a patch version in each of many revisions, as a counter in its description once did. */
async function lengthen(folder: string, length: number): Promise<void> {
  const store = await openStore(join(folder, '.toolcrib/toolcrib.db'), { logger: silentLogger })
  const ledger = await Ledger.open(store, { logger: silentLogger })
  const firsts = [...ledger.catalog.tools.values()].map(({ versions }) => versions[0]!)
  for (let patch = 1; patch < length; patch++) {
    const [version, from] = [`1.0.${patch}`, `1.0.${patch - 1}`]
    await ledger.commit(
      { actor: 'sync:up' },
      (draft) => {
        for (const { tool, binding, traits, wireName, numbering, definition: first } of firsts) {
          const definition = { ...first, description: `Listed ${patch} times.` }
          const edges = [{ from, to: version, verdict: 'compatible', bump: 'patch' }] as const
          const content = { definition, digest: digestOf(definition), binding, traits }
          draft.add({ type: 'published', tool, version, wireName, numbering, edges, ...content })
          draft.add({ type: 'released', tool, version, pool: 'stable' })
          draft.add({ type: 'running', tool, version, source: 'up' })
        }
      },
      { handOver: true },
    )
  }
  await ledger.close()
  await store.close()
}

const rows = []
for (const length of LENGTHS) {
  const upstream = await startUpstream(FILLER_TOOLS)
  const folder = folderWith({ sources: { up: { mcp: { url: `${upstream.origin}/mcp` }, refresh: '1h' } } })
  await (await serve(folder)).stop()
  await lengthen(folder, length)
  await upstream.set({ added: 0 })
  const server = await serve(folder)
  const startCpuMs = server.threadMs()
  const syncs = []
  for (let added = 1; added <= SYNCS; added++) {
    await upstream.set({ added })
    const before = server.threadMs()
    await server.api('POST /v1/sources/{name}/sync', { name: 'up' })
    syncs.push(server.threadMs() - before)
  }
  rows.push({
    'versions of each tool': length,
    start: startCpuMs.toFixed(0),
    'a sync that changes all': percentile(syncs, 0.5).toFixed(0),
  })
  await server.stop()
  upstream.stop()
}
console.log('20 tools from one MCP source, SQLite. CPU of the serving thread, in ms.\n')
printTable(rows)
