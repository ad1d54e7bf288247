import { count } from '../../base/count.ts'
import type { Outcome } from '../action.ts'
import { withRegistry, type ConnectionOptions } from '../connection.ts'
import { oneLine, table } from '../output.ts'

interface Options extends ConnectionOptions {
  readonly tool?: string
  readonly query?: string
  readonly limit?: number
  readonly all?: boolean
}

export async function listLearned({ consumer, subject, tool, limit, ...place }: Options): Promise<Outcome> {
  const data = await withRegistry(place, (api) => api('GET /v1/search/learned', { consumer, subject, tool, limit }))
  const rows = data.items.map((item) => [
    item.time,
    item.consumer ?? '',
    oneLine(item.subject ?? ''),
    item.tool,
    oneLine(item.query),
  ])
  return { data, text: listText(data, rows, ['TIME', 'CONSUMER', 'SUBJECT', 'TOOL', 'REQUEST']) }
}

export async function listMisses({ consumer, limit, ...place }: Options): Promise<Outcome> {
  const data = await withRegistry(place, (api) => api('GET /v1/search/misses', { consumer, limit }))
  const rows = data.items.map((item) => [String(item.users), item.time, item.consumer ?? '', oneLine(item.query)])
  return { data, text: listText(data, rows, ['USERS', 'LAST', 'CONSUMER', 'REQUEST']) }
}

export async function forget({ consumer, subject, tool, query, all, ...place }: Options): Promise<Outcome> {
  const filter = { consumer, subject, tool, query, all }
  const data = await withRegistry(place, (api) => api('DELETE /v1/search/learned', filter))
  return { data, text: `Forgot ${count(data.forgotten, 'request')}.` }
}

function listText({ total, learning }: { total: number; learning: boolean }, rows: string[][], head: string[]): string {
  const parts = [
    rows.length > 0 ? table(rows, head) : 'There are none.',
    total > rows.length && `${total - rows.length} more are not shown. Raise --limit.`,
    !learning && 'Nothing new is kept, since search.learn is off.',
  ]
  return parts.filter(Boolean).join('\n\n')
}
