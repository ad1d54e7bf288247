import { count } from '../../base/count.ts'
import { firstFew } from '../../base/first-few.ts'
import type { Outcome } from '../action.ts'
import { connectToServer, inputOf, type ConnectionOptions } from '../connection.ts'
import { oneLine, paint, table } from '../output.ts'

export function setBlock(verb: 'block' | 'unblock'): (pattern: string, options: ConnectionOptions) => Promise<Outcome> {
  return async (pattern, options) => {
    const data = await connectToServer(options)(`POST /v1/${verb}`, { pattern, ...inputOf(options) })
    const { tools, changed, dryRun, moves, notes } = data
    const head = changed ? paint('green', `${dryRun ? 'would be ' : ''}${verb}ed`) : paint('dim', 'unchanged')
    const consumers = [...new Set(moves.map(({ consumer }) => consumer))]
    const lines = [
      `${head} ${oneLine(pattern)}${pattern.includes('*') ? ` (${count(tools.length, 'tool')})` : ''}`,
      consumers.length > 0 &&
        oneLine(`${verb === 'block' ? 'Stopped' : 'Served again'} for: ${firstFew(consumers, 20)}.`),
      ...notes.map((note) => paint('yellow', oneLine(note))),
    ]
    return { data, text: lines.filter(Boolean).join('\n') }
  }
}

export async function listBlocks(options: ConnectionOptions): Promise<Outcome> {
  const data = await connectToServer(options)('GET /v1/blocks', {})
  const rows = data.items.map(({ pattern, time, actor, reason }) => [pattern, time, actor, reason])
  return { data, text: rows.length > 0 ? table(rows, ['PATTERN', 'SINCE', 'BY', 'REASON']) : 'Nothing is blocked.' }
}
