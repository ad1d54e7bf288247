import type { ReactNode } from 'react'
import { firstFew } from '../../../../src/base/first-few.ts'
import { verdictSentence } from '../../../../src/base/verdict-sentence.ts'
import type { ApiOutput } from '../../api.ts'
import { plural } from '../../format.ts'
import { Notice } from '../../ui/loaded.tsx'
import { toneOf } from '../../ui/state.tsx'

type Outcome = ApiOutput<'POST /v1/release'>

const MOST_SHOWN = 5

/** The verdicts between the versions that consumers would move from and to. */
export function Verdicts({ outcome: { verdicts, versions } }: { outcome: Outcome }): ReactNode {
  const breaks = verdicts.filter(({ compatible }) => !compatible)
  // A green notice beside a red one would soften it.
  const telling = breaks.length > 0 ? breaks : verdicts
  const [first] = telling
  if (!first) return undefined
  const lines = telling
    .slice(0, MOST_SHOWN)
    .map(
      (each) =>
        `${versions.length > 1 ? `${each.tool}: ` : ''}${verdictSentence(each)} This concerns ${firstFew(each.consumers, MOST_SHOWN)}.`,
    )
  if (telling.length > MOST_SHOWN) lines.push(`And ${plural(telling.length - MOST_SHOWN, 'more verdict')}.`)
  const worst = breaks.find(({ verdict }) => verdict === 'breaking') ?? first
  return <Notice tone={worst.compatible ? 'good' : toneOf(worst.verdict)}>{lines.join('\n')}</Notice>
}
