// Kysely is over 250 small files, which Node loads sooner with `require` than with `import`. Take its values from here:
// an import of 'kysely' would load a second copy.
import type * as Library from 'kysely'
import { loadKysely } from '#packages'

export type CompiledQuery = Library.CompiledQuery
export type Kysely<Schema> = Library.Kysely<Schema>

export const { CompiledQuery, Kysely, PostgresDialect, sql, SqliteAdapter, SqliteIntrospector, SqliteQueryCompiler } =
  loadKysely()
