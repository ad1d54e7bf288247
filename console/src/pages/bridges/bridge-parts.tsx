import type { ReactNode } from 'react'
import { stringifyJson } from '../../../../src/base/json.ts'
import type { ApiOutput } from '../../api.ts'
import { State } from '../../ui/state.tsx'
import { Json, Move, Text } from '../../ui/values.tsx'

type StoredBridge = ApiOutput<'POST /v1/bridges'>['bridges'][number]

const TONES = { proved: 'good', partial: 'wait', unproved: 'wait', misfit: 'bad' } as const

export function Steps({ bridge }: { bridge: StoredBridge['spec'] }): ReactNode {
  const lines = (['arguments', 'result'] as const).flatMap((side) =>
    bridge[side]?.length ? [`${side}:`, ...bridge[side].map((step) => `  - ${stringifyJson(step)}`)] : [],
  )
  return <Text>{lines.join('\n') || 'No steps: calls go on as they are.'}</Text>
}

/** What the prover, and the recorded calls, say of each pair of versions that a bridge is for. */
export function Uses({ uses }: Pick<StoredBridge, 'uses'>): ReactNode {
  if (uses.length === 0) return <p className="muted">Not in use: no known pair of versions fits it yet.</p>
  return (
    <ul className="lines" aria-label="Proof">
      {uses.map(({ from, to, state, lossy, gaps, replay }) => (
        <li key={from}>
          <span className="lead-in">
            <State is={state} tone={TONES[state]}>
              {state === 'misfit' ? 'not used' : state}
            </State>
          </span>
          <div className="grow stack tight">
            <div>
              <Move from={from} to={to} /> {lossy && <span className="muted">lossy</span>}
            </div>
            {gaps.map(({ message, witness }) => (
              <div key={message}>
                <div className="muted">{message}</div>
                {witness !== undefined && state !== 'misfit' && <Json brief value={witness} />}
              </div>
            ))}
            {replay && (
              <div className="muted">{`Recorded calls: ${replay.calls - replay.rejected - replay.undecided} of ${replay.calls} get through.`}</div>
            )}
          </div>
        </li>
      ))}
    </ul>
  )
}
