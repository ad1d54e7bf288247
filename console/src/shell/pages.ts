import type { ComponentType } from 'react'
import { Approval, Approvals } from '../pages/approvals.tsx'
import { Audit } from '../pages/audit.tsx'
import { Bridges } from '../pages/bridges/bridges.tsx'
import { Calls } from '../pages/calls.tsx'
import { Catalog } from '../pages/catalog.tsx'
import { Consumer } from '../pages/consumer/consumer.tsx'
import { Consumers } from '../pages/consumer/consumers.tsx'
import { Overview } from '../pages/overview.tsx'
import { Playground } from '../pages/playground/playground.tsx'
import { Rollout } from '../pages/rollout/rollout.tsx'
import { Rollouts } from '../pages/rollout/rollouts.tsx'
import { Scorecard } from '../pages/scorecard.tsx'
import { Sources } from '../pages/sources.tsx'
import { Tool } from '../pages/tool/tool.tsx'

interface PageEntry {
  /** The server lists these too, to answer a deep link. */
  readonly path: string
  readonly label: string
  /** Pressed after `g`. */
  readonly key: string
  readonly List: ComponentType
  readonly Item?: ComponentType<{ name: string }>
}

export const PAGES: readonly PageEntry[] = [
  { path: '', label: 'Overview', key: 'o', List: Overview },
  { path: 'tools', label: 'Catalog', key: 't', List: Catalog, Item: Tool },
  { path: 'rollouts', label: 'Rollouts', key: 'r', List: Rollouts, Item: Rollout },
  { path: 'bridges', label: 'Bridges', key: 'b', List: Bridges },
  { path: 'consumers', label: 'Consumers', key: 'c', List: Consumers, Item: Consumer },
  { path: 'playground', label: 'Playground', key: 'p', List: Playground },
  { path: 'sources', label: 'Sources', key: 's', List: Sources },
  { path: 'approvals', label: 'Approvals', key: 'v', List: Approvals, Item: Approval },
  { path: 'calls', label: 'Calls', key: 'l', List: Calls },
  { path: 'audit', label: 'Audit', key: 'a', List: Audit },
  { path: 'scorecard', label: 'Scorecard', key: 'd', List: Scorecard },
]
