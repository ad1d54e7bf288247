// Writes a store of today's format, which every later release must open: npx tsx scripts/store-fixture.ts
import { mkdirSync, rmSync } from 'node:fs'
import { dirname } from 'node:path'
import { fileURLToPath } from 'node:url'
import { silentLogger as logger } from '../src/base/logger.ts'
import { loadConfigObject } from '../src/config/load.ts'
import { openCore } from '../src/core.ts'
import { operations, type ApiInput, type ApiRoute } from '../src/operations/table.ts'
import { exportStore } from '../src/store/backup.ts'
import { FORMAT } from '../src/store/migrate.ts'

const file = fileURLToPath(new URL(`../test/fixtures/files/stores/format-${FORMAT}.db`, import.meta.url))
const settings = {
  sources: { shop: { http: { url: 'http://127.0.0.1:9' } } },
  consumers: { support: { tools: { 'shop.*': '^1' } }, former: { tools: { 'shop.*': '^1' } } },
  policies: [{ tools: ['shop.get'], require: 'args.id > 0' }],
}
const core = await openCore({ config: await loadConfigObject(settings, '.'), logger })

function run<Route extends ApiRoute>(route: Route, input: ApiInput<Route>): Promise<unknown> {
  return operations[route].invoke(input, {
    core,
    principal: { kind: 'operator', name: 'admin', role: 'admin' },
    caller: {},
  })
}

await run('POST /v1/tools', {
  manifests: ['1.0.0', '1.0.1'].map((version) => ({
    id: 'shop.get',
    version,
    description: `One order, as of ${version}.`,
    inputSchema: { type: 'object', properties: { id: { type: 'integer', maximum: 2n ** 63n - 1n } } },
    http: { source: 'shop', method: 'GET', path: '/orders' },
  })),
})
await run('POST /v1/release', { target: 'shop.get@1.0.1' })
await run('POST /v1/rollback', { target: 'shop.get@1.0.1', reason: 'It was slow.' })
await run('POST /v1/consumers/{name}/revoke', { name: 'former' })
const target = { consumer: 'support', tool: 'shop.get', version: '1.0.0', keys: ['id'] }
core.calls.add({ id: 'call_1', time: Date.now(), durationMs: 4, resolveMs: 0.01, via: 'mcp', ...target })
await core.calls.flush()

mkdirSync(dirname(file), { recursive: true })
rmSync(file, { force: true })
await exportStore(core.store, file)
await core.close()
console.log(`Wrote ${file}`)
