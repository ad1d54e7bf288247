import { key, required, type TableGroup } from './table-group.ts'

export interface IdempotencyTables {
  /** A write that was sent under a key. `hash` is of the caller and the key, and `fingerprint` of the call. */
  idempotency_keys: { hash: string; fingerprint: string; expires: number }
}

export const idempotencyKeys: TableGroup = {
  statements: ({ table, index }) => [
    table('idempotency_keys')
      .addColumn('hash', 'text', key)
      .addColumn('fingerprint', 'text', required)
      .addColumn('expires', 'bigint', required),
    index('idempotency_keys_by_expiry').on('idempotency_keys').column('expires'),
  ],
}
