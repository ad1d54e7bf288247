import { readFileSync, statSync } from 'node:fs'
import { expect, test } from 'vitest'
import { loadConfigObject } from '../../src/config/load.ts'
import { exportStore } from '../../src/store/backup.ts'
import { keySourcesOf } from '../../src/sync/encryption-keys.ts'
import { onBothDatabases, openNode, sqliteFile, usePostgres } from './support.ts'

const owner = { consumer: 'desk', subject: 'ada\0' }
const address = { kind: 'login', owner, name: 'crm' }

async function open(location, ...stated: string[]) {
  const { store } = await openNode(location)
  store.sealed.keys.sources = { stated }
  return store
}

const postgres = usePostgres()

onBothDatabases(postgres, (place) => {
  test('a row opens on every node, for its owner alone, until it expires', async () => {
    const [one, two] = [await open(place.location, 'key'), await open(place.location, 'key')]
    await one.sealed.put(address, 'the-token 密', Infinity)
    await one.sealed.put({ ...address, name: 'old' }, 'x', Date.now() - 1)
    expect(await two.sealed.get(address)).toMatchObject({ text: 'the-token 密' })
    expect(await two.sealed.list('login', owner)).toMatchObject([{ name: 'crm', bytes: 41 }])
    expect(await two.sealed.get({ ...address, name: 'old' })).toBeUndefined()
    for (const other of [{ consumer: 'desk' }, { subject: owner.subject }, { ...owner, subject: 'ada\uFFFD' }])
      expect(await two.sealed.get({ ...address, owner: other })).toBeUndefined()

    await one.sweep()
    const file = sqliteFile()
    expect((await exportStore(one, file)).sealed_rows).toBe(1)
    expect(readFileSync(file, 'latin1')).not.toContain('the-token')
    await expect((await open(file)).sealed.take(address)).rejects.toMatchObject({ code: 'unknown_encryption_key' })
    expect(await (await open(file, 'key')).sealed.get(address)).toMatchObject({ text: 'the-token 密' })

    await one.db.updateTable('sealed_rows').set({ subject: '"bob"' }).execute()
    const moved = two.sealed.get({ ...address, owner: { ...owner, subject: 'bob' } })
    await expect(moved).rejects.toMatchObject({ code: 'store_damaged' })
  })

  test('of two nodes one replaces a row, and one takes it', async () => {
    const nodes = [await open(place.location, 'key'), await open(place.location, 'key')].map(({ sealed }) => sealed)
    await nodes[0].put(address, 'first', Infinity)
    const { version } = await nodes[0].get(address)
    const replaced = await Promise.all(
      nodes.map((node, index) => node.replace(address, version, `by ${index}`, Infinity)),
    )
    expect(replaced.filter(Boolean)).toHaveLength(1)
    const taken = await Promise.all(nodes.map((node) => node.take(address)))
    expect(taken.filter(Boolean)).toMatchObject([{ text: `by ${replaced.indexOf(true)}` }])
  })

  test('after a sweep with a new first key, the earlier one is not needed', async () => {
    const { sealed } = await open(place.location, 'old')
    for (let index = 0; index < 12; index++)
      await sealed.put({ ...address, name: `${index}` }, `text ${index}`, Infinity)
    const before = await sealed.get({ ...address, name: '11' })
    sealed.keys.sources = { stated: ['new', 'old'] }
    await sealed.rotate()
    sealed.keys.sources = { stated: ['new'] }
    expect(await sealed.get({ ...address, name: '11' })).toEqual(before)
  })
})

test('a SQLite store gets a private key file when it first needs one', async () => {
  const file = sqliteFile()
  const [one, two] = [await open(file), await open(file)]
  await one.sweep()
  expect(statSync(`${file}.key`, { throwIfNoEntry: false })).toBeUndefined()
  await one.sealed.put(address, 'text', Infinity)
  expect(statSync(`${file}.key`).mode & 0o777).toBe(0o600)
  expect(await two.sealed.get(address)).toMatchObject({ text: 'text' })
})

test('on PostgreSQL the admin token serves as the key, and with none the error says what to set', async (context) => {
  const { sealed } = await open(await (await postgres(context)).createDatabase())
  await expect(sealed.put(address, 'text', Infinity)).rejects.toThrow(/Set TOOLCRIB_ENCRYPTION_KEY/)
  sealed.keys.sources = { stated: [], adminToken: 'admin' }
  await sealed.put(address, 'text', Infinity)
  sealed.keys.sources = { stated: ['key'], adminToken: 'admin' }
  expect(await sealed.get(address)).toMatchObject({ text: 'text' })
})

test('keys come from the config or the environment, and an unset one is an error', async () => {
  const load = async (config, env) => ({ ...(await loadConfigObject(config, '.')), env })
  expect(keySourcesOf(await load({}, { TOOLCRIB_ENCRYPTION_KEY: 'new, old\n' })).stated).toEqual(['new', 'old'])
  expect(keySourcesOf(await load({}, {})).stated).toEqual([])
  const unset = await load({ encryptionKey: '${KEY}' }, {})
  expect(() => keySourcesOf(unset)).toThrow(/encryptionKey.*KEY/)
})
