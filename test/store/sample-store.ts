import { writeFileSync } from 'node:fs'
import { ADMIN } from '../../src/access/principal.ts'
import { stringifyJson } from '../../src/base/json.ts'
import { silentLogger as logger } from '../../src/base/logger.ts'
import { loadConfigObject } from '../../src/config/load.ts'
import { openCore } from '../../src/open-core.ts'
import { operations, type ApiInput, type ApiOutput, type ApiRoute } from '../../src/operations/table.ts'
import { recordListing } from '../../src/registry/listing.ts'
import { putSetting, removeSetting, sourceSettings } from '../../src/registry/settings.ts'
import { RolloutCounters } from '../../src/rollout/statistics/counters.ts'
import { exportStore } from '../../src/store/backup.ts'
import { StoredKey } from '../../src/store/idempotency-keys.ts'
import { LimitCounts } from '../../src/store/limit-counts.ts'
import { Outbox } from '../../src/store/outbox.ts'
import { recordingOf } from '../../src/store/recordings.ts'
import { putBridges } from '../../src/sync/bridge-rules.ts'
import { plainCatalog } from './plain-catalog.ts'

/** Writes `STEM.db`, a store with every type of change and rows in every table, and `STEM.json`, its Catalog. */
export async function writeSampleStore(stem: string): Promise<void> {
  const http = { url: 'http://127.0.0.1:9' }
  const sources = { shop: { http }, next: { namespace: 'shop', http: { url: `${http.url}/next` } } }
  const tools = { 'shop.*': '^1' }
  const configOf = (consumers: object) =>
    loadConfigObject({ sources, consumers, policies: [{ tools: ['shop.get'], require: 'args.id > 0' }] }, '.')

  const support = { tools, token: 'token-of-the-fixture' }
  const config = await configOf({ support, former: { tools }, gone: { tools, token: 'token-that-is-gone' } })
  const core = await openCore({ config, logger, checksTokens: true })
  await core.applyConfig(await configOf({ support, former: { tools } }))

  function run<Route extends ApiRoute>(route: Route, input: ApiInput<Route>): Promise<ApiOutput<Route>> {
    return operations[route].invoke(input, { core, principal: ADMIN, caller: {} }) as Promise<ApiOutput<Route>>
  }

  const manifestOf = (id: string, version: string) => ({
    id,
    version,
    description: `一个订单, as of ${version}.`,
    effect: 'read' as const,
    inputSchema: { type: 'object', properties: { id: { type: 'integer', maximum: 2n ** 63n - 1n } } },
    http: { source: version === '1.0.0' ? 'shop' : 'next', method: 'GET' as const, path: '/orders' },
  })

  const manifests = ['shop.get', 'shop.find'].flatMap((id) => ['1.0.0', '1.0.1'].map((each) => manifestOf(id, each)))
  await run('POST /v1/tools', { manifests })
  await run('POST /v1/release', { target: 'shop.*@1.0.1' })
  await run('POST /v1/drill', { target: 'shop.get@1.0.1' })
  await run('POST /v1/rollback', { target: 'shop.*@1.0.1', reason: 'It was slow.' })
  await run('POST /v1/release', { target: 'shop.find@1.0.1', pool: 'lts' })
  await run('POST /v1/unrelease', { target: 'shop.find@1.0.1', pool: 'lts' })
  await run('POST /v1/deprecate', { target: 'shop.*@1.0.0', sunset: '2099-01-31', message: 'Use shop.list.' })
  await run('POST /v1/undeprecate', { target: 'shop.find@1.0.0' })
  await run('POST /v1/retire', { target: 'shop.*@1.0.1' })
  await run('POST /v1/unretire', { target: 'shop.find@1.0.1' })
  await run('POST /v1/release', { target: 'shop.find@1.0.1', pool: 'beta' })
  await run('POST /v1/rollouts', { target: 'shop.find@1.0.1', steps: [100] })
  await run('POST /v1/rollouts/{id}/abort', { id: 'shop.find' })
  await run('POST /v1/release', { target: 'shop.find@1.0.1' })
  await run('POST /v1/unrelease', { target: 'shop.find@1.0.1' })
  const rollout = await run('POST /v1/rollouts', { target: 'shop.find@1.0.1', steps: [50, 100] })

  await run('POST /v1/block', { pattern: 'shop.get' })
  await run('POST /v1/unblock', { pattern: 'shop.get' })
  await run('POST /v1/consumers/{name}/revoke', { name: 'former' })
  await run('POST /v1/consumers/{name}/revoke', { name: 'support' })
  await run('POST /v1/consumers/{name}/restore', { name: 'support' })
  await run('POST /v1/tokens', { grant: { consumer: 'support', subject: 'user-7' } })
  await run('PUT /v1/policies/{name}', { name: 'brief', spec: { tools: ['shop.*'], require: 'true' } })
  await run('DELETE /v1/policies/{name}', { name: 'brief' })
  await run('PUT /v1/sources/{name}', { name: 'brief', spec: { http } })
  await run('DELETE /v1/sources/{name}', { name: 'brief' })
  const lock = await run('POST /v1/lock', { consumer: 'support' })
  for (const label of ['kept', 'brief']) await run('PUT /v1/locks/{label}', { label, lock })
  await run('DELETE /v1/locks/{label}', { label: 'brief', consumer: 'support' })
  await run('PUT /v1/consumers/{name}', { name: 'pinned', spec: { tools: { 'shop.*': '=1.0.0' } } })
  await run('POST /v1/apply', { repository: { name: 'tools', manifests: [manifestOf('shop.list', '1.0.0')] } })

  // A source that lists two tools, and then one, changed beyond what can be decided.
  const source = sourceSettings('codes', { mcp: http }, { owner: 'file', firstInNamespace: true })
  const toolOf = (name: string, pattern: string) => ({ name, inputSchema: { properties: { code: { pattern } } } })
  for (const listed of [[toolOf('check', '^(a+)\\1$'), toolOf('drop', '.')], [toolOf('check', '^(a{1,})\\1$')]]) {
    await core.ledger.commit({ actor: 'source codes' }, (draft) => {
      putSetting(draft, 'source', source)
      recordListing(draft, { source, listed, known: ['codes.drop'], limits: core.limits })
    })
  }
  const stated = { tool: 'codes.check', version: '1.0.0' }
  await core.ledger.commit({ actor: 'library' }, (draft) => draft.add({ type: 'number-stated', ...stated }))
  await core.ledger.commit({ actor: 'source codes' }, (draft) => {
    const numbered = { ...source, version: '1.0.0' }
    recordListing(draft, { source: numbered, listed: [toolOf('drop', '..')], known: [], limits: core.limits })
  })
  await core.ledger.commit({ actor: 'admin' }, (draft) => {
    putBridges(
      draft,
      'api',
      ['kept', 'brief'].map((name) => ({ name, tool: `shop.${name}`, from: '^1', to: '^2' })),
    )
    removeSetting(draft, 'bridge', 'brief', 'api')
  })
  await run('POST /v1/accept', { target: 'codes.check@2.0.0', reason: 'Both patterns mean the same.' })

  const target = { consumer: 'support', tool: 'shop.get', version: '1.0.0', keys: ['id'] }
  core.calls.add({ id: 'call_1', time: Date.now(), durationMs: 4, resolveMs: 0.01, via: 'mcp', ...target })
  await core.calls.flush()
  await core.store.vectors.put(new Map([['text', Float32Array.of(0.25, -1)]]))
  await core.store.vectors.renew('text')
  await core.store.lessons.put({ id: 'one', consumer: 'support', subject: '', query: 'parcel', tool: '', time: 1 })
  const recorded = { version: '1.0.0', arguments: { id: 2n ** 63n - 1n }, redacted: false, failed: false }
  await core.store.recordings.add([recordingOf({ id: 'call_1', tool: 'shop.get', kind: 'call' }, recorded, Infinity)])
  const counters = new RolloutCounters(core.store, core.catalog.rollouts.get(rollout.id)!)
  counters.count(0, 'shop.find', 'candidate', { code: 'timeout', durationMs: 4, cost: 2 })
  await counters.write()
  await new Outbox(core.store.db).add([{ id: 'event_1', hook: 'hook', body: '{}', time: 1, attempts: 0, due: 1 }])
  await core.store.sealed.put({ kind: 'note', owner: { consumer: 'support' }, name: 'one' }, 'text', Infinity)

  const refund = { consumer: 'support', tool: 'shop.get', version: '1.0.0', effect: 'write', by: 'operator' } as const
  await run('PUT /v1/policies/{name}', { name: 'refunds', spec: { tools: ['shop.list'], approve: true } })
  for (const approved of [true, false]) {
    const waiting = await core.approvals.join(`call ${approved}`, { ...refund, approvers: [], lifeMs: 60_000 }, '{}')
    await core.approvals.decide(waiting!, { approved, actor: 'ada' })
  }
  await new StoredKey(core.store, refund, 'key', {}).claim()
  await new LimitCounts(core.store).exchange('limit', { amount: 5, periodMs: 1000 }, { back: 0, need: 1, want: 1 })

  await exportStore(core.store, `${stem}.db`)
  writeFileSync(`${stem}.json`, `${stringifyJson(plainCatalog(core.catalog))}\n`)
  await core.close()
}
