import type { ReactNode } from 'react'
import { stringifyJson } from '../../../src/base/json.ts'
import { ago, clock } from '../format.ts'
import { hrefOf, Link } from '../router.tsx'

const MOST_CHARACTERS = 100_000

export function ToolLink({ id, version }: { id: string; version?: string }): ReactNode {
  return (
    <Link className="name" href={hrefOf('tools', id, { version })}>
      {id}
      {version && <span className="muted">@{version}</span>}
    </Link>
  )
}

export function ConsumerLink({ name, tool }: { name: string; tool?: string }): ReactNode {
  return (
    <Link className="name" href={hrefOf('consumers', name, { tool })}>
      {name}
    </Link>
  )
}

export function Time({ at, exact }: { at: string; exact?: boolean }): ReactNode {
  return (
    <time dateTime={at} title={new Date(at).toString()}>
      {exact ? clock(at) : ago(at)}
    </time>
  )
}

export function Move({ from = 'none', to = 'none' }: { from?: string; to?: string }): ReactNode {
  return <code>{`${from} → ${to}`}</code>
}

export function Names({ of }: { of: readonly string[] }): ReactNode {
  return <code>{of.join(', ')}</code>
}

export function Json({ value, brief }: { value: unknown; brief?: boolean }): ReactNode {
  const line = stringifyJson(value) ?? ''
  return <Text>{brief && line.length <= 80 ? line : (stringifyJson(value, 2) ?? '')}</Text>
}

export function Text({ children: text }: { children: string }): ReactNode {
  const rest = text.length - MOST_CHARACTERS
  return <pre tabIndex={0}>{rest > 0 ? `${text.slice(0, MOST_CHARACTERS)}\n… and ${rest} more characters` : text}</pre>
}

export function Meter({ share, label }: { share: number; label?: string }): ReactNode {
  return (
    <span className="meter" role="img" aria-label={label ?? `${Math.round(share * 100)}%`}>
      <span style={{ width: `${Math.min(1, share) * 100}%` }} />
    </span>
  )
}
