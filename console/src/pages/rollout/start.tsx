import { useState, type ReactNode } from 'react'
import { roughly } from '../../../../src/base/duration.ts'
import { request, useApi, type ApiInput } from '../../api.ts'
import { count, parsePairs } from '../../format.ts'
import { hrefOf, navigate } from '../../router.tsx'
import { Confirm, Field } from '../../ui/dialog.tsx'
import { useSettled } from '../../ui/filters.tsx'
import { Loaded, Notice } from '../../ui/loaded.tsx'
import { Facts, Section } from '../../ui/page.tsx'
import { Names } from '../../ui/values.tsx'
import { useTarget } from '../tool/target.tsx'

type Steps = ApiInput<'POST /v1/rollouts'>['steps']

export function StartRollout({
  id,
  version,
  onClose,
}: {
  id: string
  version: string
  onClose: () => void
}): ReactNode {
  const { target, choice } = useTarget(id, version)
  const [typed, setTyped] = useState({ steps: '', match: '', pool: '' })
  const fields = useSettled(typed)
  const pool = fields.pool.trim() || undefined
  const input = { target, steps: parseSteps(fields.steps), match: parsePairs(fields.match), pool }
  const field = (name: keyof typeof typed, label: string, placeholder: string): ReactNode => (
    <Field
      label={label}
      placeholder={placeholder}
      value={typed[name]}
      onText={(text) => setTyped({ ...typed, [name]: text })}
    />
  )
  const plan = useApi('POST /v1/rollouts', { ...input, dryRun: true }, { keep: true })
  return (
    <Confirm
      title={`Roll out ${target}`}
      verb="Start rollout"
      done={`The rollout of ${target} has started.`}
      ready={plan.isSuccess && !plan.isFetching && fields === typed}
      run={async (reason) =>
        navigate(hrefOf('rollouts', (await request('POST /v1/rollouts', { ...input, reason })).id))
      }
      onClose={onClose}
    >
      <p className="muted">Each step is judged against the baseline, and a candidate that does worse is rolled back.</p>
      {choice}
      <Section title="Plan">
        <Loaded query={plan}>
          {({ tools, steps: planned, consumers, notes }) => (
            <>
              <Facts
                of={{
                  Tools: tools.length > 1 && count(tools.length),
                  Steps: planned.map(stepText).join(' → '),
                  Consumers: consumers.length > 0 && <Names of={consumers} />,
                }}
              />
              {notes.length > 0 && <Notice tone="wait">{notes.join('\n')}</Notice>}
            </>
          )}
        </Loaded>
      </Section>
      <div className="row">
        {field('steps', 'Steps', 'shadow, 5, 25, 100')}
        {field('match', 'Only callers with these tags', 'tenant=acme')}
        {field('pool', 'Pool', 'stable')}
      </div>
    </Confirm>
  )
}

function stepText({ name, skipped, estimatedMs }: { name: string; skipped?: string; estimatedMs?: number }): string {
  if (skipped) return `${name} (skipped)`
  return estimatedMs ? `${name} (about ${roughly(estimatedMs)})` : name
}

/** The server says what is wrong with a step. */
function parseSteps(text: string): Steps {
  const words = text.split(/[\s,%]+/).filter(Boolean)
  return words.length > 0 ? (words.map((word) => Number(word) || word) as Steps) : undefined
}
