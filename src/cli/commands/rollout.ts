import { setTimeout as sleep } from 'node:timers/promises'
import { ToolcribError } from '../../base/errors.ts'
import { stringifyJson } from '../../base/json.ts'
import type { Api, ApiInput } from '../../operations/table.ts'
import type { Outcome } from '../action.ts'
import { connectToServer, inputOf, readPages, type ConnectionOptions } from '../connection.ts'
import { oneLine, table, warn } from '../output.ts'
import { headline, planText, replayText, statusText } from '../reports/rollout-report.ts'

export type Verb = 'pause' | 'resume' | 'promote' | 'abort' | 'cancel'

interface ComparisonOptions extends ConnectionOptions {
  readonly gates?: Record<string, string>
  readonly ignore?: string[]
  readonly unordered?: string[]
  readonly tolerance?: number
}

interface StartOptions extends ComparisonOptions {
  readonly steps?: string[]
  readonly manual?: boolean
  readonly auto?: boolean
  readonly watch?: boolean
}

const WATCH_MS = 1000
/** A rollout outlives a restart of the server, so watching does too. */
const MOST_MISSES = 60

/** What is no number stays as written, for the server to name in its refusal. */
const numberOr = (text: string): number | string => (/^(?:\d+\.?\d*|\.\d+)$/.test(text) ? Number(text) : text)

function comparisonInput<Options extends ComparisonOptions>({
  gates = {},
  ignore,
  unordered,
  tolerance,
  ...rest
}: Options) {
  const limits = Object.fromEntries(Object.entries(gates).map(([name, limit]) => [name, numberOr(limit)]))
  return { ...inputOf(rest), gates: limits, equality: { ignore, unordered, tolerance } }
}

export async function start(
  target: string,
  { steps, manual, auto, watch, ...options }: StartOptions,
): Promise<Outcome> {
  const api = connectToServer(options)
  const data = await api('POST /v1/rollouts', {
    ...comparisonInput(options),
    target,
    steps: steps?.map((step) => numberOr(step.replace(/%$/, ''))) as ApiInput<'POST /v1/rollouts'>['steps'],
    advance: manual ? 'manual' : auto ? 'auto' : undefined,
  })
  if (!watch || data.dryRun) return { data, text: planText(data) }
  if (!options.json) process.stdout.write(`${planText(data)}\n\n`)
  return follow(api, data.id, options)
}

export async function rolloutStatus(id: string, options: ConnectionOptions & { watch?: boolean }): Promise<Outcome> {
  const api = connectToServer(options)
  const data = await api('GET /v1/rollouts/{id}', { id })
  return options.watch ? follow(api, data.id, options) : { data, text: statusText(data) }
}

/** Prints a line for each event, and in a terminal keeps the current figures under them. With --json, only the end. */
async function follow(api: Api, id: string, { json }: ConnectionOptions): Promise<Outcome> {
  const { stdout } = process
  const told = new Set<string>()
  let drawn = 0
  for (let misses = 0; ; await sleep(WATCH_MS)) {
    const data = await api('GET /v1/rollouts/{id}', { id }).catch((error: unknown) => {
      if (!(error instanceof ToolcribError) || error.kind !== 'unavailable' || ++misses > MOST_MISSES) throw error
      if (misses === 1) warn(`${error.message} Still watching.`)
      drawn = 0
    })
    if (!data) continue
    misses = 0
    const ended = data.state !== 'running' && data.state !== 'paused'
    if (!json) {
      if (drawn > 0) stdout.write(`\x1b[${drawn}F\x1b[J`)
      for (const entry of data.history) {
        const { time, event, step, reason } = entry
        if (told.has(stringifyJson(entry))) continue
        told.add(stringifyJson(entry))
        stdout.write(`${oneLine(`${time.slice(11, 19)} ${event} (${data.steps[step]?.name}). ${reason}`)}\n`)
      }
      if (stdout.isTTY && !ended) {
        const lines = statusText(data)
          .split('\n')
          .slice(0, (stdout.rows || 24) - 1)
        // With wrapping off, each line is one row, so the next round knows how far to go up.
        stdout.write(`\x1b[?7l${lines.join('\n')}\n\x1b[?7h`)
        drawn = lines.length
      }
    }
    if (ended) return { data, text: `\n${statusText(data)}`, failed: data.state !== 'released' }
  }
}

export async function listRollouts(
  tool: string | undefined,
  options: ConnectionOptions & ApiInput<'GET /v1/rollouts'>,
): Promise<Outcome> {
  const api = connectToServer(options)
  const rollouts = await readPages(
    (page) => api('GET /v1/rollouts', { ...inputOf(options), tool, ...page }),
    options.limit,
  )
  const rows = rollouts.map(({ id, target, state, steps, step, startedAt, startedBy }) => [
    id,
    target,
    state,
    steps[step]?.name,
    startedAt,
    startedBy,
  ])
  return {
    data: { rollouts },
    text: rows.length > 0 ? table(rows, ['ID', 'TARGET', 'STATE', 'STEP', 'STARTED', 'BY']) : 'No rollout fits.',
  }
}

export function steer(verb: Verb): (id: string, options: ConnectionOptions) => Promise<Outcome> {
  return async (id, options) => {
    const data = await connectToServer(options)(`POST /v1/rollouts/{id}/${verb}`, { id, ...inputOf(options) })
    return { data, text: headline(data) }
  }
}

export async function replayCalls(target: string, options: ComparisonOptions): Promise<Outcome> {
  const data = await connectToServer(options)('POST /v1/replay', { ...comparisonInput(options), target })
  return { data, text: replayText(data), failed: data.verdict !== 'pass' }
}
