import type {
  ColumnDataType,
  ColumnDefinitionBuilder,
  CreateIndexBuilder,
  CreateTableBuilder,
  Kysely,
  RawBuilder,
} from 'kysely'

export type SqlDialect = 'sqlite' | 'postgres'

/**
 * The tables of one feature. Each needs a primary key, by which an export pages through it. Times are milliseconds
 * since the epoch, and a text must be `storable`, or JSON.
 */
export interface TableGroup {
  /** What creates the tables, in order. */
  statements(builders: Builders): readonly (RawBuilder<unknown> | { execute(): Promise<unknown> })[]
  /** Tables that an export leaves out, because they tell of running processes or signed-in browsers. */
  readonly transient?: readonly string[]
  /** An export copies 500 rows at a time. A table with large rows needs fewer, since a statement to PostgreSQL has 10 s. */
  readonly rowsPerPage?: Readonly<Record<string, number>>
}

interface Builders {
  readonly dialect: SqlDialect
  readonly table: (name: string) => CreateTableBuilder<string>
  readonly index: (name: string) => CreateIndexBuilder
  /** The type of a column of bytes. */
  readonly bytes: ColumnDataType
  /** The type of a 64-bit key by which the table is ordered. */
  readonly position: ColumnDataType
}

export const required = (column: ColumnDefinitionBuilder) => column.notNull()
export const key = (column: ColumnDefinitionBuilder) => column.notNull().primaryKey()

export async function createTables<Schema>(db: Kysely<Schema>, dialect: SqlDialect, group: TableGroup): Promise<void> {
  const statements = group.statements({
    dialect,
    table: (name) => db.schema.createTable(name),
    index: (name) => db.schema.createIndex(name),
    bytes: dialect === 'postgres' ? 'bytea' : 'blob',
    // SQLite clusters a table by a key only if its type is spelled `integer`, which has 64 bits there.
    position: dialect === 'postgres' ? 'bigint' : 'integer',
  })
  for (const statement of statements) await statement.execute(db)
}
