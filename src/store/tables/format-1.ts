// Release 0.1.0 wrote this format, so nothing here may change.
import { sql } from '../kysely.ts'
import { key, required, type TableGroup } from './table-group.ts'

export interface Format1Tables {
  toolcrib_settings: { name: 'format' | 'secret'; value: string }
  /** The change log. `nonce` tells a writer whether a revision is its own, and `size` counts its changes. */
  revisions: { revision: number; nonce: string; time: number; actor: string; reason: string | null; size: number }
  /**
   * A revision's changes from the index `first` on, as JSON, so that no statement has to carry a large one whole.
   * `types` and `names` list what they are about, so that a search reads only the parts that it needs.
   */
  revision_parts: {
    revision: number
    first: number
    types: string
    names: string
    changes: string
    /** What these changes publish, in order, each as a line of JSON. The audit trail need not read it. */
    definitions: string
  }
  vectors: { key: string; vector: Uint8Array }
  /** When each embedding model was last in use. `prefix` starts the keys of its vectors. */
  vector_models: { prefix: string; used: number }
  /** Call records, many to a row, numbered from `first` to `last` in the order of their arrival. */
  call_batches: {
    last: number
    first: number
    earliest: number
    latest: number
    kinds: string
    texts: string
    numbers: Uint8Array
  }
  /** One row: how many call records were ever written. */
  call_counter: { total: number }
  /** The last delivery of each process, so that one which is sent again is not counted again. */
  call_receipts: { writer: string; delivery: number; time: number }
  usage: {
    span: number
    bucket: number
    tool: string
    version: string
    consumer: string
    facet: string
    calls: number
    duration_ms: number
    cost: number
    last_used: number
  }
  recordings: { id: string; tool: string; kind: string; time: number; expires: number; body: string }
  /** What each process has counted for a part of a rollout, as JSON. */
  rollout_tallies: { rollout: string; part: string; node: string; body: string }
  /** An event for one webhook. `due` is when to try next, and null once it is sent or given up. */
  webhook_deliveries: { id: string; hook: string; body: string; time: number; attempts: number; due: number | null }
  /** Sign-in links and sessions. `sealed` is a token, encrypted under the ticket of which `hash` is kept. */
  tickets: { hash: string; owner: string; sealed: string; expires: number }
  leases: { name: string; holder: string; expires: number }
  /** What each node finds to be so. A row counts while its node has a lease. */
  vouchers: { topic: string; node: string }
}

export const format1: TableGroup = {
  transient: ['leases', 'tickets', 'vouchers'],
  rowsPerPage: { call_batches: 10, revision_parts: 50, recordings: 50 },
  statements: ({ table, index, bytes, position, dialect }) => [
    table('toolcrib_settings').addColumn('name', 'text', key).addColumn('value', 'text', required),
    table('revisions')
      .addColumn('revision', position, key)
      .addColumn('nonce', 'text', required)
      .addColumn('time', 'bigint', required)
      .addColumn('actor', 'text', required)
      .addColumn('reason', 'text')
      .addColumn('size', 'bigint', required),
    table('revision_parts')
      .addColumn('revision', 'bigint', required)
      .addColumn('first', 'bigint', required)
      .addColumn('types', 'text', required)
      .addColumn('names', 'text', required)
      // These are last, since SQLite reads a row from its start up to the column that is asked for.
      .addColumn('changes', 'text', required)
      .addColumn('definitions', 'text', required)
      .addPrimaryKeyConstraint('revision_parts_key', ['revision', 'first']),
    table('vectors').addColumn('key', 'text', key).addColumn('vector', bytes, required),
    table('vector_models').addColumn('prefix', 'text', key).addColumn('used', 'bigint', required),
    table('call_batches')
      .addColumn('last', position, key)
      .addColumn('first', 'bigint', required)
      .addColumn('earliest', 'bigint', required)
      .addColumn('latest', 'bigint', required)
      .addColumn('kinds', 'text', required)
      .addColumn('texts', 'text', required)
      .addColumn('numbers', bytes, required),
    table('call_counter').addColumn('total', 'bigint', key),
    table('call_receipts')
      .addColumn('writer', 'text', key)
      .addColumn('delivery', 'bigint', required)
      .addColumn('time', 'bigint', required),
    table('usage')
      .addColumn('span', 'bigint', required)
      .addColumn('bucket', 'bigint', required)
      .addColumn('tool', 'text', required)
      .addColumn('version', 'text', required)
      .addColumn('consumer', 'text', required)
      .addColumn('facet', 'text', required)
      .addColumn('calls', 'bigint', required)
      .addColumn('duration_ms', 'double precision', required)
      .addColumn('cost', 'double precision', required)
      .addColumn('last_used', 'bigint', required)
      .addPrimaryKeyConstraint('usage_key', ['span', 'bucket', 'tool', 'version', 'consumer', 'facet'])
      .$call((usage) => (dialect === 'sqlite' ? usage.modifyEnd(sql`without rowid`) : usage)),
    table('vouchers')
      .addColumn('topic', 'text', required)
      .addColumn('node', 'text', required)
      .addPrimaryKeyConstraint('vouchers_key', ['topic', 'node']),
    table('recordings')
      .addColumn('id', 'text', key)
      .addColumn('tool', 'text', required)
      .addColumn('kind', 'text', required)
      .addColumn('time', 'bigint', required)
      .addColumn('expires', 'bigint', required)
      .addColumn('body', 'text', required),
    index('recordings_by_tool').on('recordings').columns(['kind', 'tool', 'time']),
    table('rollout_tallies')
      .addColumn('rollout', 'text', required)
      .addColumn('part', 'text', required)
      .addColumn('node', 'text', required)
      .addColumn('body', 'text', required)
      .addPrimaryKeyConstraint('rollout_tallies_key', ['rollout', 'part', 'node']),
    table('webhook_deliveries')
      .addColumn('id', 'text', required)
      .addColumn('hook', 'text', required)
      .addColumn('body', 'text', required)
      .addColumn('time', 'bigint', required)
      .addColumn('attempts', 'integer', required)
      .addColumn('due', 'bigint')
      .addPrimaryKeyConstraint('webhook_deliveries_key', ['id', 'hook']),
    table('tickets')
      .addColumn('hash', 'text', key)
      .addColumn('owner', 'text', required)
      .addColumn('sealed', 'text', required)
      .addColumn('expires', 'bigint', required),
    table('leases')
      .addColumn('name', 'text', key)
      .addColumn('holder', 'text', required)
      .addColumn('expires', 'bigint', required),
    sql`insert into call_counter (total) values (0)`,
  ],
}
