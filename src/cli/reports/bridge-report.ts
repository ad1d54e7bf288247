import { firstFew } from '../../base/first-few.ts'
import { stringifyJson } from '../../base/json.ts'
import { isBlank, writeStep } from '../../bridge/steps.ts'
import type { ApiOutput } from '../../operations/table.ts'
import { oneLine, paint, plain } from '../output.ts'

type Suggestion = ApiOutput<'POST /v1/bridges/suggest'>['suggestions'][number]
type StoredBridge = ApiOutput<'POST /v1/bridges'>['bridges'][number]

const STYLES = { proved: 'green', partial: 'yellow', unproved: 'yellow', misfit: 'red' } as const

/** One item of a `bridges` list in YAML, with its warnings as comments. */
export function suggestionLines({ bridge, serves, warnings }: Suggestion): string[] {
  const quoted = (text: string) =>
    /^[\w^=][\w.@^=*-]*$/.test(text) && !/^[\d.]+$/.test(text) ? text : stringifyJson(text)
  const fields = (['name', 'tool', 'from', 'to'] as const).flatMap((key) =>
    bridge[key] ? `${key}: ${quoted(bridge[key])}` : [],
  )
  const comments = [...(serves.length > 1 ? [`For ${firstFew(serves, 20)}.`] : []), ...warnings]
  return [
    ...comments.map((comment) => paint('yellow', `# ${oneLine(comment)}`)),
    ...[...fields, ...stepLines(bridge)].map((line, index) => plain(`${index === 0 ? '-' : ' '} ${line}`)),
  ]
}

export function stepLines(bridge: Suggestion['bridge']): string[] {
  return (['arguments', 'result'] as const).flatMap((side) => [
    ...(bridge[side] ? [`${side}:`] : []),
    ...(bridge[side] ?? []).map((step) => {
      const mark = isBlank(step) ? ' # needs a value' : 'drop' in step && side === 'arguments' ? ' # lossy' : ''
      return plain(`  - ${writeStep(step)}${mark}`)
    }),
  ])
}

export function bridgeLines({ name, owner, spec, uses }: StoredBridge): string[] {
  const head = `${paint('bold', oneLine(name))}  ${oneLine(`${spec.tool} ${spec.from} → ${spec.to}`)}  ${paint('dim', owner)}`
  if (uses.length === 0) return [head, paint('dim', '  Not in use: no known pair of versions fits it yet.')]
  return [
    head,
    ...uses.flatMap(({ from, to, state, lossy, gaps, replay }) => [
      `  ${paint(STYLES[state], (state === 'misfit' ? 'not used' : state).padEnd(8))} ${oneLine(`${from} → ${to}`)}${lossy ? paint('yellow', ' (lossy)') : ''}`,
      ...gaps.map(({ message, witness }) => {
        const example = witness === undefined || state === 'misfit' ? '' : ` Witness: ${stringifyJson(witness)}`
        return `    ${oneLine(message + example, 1000)}`
      }),
      ...(replay ? [`    ${oneLine(replayText(replay))}`] : []),
    ]),
  ]
}

function replayText({
  calls,
  rejected,
  undecided,
  example,
}: NonNullable<StoredBridge['uses'][number]['replay']>): string {
  const refused = rejected > 0 ? `, ${rejected} would be refused (such as: ${example})` : ''
  const open = undecided > 0 ? `, ${undecided} cannot be judged` : ''
  return `Recorded calls: ${calls - rejected - undecided} of ${calls} get through${refused}${open}.`
}
