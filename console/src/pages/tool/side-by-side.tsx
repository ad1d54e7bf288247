import { diffArrays } from 'diff'
import { useMemo, useState, type ReactNode } from 'react'
import { stringifyJson } from '../../../../src/base/json.ts'
import { plural } from '../../format.ts'

interface Side {
  readonly version: string
  readonly effect: string
  readonly definition: object
}

type Row = { readonly left?: string; readonly right?: string; readonly changed: boolean } | { readonly hidden: number }

const CONTEXT = 3
const MOST_ROWS = 3000
const PATIENCE_MS = 500

export function SideBySide({ before, after }: { before: Side; after: Side }): ReactNode {
  const [whole, setWhole] = useState(false)
  const rows = useMemo(() => rowsOf(linesOf(before), linesOf(after), whole), [before, after, whole])
  if (!rows) return <p className="muted">These definitions differ in too many lines to be set side by side.</p>
  return (
    <div className="scrolls">
      <table className="diff">
        <thead>
          <tr>
            <th scope="col">{before.version}</th>
            <th scope="col">{after.version}</th>
          </tr>
        </thead>
        <tbody>
          {rows.slice(0, MOST_ROWS).map((row, index) =>
            'hidden' in row ? (
              <tr key={index} className="fold">
                <td colSpan={2}>
                  <button className="plain" onClick={() => setWhole(true)}>
                    Show {plural(row.hidden, 'unchanged line')}
                  </button>
                </td>
              </tr>
            ) : (
              <tr key={index}>
                <td className={row.changed && row.left ? 'bad' : undefined}>{indented(row.left)}</td>
                <td className={row.changed && row.right ? 'good' : undefined}>{indented(row.right)}</td>
              </tr>
            ),
          )}
        </tbody>
      </table>
      {rows.length > MOST_ROWS && <p className="muted">And {plural(rows.length - MOST_ROWS, 'more line')}.</p>}
    </div>
  )
}

/** A long line wraps under its own start. */
function indented(line = ''): ReactNode {
  const text = line.trimStart()
  return <span style={{ paddingLeft: `${Math.min(line.length - text.length, 32)}ch` }}>{text}</span>
}

/** A line's last comma depends only on its neighbour, so it is no difference. */
function linesOf({ definition, effect }: Side): string[] {
  return stringifyJson({ ...definition, effect }, 2)
    .split('\n')
    .map((line) => line.replace(/,$/, ''))
}

function rowsOf(before: string[], after: string[], whole: boolean): Row[] | undefined {
  const parts = diffArrays(before, after, { timeout: PATIENCE_MS })
  return parts?.flatMap(({ value: lines, added, removed }, index): Row[] => {
    if (added && parts[index - 1]?.removed) return []
    if (added || removed) {
      const next = parts[index + 1]
      const [left, right] = added ? [[], lines] : [lines, next?.added ? next.value : []]
      const length = Math.max(left.length, right.length)
      return Array.from({ length }, (_, line) => ({ left: left[line], right: right[line], changed: true }))
    }
    const same: Row[] = lines.map((line) => ({ left: line, right: line, changed: false }))
    const head = index === 0 ? 0 : CONTEXT
    const tail = index === parts.length - 1 ? 0 : CONTEXT
    const hidden = same.length - head - tail
    return whole || hidden <= CONTEXT ? same : same.toSpliced(head, hidden, { hidden })
  })
}
