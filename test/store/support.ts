import { createHash } from 'node:crypto'
import { join } from 'node:path'
import { afterAll, beforeEach, describe, onTestFinished } from 'vitest'
import { canonicalJson } from '../../src/base/json.ts'
import { silentLogger as logger } from '../../src/base/logger.ts'
import { CallLog } from '../../src/store/call-log.ts'
import { Ledger } from '../../src/store/ledger.ts'
import { openStore } from '../../src/store/store.ts'
import { needs } from '../support/needs.ts'
import { POSTGRES_BIN, startPostgres } from '../support/postgres.ts'
import { scratchFolder } from '../support/scratch.ts'

/** One cluster for the file that calls this, started by the first test that asks for it. */
export function usePostgres() {
  let cluster
  afterAll(async () => (await cluster)?.destroy())
  return (context) => {
    needs(context, POSTGRES_BIN, 'PostgreSQL')
    return (cluster ??= startPostgres())
  }
}

export const sqliteFile = () => join(scratchFolder(), 'store.db')

/** Runs the suite on both databases. Each test finds an empty store at `place.location`. */
export function onBothDatabases(postgres, suite) {
  describe.each(['SQLite', 'PostgreSQL'])('on %s', (database) => {
    const place = { location: '' }
    beforeEach(async (context) => {
      place.location = database === 'SQLite' ? sqliteFile() : await (await postgres(context)).createDatabase()
    })
    suite(place)
  })
}

/** What one process holds, closed when the test ends. */
export async function openNode(location, bounds = {}) {
  const store = await openStore(location, { logger })
  onTestFinished(() => store.close())
  const ledger = await Ledger.open(store, { logger })
  const calls = new CallLog(store, { logger, ...bounds })
  const close = () => Promise.all([ledger.close(), calls.close()]).then(() => store.close())
  onTestFinished(close)
  return { store, ledger, calls, close }
}

export function published(tool, version = '1.0.0', definition = { name: tool, inputSchema: { type: 'object' } }) {
  const digest = createHash('sha256').update(canonicalJson(definition)).digest('hex')
  const facts = { binding: { kind: 'function' }, traits: {}, numbering: 'stated', edges: [] }
  return { type: 'published', tool, version, digest, definition, wireName: tool.replace('.', '__'), ...facts }
}

export function write(ledger, changes, by = { actor: 'ada' }) {
  return ledger.commit(by, (draft) => changes.forEach((change) => draft.add(change)))
}

export function call(fields = {}) {
  const target = { consumer: 'support', tool: 'orders.get', version: '1.0.0' }
  return { id: 'call', time: Date.now(), durationMs: 2, resolveMs: 0.01, via: 'mcp', ...target, ...fields }
}
