import { count } from '../../base/count.ts'
import { roughly } from '../../base/duration.ts'
import { stringifyJson } from '../../base/json.ts'
import type { ApiOutput } from '../../operations/table.ts'
import { oneLine, paint, table, type Cell, type Style } from '../output.ts'

type Summary = ApiOutput<'GET /v1/rollouts'>['items'][number]
type Status = ApiOutput<'GET /v1/rollouts/{id}'>
type Findings = Pick<Status, 'figures' | 'gates' | 'differences'>

const MOST_ROWS = 15
const EXAMPLE_WIDTH = 40

const STYLES: Readonly<Record<string, Style>> = {
  running: 'cyan',
  current: 'cyan',
  released: 'green',
  passed: 'green',
  pass: 'green',
  paused: 'yellow',
  promoted: 'yellow',
  wait: 'yellow',
  'rolled-back': 'red',
  failed: 'red',
  fail: 'red',
}

const styled = (word: string): Cell => ({ text: word, style: STYLES[word] ?? 'dim' })
const sections = (...parts: (string | false | undefined)[]): string => parts.filter(Boolean).join('\n\n')

export function headline({ id, target, state, steps, step }: Summary): string {
  const where = state === 'released' ? '' : ` at ${steps[step]?.name}`
  return `${paint(STYLES[state] ?? 'dim', state + where)} ${oneLine(target)} (${id})`
}

export function planText(plan: ApiOutput<'POST /v1/rollouts'>): string {
  const { dryRun, target, tools, steps, consumers, notes, pool } = plan
  const does = {
    replay: 'recorded calls run on both versions',
    shadow: 'live calls are copied to the candidate',
    hold: 'nobody gets the candidate until promote',
    compare: 'the candidate answers consumers on canary',
    ramp: 'of callers get the candidate',
  }
  const rows = steps.map(({ name, kind, skipped, estimatedMs }): Cell[] => [
    name,
    skipped
      ? { text: `skipped: ${skipped}`, style: 'dim' }
      : does[kind] + (estimatedMs ? `, for about ${roughly(estimatedMs)}` : ''),
  ])
  return sections(
    dryRun ? `${paint('green', 'would start')} ${oneLine(target)}` : headline(plan),
    limited(tools.map(({ tool, baseline = 'new', candidate }) => [tool, `${baseline} → ${candidate}`])),
    table([...rows, ['release', `into the pool ${pool}`]]),
    consumers.length > 0 && oneLine(`Consumers: ${consumers.join(', ')}`, 400),
    notes.map((note) => paint('yellow', oneLine(note))).join('\n'),
  )
}

export function statusText(status: Status): string {
  const steps = status.steps.map(({ name, status: word, skipped, figures }) => [
    name,
    styled(word),
    skipped ?? (figures && count(figures.candidate.calls, 'call')),
  ])
  return sections(
    `${headline(status)}\n${oneLine(status.waiting ?? status.reason)}`,
    table(steps),
    status.untried && status.state !== 'released' && paint('yellow', oneLine(status.untried)),
    findingsText(status),
  )
}

export function replayText(report: ApiOutput<'POST /v1/replay'>): string {
  const { verdict, recorded, notes } = report
  const said = { pass: 'passed', fail: 'failed', wait: 'too few calls to tell' }[verdict]
  return sections(
    `${paint(STYLES[verdict] ?? 'dim', said)}: ${count(recorded, 'recorded call')}`,
    findingsText(report),
    notes.map((note) => paint('yellow', oneLine(note))).join('\n'),
  )
}

function findingsText({ figures, gates, differences }: Findings): string {
  const arms = (['baseline', 'candidate'] as const).map((side) => {
    const { calls, errors, invalidOutputs, p50Ms = '-', p95Ms = '-', meanCost = '-' } = figures[side]
    return [side, calls, errors, invalidOutputs, p50Ms, p95Ms, meanCost]
  })
  const paths = differences.map(({ tool, path, count: times, noise, example }): Cell[] => [
    tool,
    path,
    times,
    noise ? styled('noise') : example && exampleText(example),
  ])
  return sections(
    table(arms, ['', 'CALLS', 'ERRORS', 'INVALID', 'P50 MS', 'P95 MS', 'COST']),
    figures.dropped > 0 && `Copies dropped under pressure: ${figures.dropped}.`,
    table(
      gates
        .filter(({ verdict }) => verdict !== 'off')
        .map(({ gate, verdict, reason }) => [gate, styled(verdict), reason]),
    ),
    paths.length > 0 && limited(paths, ['TOOL', 'DIFFERS AT', 'TIMES', 'EXAMPLE']),
  )
}

/** Long values that begin alike are shown from just before the place where they part. */
function exampleText(example: NonNullable<Findings['differences'][number]['example']>): string {
  const [before = '', after = '', args = ''] = [example.baseline, example.candidate, example.arguments].map((value) =>
    value === undefined ? 'nothing' : stringifyJson(value),
  )
  const parting = before.split('').findIndex((character, index) => character !== after[index])
  const start = parting < EXAMPLE_WIDTH / 2 ? 0 : parting - EXAMPLE_WIDTH / 4
  const show = (text: string): string =>
    oneLine(start > 0 ? `…${text.slice(start).replace(/^\p{Cs}/u, '')}` : text, EXAMPLE_WIDTH)
  return `${show(before)} → ${show(after)} for ${oneLine(args, EXAMPLE_WIDTH)}`
}

function limited(rows: readonly (readonly Cell[])[], head?: readonly string[]): string {
  const more = rows.length > MOST_ROWS ? `\n${paint('dim', `… and ${rows.length - MOST_ROWS} more`)}` : ''
  return table(rows.slice(0, MOST_ROWS), head) + more
}
