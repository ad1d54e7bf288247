import { setTimeout as sleep } from 'node:timers/promises'
import { ToolcribError } from '../../base/errors.ts'
import type { Api, ApiInput, ApiOutput } from '../../operations/table.ts'
import { splitReference } from '../../registry/pattern.ts'
import type { Outcome } from '../action.ts'
import { type ConnectionOptions, inputOf, readPages, withRegistry } from '../connection.ts'
import { noCallsText } from '../no-calls.ts'
import { jsonText, oneLine, paint, warn } from '../output.ts'

const POLL_MS = 500
const PAGE = 1000

type Filter = ApiInput<'GET /v1/calls'>
type Call = ApiOutput<'GET /v1/calls'>['items'][number]

type Options = ConnectionOptions & Filter & { readonly follow?: boolean; readonly limit: number }

export function calls(reference: string | undefined, options: Options): Promise<Outcome | void> {
  // Here the consumer and the subject are filters, and not whom the command acts as.
  return withRegistry({ config: options.config, data: options.data }, (api) => showCalls(api, reference, options))
}

async function showCalls(
  api: Api,
  reference: string | undefined,
  { follow, limit, ...options }: Options,
): Promise<Outcome | void> {
  const tool = reference ?? options.tool
  const filter = { ...inputOf(options), ...(tool !== undefined && splitReference(tool)) }
  let tail: string | undefined
  const latest = await readPages(async (page) => {
    const answer = await api('GET /v1/calls', { ...filter, ...page, limit: Math.max(1, page.limit) })
    tail ??= answer.tail
    return { ...answer, items: answer.items.slice(0, page.limit) }
  }, limit)
  if (!follow)
    return {
      data: { calls: latest },
      text: latest.toReversed().map(lineOf).join('\n') || (await noCallsText(api, filter)),
    }

  const show = options.json ? (call: Call) => jsonText(call).replace(/\n */g, '') : lineOf
  const print = (some: readonly Call[]) => process.stdout.write(some.map((call) => `${show(call)}\n`).join(''))
  print(latest.toReversed())
  await followCalls(api, { ...filter, after: tail }, print)
}

/** Never ends. A server that restarts is waited for, and no record is missed meanwhile. */
async function followCalls(api: Api, { after, ...filter }: Filter, print: (calls: Call[]) => void): Promise<never> {
  for (let isAway = false; ;) {
    try {
      const { items, tail } = await api('GET /v1/calls', { ...filter, after, limit: PAGE })
      ;[after, isAway] = [tail, false]
      print(items)
      if (items.length === PAGE) continue
    } catch (error) {
      if (!(error instanceof ToolcribError) || error.kind !== 'unavailable') throw error
      if (!isAway) warn(`${error.message} Waiting for it.`)
      isAway = true
    }
    await sleep(POLL_MS)
  }
}

/** Its columns have fixed widths, so that lines which come later still align. */
function lineOf(call: Call): string {
  const { time, code, status, policy, durationMs, consumer, subject, tool, version, asked, reason, via, id } = call
  const who = [consumer ?? '-', subject].filter(Boolean).join('/')
  const what = tool ? [tool, version].filter(Boolean).join('@') : JSON.stringify(asked ?? '')
  return [
    paint('dim', time),
    paint(code ? 'red' : 'green', (code ?? 'ok').padEnd(17)),
    `${durationMs.toFixed(1)} ms`.padStart(10),
    oneLine(who, 60).padEnd(20),
    oneLine(what, 160).padEnd(32),
    paint(
      'dim',
      oneLine([status && `HTTP ${status}`, policy && `by ${policy}`, via, reason, id].filter(Boolean).join(' '), 100),
    ),
  ].join('  ')
}
