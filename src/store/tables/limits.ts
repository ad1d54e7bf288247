import { key, required, type TableGroup } from './table-group.ts'

export interface LimitTables {
  /** What is left of a rate or a budget at `time`. `taken` is what the last request got. At `expires` it is full again. */
  limit_buckets: { name: string; tokens: number; taken: number; time: number; expires: number }
  /** How many of a concurrency limit's places each process has. */
  limit_places: { name: string; holder: string; places: number; expires: number }
}

export const limits: TableGroup = {
  transient: ['limit_places'],
  statements: ({ table }) => [
    table('limit_buckets')
      .addColumn('name', 'text', key)
      .addColumn('tokens', 'double precision', required)
      .addColumn('taken', 'double precision', required)
      .addColumn('time', 'bigint', required)
      .addColumn('expires', 'double precision', required),
    table('limit_places')
      .addColumn('name', 'text', required)
      .addColumn('holder', 'text', required)
      .addColumn('places', 'bigint', required)
      .addColumn('expires', 'bigint', required)
      .addPrimaryKeyConstraint('limit_places_key', ['name', 'holder']),
  ],
}
