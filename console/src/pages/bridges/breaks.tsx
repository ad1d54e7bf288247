import { useState, type ReactNode } from 'react'
import type { ItemOf } from '../../api.ts'
import { count } from '../../format.ts'
import { useRights } from '../../rights.ts'
import { hrefOf, Link } from '../../router.tsx'
import { State } from '../../ui/state.tsx'
import { ConsumerLink, ToolLink } from '../../ui/values.tsx'
import { BridgeDialog } from './bridge-dialog.tsx'

export type Break = ItemOf<'GET /v1/breaks'>

const MOST_CONSUMERS = 5

/** An item of a list: what changed, who is hit, and the way to mend it. */
export function BreakItem(broken: Break): ReactNode {
  const { tool, version, state, cause, suggestion, accept } = broken
  const { isAdmin } = useRights()
  // The dialog keeps what it was opened for, also when the list behind it is read again.
  const [opened, setOpened] = useState<Break['suggestion']>()
  const name = `${tool}@${version}`
  const review = hrefOf('tools', tool, accept ? { version: accept.split('@')[1], tab: 'changes' } : { version })
  return (
    <li data-row>
      <span className="lead-in">
        <State is={state} tone={state === 'reworded' ? 'wait' : undefined} />
      </span>
      <div className="grow">
        <ToolLink id={tool} version={version} />
        <div className="muted">{cause}</div>
        <Reach {...broken} />
      </div>
      {(accept !== undefined || !isAdmin || !suggestion) && (
        <Link className="button" href={review} aria-label={`Review ${name}`}>
          Review
        </Link>
      )}
      {isAdmin && suggestion && (
        <button className="primary" aria-label={`Bridge ${name}`} onClick={() => setOpened(suggestion)}>
          Bridge…
        </button>
      )}
      {opened && <BridgeDialog {...opened} onClose={() => setOpened(undefined)} />}
    </li>
  )
}

function Reach({ tool, consumers, calls, refused, share }: Break): ReactNode {
  const others = consumers.length - MOST_CONSUMERS
  return (
    <div className="row">
      {consumers.length === 0 && <span className="muted">No contract leads to it.</span>}
      {consumers.slice(0, MOST_CONSUMERS).map((name) => (
        <ConsumerLink key={name} name={name} tool={tool} />
      ))}
      {others > 0 && <span className="muted">and {count(others)} more</span>}
      <span className="muted">
        {calls > 0
          ? `${Math.round((100 * refused) / calls)}% refused (${refused} of ${calls} calls)`
          : share === 1
            ? 'Every call is refused.'
            : 'No call since.'}
      </span>
    </div>
  )
}
