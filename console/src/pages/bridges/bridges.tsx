import { useState, type ReactNode } from 'react'
import { request, useApi, type ItemOf } from '../../api.ts'
import { useRights } from '../../rights.ts'
import { useFilters } from '../../router.tsx'
import { Confirm } from '../../ui/dialog.tsx'
import { Empty, Loaded } from '../../ui/loaded.tsx'
import { Page, Section } from '../../ui/page.tsx'
import { PAGE_SIZE, Pager } from '../../ui/table.tsx'
import { BreakItem } from './breaks.tsx'
import { BridgeDialog } from './bridge-dialog.tsx'
import { Steps, Uses } from './bridge-parts.tsx'

const REFRESH_MS = 5000

export function Bridges(): ReactNode {
  const { cursor } = useFilters().values
  const breaks = useApi('GET /v1/breaks', {}, { every: REFRESH_MS })
  const bridges = useApi('GET /v1/bridges', { cursor, limit: PAGE_SIZE })
  const { items = [], total = 0 } = breaks.data ?? {}
  return (
    <Page
      title="Bridges"
      lead="When a tool changes in place, a bridge translates the calls of those who saw its old version."
    >
      <div className="stack loose">
        <Section title="Changed in place" aside={total > items.length && `${items.length} of ${total}`}>
          <Loaded query={breaks}>
            {() =>
              total === 0 ? (
                <Empty title="Every version that is in use is served as it was released." />
              ) : (
                <ul className="lines roomy">
                  {items.map((each) => (
                    <BreakItem key={`${each.tool}@${each.version}`} {...each} />
                  ))}
                </ul>
              )
            }
          </Loaded>
        </Section>
        <Loaded query={bridges}>
          {(page) => (
            <>
              {page.items.map((bridge) => (
                <StoredBridge key={bridge.name} {...bridge} />
              ))}
              <Pager {...page} />
            </>
          )}
        </Loaded>
      </div>
    </Page>
  )
}

function StoredBridge({ name, owner, spec, digest, uses }: ItemOf<'GET /v1/bridges'>): ReactNode {
  const { isAdmin } = useRights()
  // A dialog keeps the bridge that it was opened for, also when a colleague edits it.
  const [opened, setOpened] = useState<{ action: 'edit' | 'remove'; bridge: typeof spec; seen: string }>()
  const open = (action: 'edit' | 'remove') => setOpened({ action, bridge: spec, seen: digest })
  const close = () => setOpened(undefined)
  const actions = isAdmin && (
    <>
      <button onClick={() => open('edit')}>Edit…</button>
      <button onClick={() => open('remove')}>Remove…</button>
    </>
  )
  return (
    <Section title={name} aside={owner === 'file' ? 'In the config file' : actions}>
      <div className="stack tight">
        <Steps bridge={spec} />
        <Uses uses={uses} />
      </div>
      {opened?.action === 'edit' && <BridgeDialog bridge={opened.bridge} seen={opened.seen} onClose={close} />}
      {opened?.action === 'remove' && (
        <Confirm
          danger
          title={`Remove the bridge ${name}`}
          verb="Remove"
          done={`The bridge ${name} is removed.`}
          run={(reason) => request('DELETE /v1/bridges/{name}', { name, reason, seen: opened.seen })}
          onClose={close}
        >
          <p>
            Callers of {spec.tool} {spec.from} will get only the calls that fit the new code as they are.
          </p>
        </Confirm>
      )}
    </Section>
  )
}
