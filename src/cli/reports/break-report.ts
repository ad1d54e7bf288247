import { firstFew } from '../../base/first-few.ts'
import { isBlank } from '../../bridge/steps.ts'
import type { ApiOutput } from '../../operations/table.ts'
import { oneLine, paint } from '../output.ts'
import { stepLines } from './bridge-report.ts'

type Break = ApiOutput<'GET /v1/breaks'>['items'][number]

export function breaksText(breaks: readonly Break[], total: number): string {
  const more =
    total > breaks.length
      ? [`… and ${total - breaks.length} more. "toolcrib bridge suggest '*'" writes all their bridges.`]
      : []
  return [...breaks.map(breakText), ...more].join('\n\n')
}

function breakText(broken: Break): string {
  const { tool, version, state, cause, consumers, accept, suggestion } = broken
  const hit = consumers.length > 0 ? `Hits ${firstFew(consumers, 10)}.` : 'No contract leads to it.'
  const lines = [oneLine(cause, 1000), oneLine(`${hit} ${refusalsOf(broken)}`)]
  if (suggestion) {
    const { bridge } = suggestion
    const blanks = [...(bridge.arguments ?? []), ...(bridge.result ?? [])].flatMap((step) =>
      isBlank(step) && 'set' in step ? ` --value ${step.set}=…` : [],
    )
    lines.push(
      oneLine(`Suggested bridge, to ${bridge.to}${(bridge.arguments ?? bridge.result) ? ':' : ', with no steps.'}`),
      ...stepLines(bridge).map((line) => `  ${line}`),
    )
    lines.push(
      oneLine(
        `Read its warnings with "toolcrib bridge suggest ${bridge.tool}", and set it with${blanks.join('')} --apply.`,
      ),
    )
  }
  if (accept) lines.push(oneLine(`If the meaning is the same: toolcrib accept ${accept} --reason …`))
  if (state === 'absent' && !suggestion)
    lines.push(oneLine(`If it is gone for good: toolcrib retire ${tool}@${version}`))
  const head = `${paint(state === 'partly-served' ? 'yellow' : 'red', state.replace('-', ' '))}  ${paint('bold', oneLine(`${tool}@${version}`))}`
  return [head, ...lines.map((line) => `  ${line}`)].join('\n')
}

function refusalsOf({ calls, refused, share }: Break): string {
  if (calls === 0) return share === 1 ? 'Every call is refused.' : 'It has had no call since.'
  return `Refused since: ${refused} of ${calls} calls (${Math.round((100 * refused) / calls)}%).`
}
