import { required, type TableGroup } from './table-group.ts'

export interface SealedTables {
  /** What belongs to one caller, encrypted under the key that `key_id` names. That key is not in the store. */
  sealed_rows: {
    kind: string
    consumer: string
    subject: string
    name: string
    key_id: string
    version: string
    sealed: Uint8Array
    expires: number
  }
}

export const sealed: TableGroup = {
  rowsPerPage: { sealed_rows: 10 },
  statements: ({ table, index, bytes }) => [
    table('sealed_rows')
      .addColumn('kind', 'text', required)
      .addColumn('consumer', 'text', required)
      .addColumn('subject', 'text', required)
      .addColumn('name', 'text', required)
      .addColumn('key_id', 'text', required)
      .addColumn('version', 'text', required)
      .addColumn('expires', 'bigint', required)
      .addColumn('sealed', bytes, required)
      .addPrimaryKeyConstraint('sealed_rows_key', ['kind', 'consumer', 'subject', 'name']),
    index('sealed_rows_by_expiry').on('sealed_rows').column('expires'),
  ],
}
