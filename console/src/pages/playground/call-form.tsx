import { useMutation } from '@tanstack/react-query'
import { useState, type ReactNode } from 'react'
import type { Statement } from '../../../../src/access/statement.ts'
import { messageOf } from '../../../../src/base/errors.ts'
import { parseJson, stringifyJson, type JsonObject } from '../../../../src/base/json.ts'
import { request, type ApiOutput } from '../../api.ts'
import { duration } from '../../format.ts'
import { useRights } from '../../rights.ts'
import { Confirm } from '../../ui/dialog.tsx'
import { Problem } from '../../ui/loaded.tsx'
import { Section } from '../../ui/page.tsx'
import { Json, Text, ToolLink } from '../../ui/values.tsx'
import { Result } from '../calls.tsx'
import { Schema } from '../tool/definition.tsx'
import { fieldsOf } from '../tool/schema-fields.ts'

type Hit = ApiOutput<'POST /v1/search'>['tools'][number]

const BLANKS = new Map<string, unknown>(Object.entries({ number: 0, integer: 0, boolean: false, object: {} }))

export function CallForm({ hit, as }: { hit: Hit; as: Statement }): ReactNode {
  const { id, version, handle, effect, inputSchema } = hit
  const { isAdmin } = useRights()
  const [text, setText] = useState(() => blankArguments(inputSchema))
  const [isConfirming, setConfirming] = useState(false)
  const call = useMutation({
    async mutationFn() {
      const started = performance.now()
      const answer = await request('POST /v1/calls', { handle, arguments: parseArguments(text) }, { as })
      return { ...answer, ms: performance.now() - started }
    },
  })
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
              onChange={({ target }) => setText(target.value)}
            />
            <div className="row">
              <button
                className="primary"
                disabled={call.isPending}
                onClick={() => (effect === 'read' ? call.mutate() : setConfirming(true))}
              >
                {effect === 'read' ? 'Call' : 'Call…'}
              </button>
              <span className="muted">{call.isPending ? 'Calling…' : 'The call is real, and is recorded.'}</span>
            </div>
          </>
        ) : (
          <p className="muted">A call is real, so only an admin can make one.</p>
        )}
        {call.error && <Problem error={call.error} />}
      </Section>
      {call.data && <Answer {...call.data} />}
      {isConfirming && (
        <Confirm
          title={`Call ${id}`}
          verb="Call"
          done={`${id} was called.`}
          danger={effect === 'destructive'}
          reason="none"
          run={() => call.mutateAsync()}
          onClose={() => setConfirming(false)}
        >
          <p>
            This tool’s effect is <strong>{effect}</strong>: the call changes real data, with these arguments.
          </p>
          <Text>{text}</Text>
        </Confirm>
      )}
    </div>
  )
}

function Answer({ result, code, ms }: ApiOutput<'POST /v1/calls'> & { ms: number }): ReactNode {
  const outcome = (
    <>
      {duration(ms)} <Result code={code} />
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
