import { useDeferredValue, useState, type ReactNode } from 'react'
import { isJsonObject, stringifyJson, tryParseJson } from '../../../../src/base/json.ts'
import { request, useApi, type ItemOf } from '../../api.ts'
import { Confirm, Field } from '../../ui/dialog.tsx'
import { Loaded, Notice } from '../../ui/loaded.tsx'
import { Steps, Uses } from './bridge-parts.tsx'

type Bridge = ItemOf<'GET /v1/bridges'>['spec']

interface Props {
  readonly bridge: Bridge
  /** The digest of the stored bridge that is edited. */
  readonly seen?: string
  readonly warnings?: readonly string[]
  readonly onClose: () => void
}

const SIDES = ['arguments', 'result'] as const

/** Shows a bridge with its proof, lets a person fill in its blanks or edit it, and sets it. */
export function BridgeDialog({ bridge: first, seen, warnings = [], onClose }: Props): ReactNode {
  const [values, setValues] = useState<Record<string, string>>({})
  const [edited, setEdited] = useState<string>()
  const blanks = SIDES.flatMap((side) => first[side] ?? []).flatMap((step) =>
    'set' in step && step.value === undefined ? step.set : [],
  )
  const text = edited ?? (blanks.every((path) => values[path]) ? stringifyJson(withValues(first, values)) : '')
  const asked = useDeferredValue(text)
  const bridge = bridgeIn(asked)
  const proof = useApi('POST /v1/bridges/replay', bridge && { bridges: [bridge] })
  return (
    <Confirm
      title={`Bridge ${first.tool} from ${first.from} to ${first.to}`}
      verb="Set the bridge"
      done={`The bridge of ${first.tool} is set.`}
      ready={asked === text && proof.isSuccess}
      run={(reason) => request('POST /v1/bridges', { bridges: [bridge!], reason, seen })}
      onClose={onClose}
    >
      {edited === undefined ? (
        <>
          <Steps bridge={withValues(first, values)} />
          {blanks.map((path) => (
            <Field
              key={path}
              label={`The value of ${path}`}
              placeholder="JSON, or plain text"
              value={values[path] ?? ''}
              onText={(value) => setValues({ ...values, [path]: value })}
            />
          ))}
          <div className="row">
            <button type="button" onClick={() => setEdited(stringifyJson(withValues(first, values), 2))}>
              Edit the steps
            </button>
          </div>
        </>
      ) : (
        <label className="field">
          <span>The bridge, as JSON</span>
          <textarea rows={12} spellCheck={false} value={edited} onChange={({ target }) => setEdited(target.value)} />
        </label>
      )}
      {warnings.length > 0 && (
        <ul className="lines" aria-label="To check">
          {warnings.map((warning) => (
            <li key={warning}>
              <span className="grow">{warning}</span>
            </li>
          ))}
        </ul>
      )}
      {bridge && <Loaded query={proof}>{({ bridges }) => <Uses uses={bridges[0]?.uses ?? []} />}</Loaded>}
      {!bridge && edited !== undefined && <Notice tone="wait">This is not a JSON object yet.</Notice>}
    </Confirm>
  )
}

/** The server checks the rest, and says what is wrong. */
function bridgeIn(text: string): Bridge | undefined {
  const value = tryParseJson(text)
  return isJsonObject(value) ? (value as Bridge) : undefined
}

function withValues(bridge: Bridge, values: Readonly<Record<string, string>>): Bridge {
  const filled = { ...bridge }
  for (const side of SIDES) {
    filled[side] = bridge[side]?.map((step) => {
      const text = 'set' in step && step.value === undefined ? values[step.set] : undefined
      return text ? { ...step, value: tryParseJson(text) ?? (text === 'null' ? null : text) } : step
    })
  }
  return filled
}
