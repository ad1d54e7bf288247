import type { UseQueryResult } from '@tanstack/react-query'
import type { ReactNode } from 'react'
import { ToolcribError } from '../../../src/base/errors.ts'
import type { Tone } from './state.tsx'

interface Props<Data> {
  readonly query: UseQueryResult<Data>
  /** How many rows' room to keep while it loads. */
  readonly rows?: number
  readonly children: (data: Data) => ReactNode
}

/** An answer, or what stands in its place. One that is out of date stays in view under the error. */
export function Loaded<Data>({ query, rows = 3, children }: Props<Data>): ReactNode {
  const { data, error, refetch } = query
  const mayPass = !(error instanceof ToolcribError) || error.kind === 'unavailable'
  const retry = mayPass && (
    <button type="button" onClick={() => void refetch()}>
      Try again
    </button>
  )
  return (
    <>
      {error && <Problem error={error} action={retry} />}
      {data !== undefined && children(data)}
      {data === undefined && !error && (
        <div className="loading" role="status" aria-label="Loading">
          {Array.from({ length: rows }, (_, row) => (
            <div key={row} />
          ))}
        </div>
      )}
    </>
  )
}

export function Problem({ error, action }: { error: Error; action?: ReactNode }): ReactNode {
  return (
    <Notice tone="bad" action={action}>
      {error.message}
    </Notice>
  )
}

export function Notice({ tone, action, children }: { tone: Tone; action?: ReactNode; children: ReactNode }): ReactNode {
  return (
    <div className={`notice ${tone}`} role={tone === 'bad' ? 'alert' : 'note'}>
      <p>{children}</p>
      {action}
    </div>
  )
}

export function Empty({ title, children }: { title: string; children?: ReactNode }): ReactNode {
  return (
    <div className="empty">
      <strong>{title}</strong>
      {children && <p>{children}</p>}
    </div>
  )
}
