import type { SqlValue } from 'sql.js'
// SQLite as WebAssembly, for a store in memory on a Node that has no SQLite of its own. Unlike the addon, it can be bundled.
import initSqlJs from 'sql.js/dist/sql-wasm-inline.js'
import type { SqliteDatabase } from './sqlite-driver.ts'

export async function openWasmDatabase(): Promise<SqliteDatabase> {
  const { Database } = await initSqlJs()
  const database = new Database()
  let isOpen = true
  return {
    get isOpen() {
      return isOpen
    },
    // It cannot be asked. Only a failing disk ends a transaction unasked, and this database has no disk.
    isTransaction: true,
    prepare(sql) {
      const statement = database.prepare(sql)
      const all = (...parameters: unknown[]): unknown[] => {
        const rows: unknown[] = []
        try {
          statement.bind(parameters as SqlValue[])
          while (statement.step()) rows.push(statement.getAsObject())
        } finally {
          statement.reset()
        }
        return rows
      }
      return {
        columns: () => statement.getColumnNames(),
        all,
        run(...parameters) {
          all(...parameters)
          return { changes: database.getRowsModified() }
        },
        free: () => void statement.free(),
      }
    },
    close() {
      isOpen = false
      database.close()
    },
  }
}
