import { useState, type ReactNode } from 'react'
import { request, useChange } from '../../api.ts'
import { Dialog, Field } from '../../ui/dialog.tsx'
import { Notice, Problem } from '../../ui/loaded.tsx'
import { Table } from '../../ui/table.tsx'
import { Move } from '../../ui/values.tsx'

/** A drill changes nothing for callers, so its dialog stays open to show what it found. */
export function DrillDialog({ target, onClose }: { target: string; onClose: () => void }): ReactNode {
  const [reason, setReason] = useState('')
  const drill = useChange(() => request('POST /v1/drill', { target, reason: reason.trim() || undefined }))
  const { data } = drill
  return (
    <Dialog holdsInput title={`Drill ${target}`} onClose={onClose}>
      <form
        onSubmit={(event) => {
          event.preventDefault()
          if (!data) drill.mutate()
        }}
      >
        <p className="muted">Rehearses a rollback without moving traffic, and records how it went.</p>
        {data ? (
          <>
            <Notice tone={data.ok ? 'good' : 'bad'}>
              {[
                data.ok ? 'It can be rolled back.' : 'It cannot safely be rolled back.',
                ...data.problems,
                ...data.probes.filter(({ ok }) => ok).map(({ version, detail }) => `${version}: ${detail}.`),
              ].join('\n')}
            </Notice>
            <Table
              rows={data.moves}
              keyOf={(_, index) => index}
              columns={[
                { title: 'Consumer', cell: ({ consumer }) => <code>{consumer}</code> },
                { title: 'Pool', cell: ({ pool }) => pool },
                { title: 'Would fall back', kind: 'fill', cell: (move) => <Move {...move} /> },
              ]}
            />
          </>
        ) : (
          <Field label="Reason" name="reason" placeholder="For the audit trail" value={reason} onText={setReason} />
        )}
        {drill.error && <Problem error={drill.error} />}
        <footer className="row end">
          <button type="button" onClick={onClose}>
            Back
          </button>
          {!data && (
            <button className="primary" disabled={drill.isPending}>
              Drill
            </button>
          )}
        </footer>
      </form>
    </Dialog>
  )
}
