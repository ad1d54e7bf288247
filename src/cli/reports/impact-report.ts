import { count } from '../../base/count.ts'
import { labelOf } from '../../check/entry.ts'
import type { CallSite } from '../../check/scan.ts'
import type { ApiOutput } from '../../operations/table.ts'
import { placeText } from './findings.ts'
import type { Entry, Outline } from './outline.ts'

type Prediction = ApiOutput<'POST /v1/impact'>
type ToolImpact = Prediction['tools'][number] & { readonly sites?: readonly CallSite[] }

interface Report extends Omit<Prediction, 'tools'> {
  readonly tools: readonly ToolImpact[]
  readonly warnings: readonly string[]
}

const STYLES = { breaks: 'red', unknown: 'yellow', unused: 'cyan', compatible: 'green' } as const

export function impactOutline(report: Report): Outline {
  const { tools, warnings, verdict } = report
  return {
    sections: [
      ...tools.map((tool) => ({ title: labelOf(tool), entries: entriesOf(tool) })),
      { title: 'Warnings', entries: warnings.map((text) => ({ text })) },
    ],
    conclusion: conclusionOf(report),
    failed: verdict === 'breaks' || verdict === 'unknown',
  }
}

function entriesOf({ verdict, consumers, sites = [] }: ToolImpact): Entry[] {
  const label = (text: keyof typeof STYLES) => ({ text, style: STYLES[text] })
  const entries = consumers.map((each): Entry => {
    const { version, constraint, exposed, changes, locks, bridge } = each
    const when = exposed ? 'gets the change without asking' : 'meets the change only when it moves'
    const details = [
      ...changes.map(({ message }) => message),
      `It has ${version} under ${constraint}, and ${when}.`,
      ...locks.map((name) => `Its lock "${name}" would not hold for this change.`),
    ]
    return {
      label: label(each.verdict),
      text: bridge ? `${each.message} That is through the bridge ${bridge}.` : each.message,
      details: changes.length + locks.length > 0 ? details : [],
    }
  })
  const nobody = verdict === 'compatible' ? 'Compatible.' : 'Breaking, and no contract or counted call tells for whom.'
  const places = sites.map(placeText)
  return [
    ...(entries.length > 0 ? entries : [{ label: label(verdict), text: nobody }]),
    ...(sites.length > 0 ? [{ text: `${count(sites.length, 'call site')}:`, details: places }] : []),
  ]
}

function conclusionOf({ verdict, tools, window }: Report): string {
  if (tools.length === 0) return 'No tool that the registry has would change.'
  const broken = tools.flatMap(({ consumers }) => consumers).filter((each) => each.verdict === 'breaks')
  return {
    breaks: `Breaks calls of ${count(new Set(broken.map(({ consumer }) => consumer)).size, 'consumer')}.`,
    unknown: 'Not known to be safe.',
    unused: `Breaking in theory, but no call of the last ${window} would have met it.`,
    compatible: 'Compatible for every consumer.',
  }[verdict]
}
