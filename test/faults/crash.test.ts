import { spawn } from 'node:child_process'
import { once } from 'node:events'
import { createInterface } from 'node:readline'
import { pathToFileURL } from 'node:url'
import { sql } from 'kysely'
import { expect, test } from 'vitest'
import { onBothDatabases, openNode, usePostgres } from '../store/support.ts'
import { ROOT } from '../support/needs.ts'
import { report, scale, seededRandom } from './support.ts'

const WRITERS = 4
const KILLS = scale(6, 200)
/** The writer prints a line as it starts, and after its config, two publishes, a release and an apply. */
const LINES = 6

/** Kills a writer some time after one of its lines, and gives the changes that it was told of. */
async function runUntilKilled(store, name, { afterLine, delayMs }) {
  const args = [`${ROOT}test/fixtures/crash-writer.js`, pathToFileURL(`${ROOT}dist/index.js`).href, store, name]
  const child = spawn(process.execPath, args, { stdio: ['ignore', 'pipe', 'inherit'] })
  const lines: string[] = []
  createInterface(child.stdout).on('line', (line) => {
    if (lines.push(line) === afterLine) setTimeout(() => child.kill('SIGKILL'), delayMs)
  })
  const [code, signal] = await once(child, 'close')
  expect(signal ?? code).toBeOneOf(['SIGKILL', 0])
  return lines.slice(1)
}

function nameOf(change) {
  if (change.type === 'consumer-set') return `consumer-set ${change.spec.tags.writer}`
  return change.tool && `${change.type} ${change.tool.slice(0, -1)}@${change.version}`
}

onBothDatabases(usePostgres(), (place) => {
  test('after kill -9 every acknowledged change is there, and none is half applied', async () => {
    const random = seededRandom()
    const moments = Array.from({ length: KILLS }, (_, index) => ({
      afterLine: 1 + (index % LINES),
      delayMs: random() * (index % LINES === 0 ? 200 : 30),
    }))
    const acknowledged: string[] = []
    await Promise.all(
      Array.from({ length: WRITERS }, async () => {
        for (let moment; (moment = moments.pop());) {
          acknowledged.push(...(await runUntilKilled(place.location, `w${moments.length}`, moment)))
        }
      }),
    )

    // Opening checks that the log has no gap and lacks no definition.
    const { store } = await openNode(place.location)
    const found = new Map<string, number>()
    const { revisions } = await store.revisions({ limit: 1_000_000 })
    for (const name of revisions.flatMap(({ changes }) => changes.map(nameOf))) {
      if (name) found.set(name, (found.get(name) ?? 0) + 1)
    }
    const applies = acknowledged.filter((name) => name.includes('.applied_'))
    expect(applies.length).toBeGreaterThanOrEqual(Math.floor(KILLS / LINES))
    expect(acknowledged.filter((name) => !found.has(name))).toEqual([])
    expect([...found].filter(([, members]) => members !== 3)).toEqual([])
    // A first version is released as it is published, and an apply also records itself.
    const firsts = [...found.keys()].filter((name) => /^published .*@1\.0\.0$/.test(name))
    expect(firsts.filter((name) => !found.has(name.replace('published', 'released')))).toEqual([])
    expect(revisions.filter(({ changes }) => changes.some(({ type }) => type === 'applied'))).toHaveLength(
      firsts.filter((name) => name.includes('.applied_')).length,
    )
    if (store.dialect === 'sqlite') {
      expect((await sql`pragma integrity_check`.execute(store.db)).rows).toEqual([{ integrity_check: 'ok' }])
    }
    report(
      `${KILLS} × kill -9, ${store.dialect}`,
      `${acknowledged.length} acknowledged changes (${applies.length} applies), none lost or half applied`,
    )
  })
})
