import { count } from '../../base/count.ts'
import { firstFew } from '../../base/first-few.ts'
import { verdictSentence } from '../../base/verdict-sentence.ts'
import type { Outcome } from '../action.ts'
import { connectToServer, inputOf, type ConnectionOptions } from '../connection.ts'
import { oneLine, paint, table } from '../output.ts'

const MOST_NAMED = 20

const DONE = {
  release: 'released',
  unrelease: 'unreleased',
  rollback: 'rolled back',
  deprecate: 'deprecated',
  undeprecate: 'undeprecated',
  retire: 'retired',
  unretire: 'unretired',
  accept: 'accepted',
} as const

export type LifecycleVerb = keyof typeof DONE

export function lifecycle(verb: LifecycleVerb): (target: string, options: ConnectionOptions) => Promise<Outcome> {
  return async (target, options) => {
    const data = await connectToServer(options)(`POST /v1/${verb}`, { target, ...inputOf(options) })
    const { versions, changed, dryRun, moves, verdicts, told = [], objections, notes } = data
    const head = !changed ? paint('dim', 'unchanged') : paint('green', dryRun ? `would be ${DONE[verb]}` : DONE[verb])
    const rows = moves.map(({ consumer, pool, tool, from = 'none', to = 'none' }) => [
      consumer,
      pool,
      tool,
      `${from} → ${to}`,
    ])
    const breaks = verdicts.filter(({ compatible }) => !compatible)
    const consumersTold = [...new Set(told.map(({ consumer }) => consumer))]
    const sections = [
      `${head} ${oneLine(versions.length > 1 ? `${target} (${count(versions.length, 'tool')})` : versions.join())}`,
      rows.length > 0
        ? table(rows, ['CONSUMER', 'POOL', 'TOOL', 'MOVES'])
        : changed && 'No consumer gets another version.',
      dryRun && consumersTold.length > 0 && oneLine(`Would be told: ${firstFew(consumersTold, MOST_NAMED)}.`),
      ...breaks.map((each) => paint('red', oneLine(`${each.tool}: ${verdictSentence(each)}`))),
      ...[...objections, ...notes].map((note) => paint('yellow', oneLine(note))),
    ]
    return { data, text: sections.filter(Boolean).join('\n') }
  }
}
