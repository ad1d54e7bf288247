import type { MouseEvent, ReactNode } from 'react'
import { count } from '../format.ts'
import { Link, useFilters } from '../router.tsx'

export interface Column<Row> {
  readonly title: string
  readonly cell: (row: Row) => ReactNode
  /**
   * `fill` takes the spare width and cuts its text short; `prose` takes it and wraps;
   * `id` and `wide` take what they need, and wrap where that is much.
   */
  readonly kind?: 'number' | 'fill' | 'prose' | 'id' | 'wide'
}

interface Props<Row> {
  readonly rows: readonly Row[]
  readonly columns: readonly Column<Row>[]
  readonly keyOf: (row: Row, index: number) => string | number
  readonly empty?: ReactNode
  /** A click anywhere on a row follows its first link. */
  readonly linked?: boolean
}

export function Table<Row>({ rows, columns, keyOf, empty, linked }: Props<Row>): ReactNode {
  if (rows.length === 0) return empty
  return (
    <div className="scrolls">
      <table className={linked ? 'linked' : undefined}>
        <thead>
          <tr>
            {columns.map(({ title, kind }) => (
              <th key={title} className={kind} scope="col">
                {title}
              </th>
            ))}
          </tr>
        </thead>
        <tbody>
          {rows.map((row, index) => (
            <tr key={keyOf(row, index)} data-row onClick={linked ? followRow : undefined}>
              {columns.map(({ title, kind, cell }) => (
                <td key={title} className={kind}>
                  {cell(row) ?? <span className="none">–</span>}
                </td>
              ))}
            </tr>
          ))}
        </tbody>
      </table>
    </div>
  )
}

function followRow({ target, currentTarget }: MouseEvent): void {
  const isOtherwiseMeant = (target as Element).closest('a, button') || getSelection()?.toString()
  if (!isOtherwiseMeant) currentTarget.querySelector<HTMLElement>('a, button')?.click()
}

export const PAGE_SIZE = 50

export function Pager({ items, next, total }: { items: unknown[]; next?: string; total?: number }): ReactNode {
  const { values, hrefWith } = useFilters()
  if (!next && !values.cursor) return undefined
  return (
    <nav className="row pager" aria-label="Pages">
      {total !== undefined && <span className="muted">{`${items.length} of ${count(total)}`}</span>}
      <div className="row end">
        {values.cursor && (
          <Link className="button" href={hrefWith({})}>
            First page
          </Link>
        )}
        {next && (
          <Link className="button" href={hrefWith({ cursor: next })}>
            Next page
          </Link>
        )}
      </div>
    </nav>
  )
}
