import type { ReactNode } from 'react'
import type { ItemOf } from '../api.ts'
import { State } from '../ui/state.tsx'
import type { Column } from '../ui/table.tsx'

type Reach = ItemOf<'GET /v1/tools/{id}/consumers'>

/** Which version a consumer gets of a tool, for the pages of both. */
export const REACH_COLUMNS: readonly Column<Reach>[] = [
  { title: 'Constraint', cell: ({ constraint }) => <code>{constraint}</code> },
  { title: 'Pool', cell: ({ pool }) => pool },
  { title: 'Gets', cell: ({ version }) => version && <code>{version}</code> },
  { title: 'State', cell: stateOf },
]

function stateOf({ version, deprecated, newer, reason }: Reach): ReactNode {
  if (!version) return <State is="fail">no version</State>
  if (deprecated) return <State is="deprecated" />
  if (reason === 'canary' || reason === 'bucket') return <State is="candidate" />
  return newer ? <State is="behind">behind {newer}</State> : <State is="ok">newest</State>
}
