import { useState, type ReactNode } from 'react'
import { WAYS_IN } from '../../../src/base/call-record.ts'
import { CALL_CODES } from '../../../src/base/tool.ts'
import { useApi, type ApiInput, type ItemOf } from '../api.ts'
import { amount, duration, pairs } from '../format.ts'
import { hrefOf, Link, useFilters } from '../router.tsx'
import { Check, Dialog } from '../ui/dialog.tsx'
import { ChoiceFilter, FilterBar, SINCE, TextFilter } from '../ui/filters.tsx'
import { Empty, Loaded } from '../ui/loaded.tsx'
import { Facts, Page } from '../ui/page.tsx'
import { State } from '../ui/state.tsx'
import { PAGE_SIZE, Pager, Table } from '../ui/table.tsx'
import { ConsumerLink, Names, Time, ToolLink } from '../ui/values.tsx'
import { LatestErrors } from './tool/errors.tsx'

type Call = ItemOf<'GET /v1/calls'>

const FOLLOW_MS = 2000

export function Calls(): ReactNode {
  const { tool, version, consumer, subject, source, rollout, traceId, via, result, since, cursor } = useFilters().values
  const filter = { tool, version, consumer, subject, source, rollout, traceId, via, result, since }
  const [follows, setFollows] = useState(false)
  const [opened, setOpened] = useState<Call>()
  const input = { ...filter, cursor, limit: PAGE_SIZE } as ApiInput<'GET /v1/calls'>
  const calls = useApi('GET /v1/calls', input, { keep: true, every: follows && FOLLOW_MS })
  const isFiltered = Object.values(filter).some(Boolean)
  return (
    <Page
      title="Calls"
      lead="One record for each call on any node, refused ones included. Records hold no argument values and no results."
      actions={
        <Check checked={follows} onCheck={setFollows}>
          Follow
        </Check>
      }
    >
      <FilterBar clears>
        <TextFilter wide name="tool" label="Tool" placeholder="An id, id@version or orders.*" />
        <TextFilter name="version" label="Version" />
        <TextFilter name="consumer" label="Consumer" />
        <TextFilter name="subject" label="Subject" />
        <ChoiceFilter name="result" label="Result" options={['ok', 'failed', ...CALL_CODES]} />
        <ChoiceFilter name="via" label="Via" options={WAYS_IN} />
        <ChoiceFilter name="since" label="Time" options={SINCE} />
        {source && <TextFilter name="source" label="Source" />}
        {rollout && <TextFilter name="rollout" label="Rollout" />}
        {traceId && <TextFilter name="traceId" label="Trace" />}
      </FilterBar>
      <Loaded query={calls} rows={12}>
        {(page) => (
          <>
            <Table
              linked
              rows={page.items}
              keyOf={({ id, time }, index) => `${id} ${time} ${index}`}
              empty={
                <Empty title={isFiltered ? 'No call fits these filters.' : 'No call is on record.'}>
                  {isFiltered
                    ? 'Filters match whole names; a tool may end in *.'
                    : 'Tick Follow to see them as they come.'}
                </Empty>
              }
              columns={[
                {
                  title: 'Time',
                  cell: (call) => (
                    <button className="plain muted" onClick={() => setOpened(call)}>
                      <Time exact at={call.time} />
                    </button>
                  ),
                },
                { title: 'Result', cell: (call) => <Result {...call} /> },
                { title: 'Tool', kind: 'id', cell: toolOf },
                { title: 'Consumer', cell: (call) => call.consumer && <ConsumerLink name={call.consumer} /> },
                { title: 'Subject', cell: (call) => call.subject && <code>{call.subject}</code> },
                { title: 'Route', cell: ({ reason }) => reason },
                { title: 'Via', cell: (call) => call.via },
                { title: 'Latency', kind: 'number', cell: ({ durationMs }) => duration(durationMs) },
              ]}
            />
            <Pager {...page} />
          </>
        )}
      </Loaded>
      {opened && (
        <Dialog title="Call" onClose={() => setOpened(undefined)}>
          <Record {...opened} />
        </Dialog>
      )}
    </Page>
  )
}

export function Result({ code, status, policy }: Pick<Call, 'code' | 'status' | 'policy'>): ReactNode {
  if (!code) return <State is="ok" />
  return (
    <>
      <State is="failed">{code}</State>
      {status && <span className="muted"> HTTP {status}</span>}
      {policy && <span className="muted"> by {policy}</span>}
    </>
  )
}

/** The address at which Explain is asked about the same caller. */
function explanationOf({
  consumer = '',
  tool,
  version,
  reason,
  policy,
  subject,
  stage,
  tags,
  narrowedTo,
}: Call): string {
  return hrefOf('consumers', consumer, {
    tool,
    subject,
    stage,
    tags: pairs(tags),
    narrowedTo: narrowedTo && JSON.stringify(narrowedTo),
    // A record has the subject and tags that counted, unless it was refused for stating them.
    from: policy?.endsWith('.asserts') ? undefined : 'token',
    went: version && `${tool}@${version} (${reason})`,
  })
}

function toolOf({ tool, version, asked }: Call): ReactNode {
  return tool ? <ToolLink id={tool} version={version} /> : <code className="muted">{asked}</code>
}

function Record(call: Call): ReactNode {
  const { tool, version, consumer, subject, rollout, traceId } = call
  const code = (text: string | undefined): ReactNode => text && <code>{text}</code>
  return (
    <>
      <Facts
        of={{
          Result: <Result {...call} />,
          Time: call.time,
          Tool: toolOf(call),
          'Served by': code(call.servedBy),
          Digest: code(call.digest?.slice(0, 12)),
          Source: code(call.source),
          Consumer: consumer && <ConsumerLink name={consumer} />,
          Subject: code(subject),
          Tags: code(pairs(call.tags)),
          Stage: call.stage,
          Pool: call.pool,
          Route: call.reason,
          Rollout: rollout && <Link href={hrefOf('rollouts', rollout)}>{code(rollout)}</Link>,
          Via: call.via,
          'Argument keys': Boolean(call.keys?.length) && <Names of={call.keys ?? []} />,
          Latency: `${duration(call.durationMs)}, of which ${duration(call.resolveMs)} to resolve`,
          Cost: call.cost && amount(call.cost),
          'Call id': code(call.id),
          Trace: traceId && <Link href={hrefOf('calls', undefined, { traceId })}>{code(traceId)}</Link>,
        }}
      />
      {tool && version && call.code && <LatestErrors id={tool} version={version} code={call.code} />}
      {tool && (
        <footer className="row">
          {version && (
            <Link className="button" href={hrefOf('tools', tool, { version, tab: 'changes' })}>
              What changed in this version
            </Link>
          )}
          {consumer && (
            <Link className="button" href={explanationOf(call)}>
              Explain the route
            </Link>
          )}
        </footer>
      )}
    </>
  )
}
