import { useState, type ReactNode } from 'react'
import { namespaceOf } from '../../../../src/registry/names.ts'
import { request, useApi } from '../../api.ts'
import { useRights } from '../../rights.ts'
import { Check, Confirm } from '../../ui/dialog.tsx'
import { Loaded, Notice } from '../../ui/loaded.tsx'
import { Facts } from '../../ui/page.tsx'
import { Names } from '../../ui/values.tsx'
import type { ToolHistory } from './history.ts'

type Opened = { readonly verb: 'block' | 'unblock'; readonly pattern: string }

/** Blocks a tool, or lifts the block that stops it. */
export function BlockButton({ tool: { id, blocked } }: { tool: ToolHistory }): ReactNode {
  const { mayChange } = useRights()
  const [opened, setOpened] = useState<Opened>()
  if (!mayChange(blocked?.pattern ?? id)) return undefined
  return (
    <>
      <button onClick={() => setOpened({ verb: blocked ? 'unblock' : 'block', pattern: blocked?.pattern ?? id })}>
        {blocked ? 'Unblock' : 'Block'}…
      </button>
      {opened && <BlockDialog {...opened} onClose={() => setOpened(undefined)} />}
    </>
  )
}

function BlockDialog({ verb, pattern: own, onClose }: Opened & { onClose: () => void }): ReactNode {
  const [isWhole, setWhole] = useState(false)
  const pattern = isWhole ? `${namespaceOf(own)}.*` : own
  const route = `POST /v1/${verb}` as const
  const label = verb === 'block' ? 'Block' : 'Unblock'
  const impact = useApi(route, { pattern, dryRun: true }, { keep: true })
  return (
    <Confirm
      title={`${label} ${pattern}`}
      verb={label}
      done={`${pattern} is ${verb}ed.`}
      danger={verb === 'block'}
      run={(reason) => request(route, { pattern, reason })}
      onClose={onClose}
    >
      <p className="muted">
        {verb === 'block'
          ? 'Stops every version at once, and those to come.'
          : 'Its released versions are served again.'}
      </p>
      {verb === 'block' && (
        <Check checked={isWhole} onCheck={setWhole}>
          Every tool of {namespaceOf(own)}, with its resources and prompts
        </Check>
      )}
      <Loaded query={impact}>
        {({ moves, notes }) => {
          const consumers = [...new Set(moves.map(({ consumer }) => consumer))]
          return (
            <>
              <Facts of={{ Consumers: consumers.length > 0 ? <Names of={consumers} /> : 'none' }} />
              {notes.length > 0 && <Notice tone="wait">{notes.join('\n')}</Notice>}
            </>
          )
        }}
      </Loaded>
    </Confirm>
  )
}
