import { useState, type ReactNode } from 'react'
import type { Statement } from '../../../../src/access/statement.ts'
import { messageOf } from '../../../../src/base/errors.ts'
import { parseJson, stringifyJson, type JsonObject } from '../../../../src/base/json.ts'
import { request, useChange, type ApiOutput } from '../../api.ts'
import { duration } from '../../format.ts'
import { useRights } from '../../rights.ts'
import { Confirm } from '../../ui/dialog.tsx'
import { Problem } from '../../ui/loaded.tsx'
import { Section } from '../../ui/page.tsx'
import { Json, Text, ToolLink } from '../../ui/values.tsx'
import { Result } from '../calls.tsx'
import { Schema } from '../tool/definition.tsx'
import { fieldsOf } from '../tool/schema-fields.ts'

export type Shown = ApiOutput<'POST /v1/search'>['tools'][number]
type Answered = ApiOutput<'POST /v1/calls'> & { readonly call: Call; readonly ms: number }

const BLANKS = new Map<string, unknown>(Object.entries({ number: 0, integer: 0, boolean: false, object: {} }))

interface Props {
  readonly hit: Shown
  readonly as: Statement
  /** False while the hit is still the one that the caller before was shown. */
  readonly isCurrent: boolean
  readonly typed: string | undefined
  readonly onType: (text: string) => void
}

/** All that a call is made of, as it was when the person asked for it. */
interface Call {
  readonly hit: Shown
  readonly as: Statement
  readonly text: string
}

export function CallForm({ hit, as, isCurrent, typed, onType }: Props): ReactNode {
  const { id, version, effect, inputSchema } = hit
  const { isAdmin } = useRights()
  const text = typed ?? blankArguments(inputSchema)
  const [confirming, setConfirming] = useState<Call>()
  const [answered, setAnswered] = useState<Answered>()
  const send = async (call: Call): Promise<Answered> => {
    setAnswered(undefined)
    const started = performance.now()
    const input = { handle: call.hit.handle, arguments: parseArguments(call.text) }
    const answer = await request('POST /v1/calls', input, { as: call.as })
    const whole = { ...answer, call, ms: performance.now() - started }
    setAnswered(whole)
    return whole
  }
  const read = useChange(send)
  const isOwn = (call: Call | undefined): boolean => stringifyJson(call?.as) === stringifyJson(as)
  return (
    <div className="stack loose">
      <Section title="Call" aside={<ToolLink id={id} version={version} />}>
        <Schema schema={inputSchema} />
        {isAdmin ? (
          <>
            <textarea
              aria-label="Arguments"
              rows={6}
              spellCheck={false}
              value={text}
              onChange={({ target }) => onType(target.value)}
            />
            <div className="row">
              <button
                className="primary"
                disabled={read.isPending || !isCurrent}
                onClick={({ detail: clicks }) => {
                  // A quick call has ended before the second click of a double click.
                  if (clicks <= 1) (effect === 'read' ? read.mutate : setConfirming)({ hit, as, text })
                }}
              >
                {effect === 'read' ? 'Call' : 'Call…'}
              </button>
              <span className="muted">{read.isPending ? 'Calling…' : 'The call is real, and is recorded.'}</span>
            </div>
          </>
        ) : (
          <p className="muted">A call is real, so only an admin can make one.</p>
        )}
        {read.error && isOwn(read.variables) && <Problem error={read.error} />}
      </Section>
      {answered && isOwn(answered.call) && <Answer {...answered} />}
      {confirming && (
        <Confirm
          title={`Call ${id}@${confirming.hit.version}`}
          verb="Call"
          done={({ code }) => (code ? `The call to ${id} ended with ${code}.` : `${id} was called.`)}
          danger={confirming.hit.effect === 'destructive'}
          reason="none"
          run={() => send(confirming)}
          onClose={() => setConfirming(undefined)}
        >
          <p>
            This tool’s effect is <strong>{confirming.hit.effect}</strong>: the call changes real data, with these
            arguments.
          </p>
          <Text>{confirming.text}</Text>
        </Confirm>
      )}
    </div>
  )
}

function Answer({ result, code, ms, call }: Answered): ReactNode {
  const outcome = (
    <>
      <code>{call.hit.version}</code> {duration(ms)} <Result code={code} />
    </>
  )
  return (
    <Section title="Result" aside={outcome}>
      {code || result.structuredContent === undefined ? (
        result.content.map(({ type, text }, index) => <Text key={index}>{text ?? `(${type} content)`}</Text>)
      ) : (
        <Json value={result.structuredContent} />
      )}
      <details>
        <summary>The whole result</summary>
        <Json value={result} />
      </details>
    </Section>
  )
}

function blankArguments(schema: JsonObject): string {
  const required = fieldsOf(schema).filter((field) => field.required && field.depth === 0)
  const blankOf = (type: string): unknown => (/\[\]$|^array$/.test(type) ? [] : (BLANKS.get(type) ?? ''))
  return stringifyJson(Object.fromEntries(required.map(({ name, type }) => [name, blankOf(type)])), 2)
}

function parseArguments(text: string): unknown {
  try {
    return parseJson(text)
  } catch (cause) {
    throw new Error(`The arguments are not valid JSON: ${messageOf(cause)}`, { cause })
  }
}
