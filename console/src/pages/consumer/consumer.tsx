import { useState, type ReactNode } from 'react'
import { request, useApi } from '../../api.ts'
import { plural } from '../../format.ts'
import { useRights } from '../../rights.ts'
import { hrefOf, Link, useFilters } from '../../router.tsx'
import { Confirm } from '../../ui/dialog.tsx'
import { Empty, Loaded, Notice } from '../../ui/loaded.tsx'
import { Page, Section } from '../../ui/page.tsx'
import { State } from '../../ui/state.tsx'
import { Pager, Table } from '../../ui/table.tsx'
import { Time } from '../../ui/values.tsx'
import { REACH_COLUMNS } from '../reach.tsx'
import { Traffic } from '../traffic.tsx'
import { Contract } from './contract.tsx'
import { Explain } from './explain.tsx'

export function Consumer({ name }: { name: string }): ReactNode {
  const consumer = useApi('GET /v1/consumers/{name}', { name })
  const { data } = consumer
  const { isAdmin } = useRights()
  return (
    <Page
      title={name}
      parent={['Consumers', 'consumers']}
      state={data && <State is={data.revoked ? 'revoked' : 'active'} />}
      actions={
        data && (
          <>
            <Link className="button" href={hrefOf('calls', undefined, { consumer: name })}>
              Calls
            </Link>
            <Link className="button" href={hrefOf('playground', undefined, { consumer: name })}>
              Try in the playground
            </Link>
            {isAdmin && <Revoke name={name} isRevoked={Boolean(data.revoked)} />}
          </>
        )
      }
    >
      <Loaded query={consumer} rows={8}>
        {({ spec, owner, revoked }) => (
          <>
            {revoked && (
              <Notice tone="bad">
                Revoked <Time at={revoked.time} /> by {revoked.actor}. {revoked.reason}
              </Notice>
            )}
            <div className="with-aside">
              <div className="stack loose">
                <Explain consumer={name} spec={spec} />
                <Granted name={name} />
                <Traffic of={{ consumer: name }} />
              </div>
              <Contract name={name} spec={spec} owner={owner} />
            </div>
          </>
        )}
      </Loaded>
    </Page>
  )
}

function Granted({ name }: { name: string }): ReactNode {
  const { values, hrefWith } = useFilters()
  const tools = useApi('GET /v1/consumers/{name}/tools', { name, cursor: values.cursor, limit: 15 }, { keep: true })
  return (
    <Section title="What it gets now" aside={tools.data && plural(tools.data.total, 'tool')}>
      <Loaded query={tools}>
        {(page) => (
          <>
            <Table
              linked
              rows={page.items}
              keyOf={({ tool }) => tool}
              empty={<Empty title="It gets no tool." />}
              columns={[
                {
                  title: 'Tool',
                  kind: 'id',
                  cell: ({ tool }) => (
                    <Link className="name" href={hrefWith({ tool, cursor: values.cursor })}>
                      {tool}
                    </Link>
                  ),
                },
                ...REACH_COLUMNS,
              ]}
            />
            <Pager {...page} />
          </>
        )}
      </Loaded>
    </Section>
  )
}

function Revoke({ name, isRevoked: isRevokedNow }: { name: string; isRevoked: boolean }): ReactNode {
  // An open dialog keeps its meaning, even if a colleague revokes or restores the consumer meanwhile.
  const [opened, setOpened] = useState<{ isRevoked: boolean }>()
  const isRevoked = opened?.isRevoked ?? isRevokedNow
  const [verb, action] = isRevoked ? (['Restore', 'restore'] as const) : (['Revoke', 'revoke'] as const)
  return (
    <>
      <button onClick={() => setOpened({ isRevoked })}>{verb}…</button>
      {opened && (
        <Confirm
          title={`${verb} ${name}`}
          verb={verb}
          done={`${name} is ${action}d.`}
          danger={!isRevoked}
          run={(reason) => request(`POST /v1/consumers/{name}/${action}`, { name, reason })}
          onClose={() => setOpened(undefined)}
        >
          <p>
            {isRevoked
              ? 'Its tokens work again, under the same contract.'
              : 'Each of its requests is refused from now on, on every node and whatever the token, until it is restored.'}
          </p>
        </Confirm>
      )}
    </>
  )
}
