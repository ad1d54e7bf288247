import type { Expression, SqlBool } from 'kysely'
import { sql } from './kysely.ts'
import type { Database, SqlDialect } from './schema.ts'

/** Keeps a statement well below both databases' limits on parameters. */
const ROWS_PER_STATEMENT = 500

export function* chunksOf<Item>(items: readonly Item[], size = ROWS_PER_STATEMENT): Generator<Item[]> {
  for (let start = 0; start < items.length; start += size) yield items.slice(start, start + size)
}

/** A text column holds neither NUL nor half a surrogate pair; each becomes U+FFFD. */
export function storable(text: string): string {
  return text.replace(/[\0\p{Surrogate}]/gu, '\uFFFD')
}

/** SQLite ignores case here, so this only narrows what is then checked exactly. */
export function mayContain(column: string, text: string): Expression<SqlBool> {
  const start = storable(text.slice(0, 200)).split('\uFFFD', 1).join('')
  return sql`${sql.ref(column)} like ${`%${start.replace(/[!%_]/g, '!$&')}%`} escape '!'`
}

export function startsWith(column: string, text: string): Expression<SqlBool> {
  const prefix = storable(text)
  return sql`substr(${sql.ref(column)}, 1, length(${prefix})) = ${prefix}`
}

/** A filter's name is exact, or a prefix if it ends in `*`. */
export function matchesName(wanted: string, name: string | undefined): boolean {
  return wanted.endsWith('*') ? name?.startsWith(wanted.slice(0, -1)) === true : name === wanted
}

/** Whether a tool id or pattern is in one of these namespaces. Without a list, anything is. */
export function isInNamespaces(namespaces: readonly string[] | undefined, id: string | undefined): boolean {
  return namespaces?.some((namespace) => id?.startsWith(`${namespace}.`)) ?? true
}

/** What JSON holds wherever it holds a string that `matchesName`. */
export function jsonOfName(wanted: string): string {
  return wanted.endsWith('*') ? JSON.stringify(wanted.slice(0, -1)).slice(0, -1) : JSON.stringify(wanted)
}

/** Makes transactions that name the same thing take turns. In SQLite all writers do so anyway. */
export async function takeTurn(transaction: Database, dialect: SqlDialect, name: string): Promise<void> {
  if (dialect === 'postgres') await sql`select pg_advisory_xact_lock(hashtextextended(${name}, 0))`.execute(transaction)
}
