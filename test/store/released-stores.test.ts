// What a release stored opens whole in every later one. scripts/store-fixture.ts writes these files.
import { copyFileSync, readdirSync, readFileSync } from 'node:fs'
import { join } from 'node:path'
import { sql } from 'kysely'
import { expect, test } from 'vitest'
import { hashToken } from '../../src/access/tokens.ts'
import { parseJson } from '../../src/base/json.ts'
import { silentLogger as logger } from '../../src/base/logger.ts'
import { IN_FORCE } from '../../src/registry/catalog.ts'
import { CHANGE_TYPES } from '../../src/registry/changes.ts'
import { digestOf } from '../../src/registry/digest.ts'
import { readCounts } from '../../src/rollout/statistics/counters.ts'
import { countCall, emptyTally } from '../../src/rollout/statistics/tally.ts'
import { importStore } from '../../src/store/backup.ts'
import { Outbox } from '../../src/store/outbox.ts'
import { openPostgres } from '../../src/store/postgres.ts'
import { format1 } from '../../src/store/tables/format-1.ts'
import { createTables } from '../../src/store/tables/table-group.ts'
import { markWith } from '../../src/sync/holders.ts'
import { ROOT } from '../support/needs.ts'
import { scratchFolder } from '../support/scratch.ts'
import { plainCatalog } from './plain-catalog.ts'
import { writeSampleStore } from './sample-store.ts'
import { onBothDatabases, openNode, sqliteFile, usePostgres } from './support.ts'

const FOLDER = `${ROOT}test/fixtures/files/stores`
const RELEASES = readdirSync(FOLDER).flatMap((name) => /^(.*)\.db$/.exec(name)?.[1] ?? [])
const postgres = usePostgres()

function openCopy(release: string) {
  const file = sqliteFile()
  copyFileSync(`${FOLDER}/${release}.db`, file)
  return openNode(file)
}

async function expectWhole(release: string, { ledger, calls, store }) {
  await ledger.catchUp()
  const folded = parseJson(readFileSync(`${FOLDER}/${release}.json`, 'utf8')) as object
  expect(plainCatalog(ledger.catalog)).toMatchObject(folded)
  expect(ledger.catalog.configs.get(IN_FORCE)).toMatchObject({
    digest: expect.stringMatching(/^\w{12}$/),
    generation: 2,
  })
  // What was lifted or removed stays so.
  const { tools, revoked, consumers, policies, sources, holders } = ledger.catalog
  for (const [name, table] of Object.entries<any>({ revoked, consumers, policies, sources, holders }))
    expect([...table.keys()]).toEqual(Object.keys(folded[name]))
  const lifted = tools.get('shop.find').versions.flatMap((each) => [each.rolledBack, each.retired, each.deprecation])
  expect(lifted.filter(Boolean)).toEqual([])
  for (const { versions } of tools.values())
    for (const { definition, digest } of versions) expect(digestOf(definition)).toBe(digest)
  expect((await calls.query()).records).toMatchObject([{ id: 'call_1', tool: 'shop.get', durationMs: 4, keys: ['id'] }])
  expect(await calls.usage()).toMatchObject([{ calls: 1, keys: { id: 1 } }])
  expect(await store.vectors.get(['text'])).toEqual(new Map([['text', Float32Array.of(0.25, -1)]]))
  expect(await store.recordings.calls('shop.get')).toMatchObject([{ arguments: { id: 2n ** 63n - 1n } }])
  expect(await new Outbox(store.db).claim('hook', Date.now())).toMatchObject({ id: 'event_1', body: '{}' })
  // A rollout goes on with what it had counted, in buckets that mean the same.
  const candidate = emptyTally().candidate
  countCall(candidate, { code: 'timeout', durationMs: 4, cost: 2 })
  const counts = await readCounts(store, tools.get('shop.find').rollout)
  expect(counts(0)).toMatchObject({ 'shop.find': { candidate } })
  // Tokens still open what they opened.
  expect(markWith(await store.secret())(hashToken('token-of-the-fixture'))).toBe(holders.get('consumer support').mark)
}

test.for(RELEASES)('a store of %s opens whole, and gets all of today’s tables', async (release) => {
  const node = await openCopy(release)
  await expectWhole(release, node)
  const layout = async ({ db }) => (await sql`select name, sql from sqlite_master order by name`.execute(db)).rows
  expect(await layout(node.store), 'A released format never changes: add to the last migration').toEqual(
    await layout((await openNode(undefined)).store),
  )
})

onBothDatabases(postgres, (place) => {
  test.for(RELEASES)('an export of %s is imported whole', async (release) => {
    const node = await openNode(place.location)
    await importStore(`${FOLDER}/${release}.db`, node.store)
    await expectWhole(release, node)
  })
})

test('the sample store of the next release has every type of change, and rows in every table that is exported', async () => {
  const stem = join(scratchFolder(), 'next')
  await writeSampleStore(stem)
  const { store } = await openNode(undefined)
  const rows = await importStore(`${stem}.db`, store)
  const { revisions } = await store.revisions({ limit: 1000 })
  const types = new Set(revisions.flatMap(({ changes }) => changes.map(({ type }) => type)))
  expect([...types].sort(), 'Add it to sample-store.ts').toEqual(CHANGE_TYPES.toSorted())
  expect(
    Object.keys(rows).filter((table) => rows[table] === 0),
    'Add some to sample-store.ts',
  ).toEqual([])
})

test('a PostgreSQL database of format 1 is migrated in place', async (context) => {
  const location = await (await postgres(context)).createDatabase()
  const [old, { store: fixture }] = [openPostgres(location, logger), await openCopy('0.1.0')]
  await createTables(old.db, 'postgres', format1)
  for (const { name, columns } of await old.db.introspection.getTables()) {
    const rows = await fixture.db
      .selectFrom(name)
      .select(columns.map((column) => column.name))
      .execute()
    await old.db.deleteFrom(name).execute()
    if (rows.length > 0) await old.db.insertInto(name).values(rows).execute()
  }
  await old.db.updateTable('toolcrib_settings').set({ value: '1' }).where('name', '=', 'format').execute()
  await old.close()
  const node = await openNode(location)
  await expectWhole('0.1.0', node)
  const tablesOf = async ({ db }) => (await db.introspection.getTables()).map(({ name }) => name).sort()
  expect(await tablesOf(node.store)).toEqual(await tablesOf(fixture))
})
