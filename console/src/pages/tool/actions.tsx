import { useState, type ReactNode } from 'react'
import { useRights } from '../../rights.ts'
import { StartRollout } from '../rollout/start.tsx'
import { DrillDialog } from './drill.tsx'
import type { ToolHistory, Version } from './history.ts'
import { LIFECYCLE, LifecycleDialog, type Lifecycle } from './lifecycle.tsx'

type Action = Lifecycle | 'rollout' | 'drill'

/** A dialog keeps the version that it was opened for, even if the page behind it goes on to another. */
interface Opened {
  readonly action: Action
  readonly version: Version
}

export function Actions({ tool, version }: { tool: ToolHistory; version: Version }): ReactNode {
  const { mayChange, isAdmin } = useRights()
  const [opened, setOpened] = useState<Opened>()
  if (!mayChange(tool.id)) return undefined
  const forAdmins: Action[] = version.newMajor ? ['accept', 'release', 'rollout'] : ['accept']
  const offered = actionsFor(tool, version).filter((action) => isAdmin || !forAdmins.includes(action))
  return (
    <div className="row end">
      {!isAdmin && version.newMajor && version.standing === 'held' && (
        <span className="muted">Only an admin can release a new major.</span>
      )}
      {offered.map((action) => (
        <button
          key={action}
          className={action === 'release' && version.standing === 'held' ? 'primary' : undefined}
          onClick={() => setOpened({ action, version })}
        >
          {labelOf(action, version)}…
        </button>
      ))}
      {opened && <ActionDialog {...opened} id={tool.id} onClose={() => setOpened(undefined)} />}
    </div>
  )
}

function ActionDialog({ action, id, version, onClose }: Opened & { id: string; onClose: () => void }): ReactNode {
  if (action === 'rollout') return <StartRollout id={id} version={version.version} onClose={onClose} />
  if (action === 'drill') return <DrillDialog target={`${id}@${version.version}`} onClose={onClose} />
  return <LifecycleDialog action={action} id={id} version={version} onClose={onClose} />
}

function labelOf(action: Action, { pools, deprecation }: Version): string {
  if (action === 'release' && pools.length > 0) return 'Add to a pool'
  if (action === 'deprecate' && deprecation) return 'Edit deprecation'
  if (action === 'drill') return 'Drill'
  return action === 'rollout' ? 'Roll out' : LIFECYCLE[action].verb
}

function actionsFor({ edges, rollout }: ToolHistory, { version, standing, pools, deprecation }: Version): Action[] {
  if (standing === 'retired') return ['unretire']
  const isReleased = pools.length > 0
  const offers: Record<Exclude<Action, 'unretire'>, boolean> = {
    accept: edges.some(({ to, verdict, accepted }) => to === version && verdict === 'unknown' && !accepted),
    retire: true,
    deprecate: isReleased || deprecation !== undefined,
    undeprecate: deprecation !== undefined,
    drill: isReleased,
    unrelease: isReleased,
    rollback: isReleased || standing === 'candidate',
    // A version that is in another pool can still be rolled out to the default one.
    rollout: !rollout && (standing === 'held' || (isReleased && !pools.includes('stable'))),
    release: standing !== 'candidate',
  }
  return (Object.keys(offers) as (keyof typeof offers)[]).filter((action) => offers[action])
}
