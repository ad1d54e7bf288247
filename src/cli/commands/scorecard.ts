import type { ApiOutput } from '../../operations/table.ts'
import type { Outcome } from '../action.ts'
import { connectToServer, type ConnectionOptions } from '../connection.ts'
import { oneLine, paint } from '../output.ts'

const MOST_SHOWN = 5
const INDENT = ' '.repeat(13)

const MARKS = { pass: ['green', 'pass'], fail: ['red', 'FAIL'], 'no-data': ['yellow', 'no data'] } as const

export async function scorecard(options: ConnectionOptions): Promise<Outcome> {
  const data = await connectToServer(options)('GET /v1/scorecard', {})
  const summary = `${data.passed} passed, ${data.failed} failed, ${data.noData} with no data.`
  return { data, text: [...data.rules.map(describe), `\n${summary}`].join('\n'), failed: data.failed > 0 }
}

function describe(rule: ApiOutput<'GET /v1/scorecard'>['rules'][number]): string {
  const { number, title, status, figure, target, offenders, offenderCount, fix } = rule
  const [colour, mark] = MARKS[status]
  const shown = offenders.slice(0, MOST_SHOWN).map(({ name, problem }) => `- ${oneLine(`${name}: ${problem}`, 300)}`)
  const more = offenderCount > shown.length ? [`  … and ${offenderCount - shown.length} more`] : []
  return [
    `${String(number).padStart(2)}  ${paint(colour, mark.padEnd(7))}  ${paint('bold', title)}`,
    `${figure} ${paint('dim', `[target: ${target}]`)}`,
    ...(status === 'fail' ? [...shown, ...more, `Fix: ${fix}`] : []),
  ].join(`\n${INDENT}`)
}
