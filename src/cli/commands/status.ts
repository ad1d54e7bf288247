import { count } from '../../base/count.ts'
import type { DeepReadonly } from '../../base/schema-types.ts'
import type { ApiOutput } from '../../operations/table.ts'
import type { Outcome } from '../action.ts'
import { connectToServer, type ConnectionOptions } from '../connection.ts'
import { oneLine, paint, plain, table, type Style } from '../output.ts'
import { breaksText } from '../reports/break-report.ts'

type SourceStatus = DeepReadonly<ApiOutput<'GET /v1/status'>['sources'][number]>

const STATE_STYLES: Readonly<Record<SourceStatus['state'], Style>> = {
  up: 'green',
  idle: 'dim',
  starting: 'yellow',
  down: 'red',
  'needs-login': 'red',
  'not-configured': 'dim',
}

export async function serverStatus(options: ConnectionOptions): Promise<Outcome> {
  const data = await connectToServer(options)('GET /v1/status', {})
  const { state, store, config, search } = data
  const notes = [
    !store.reachable && `The store has not answered since ${store.confirmedAt}.`,
    store.droppedRecords > 0 && `${count(store.droppedRecords, 'call record')} could not be written.`,
    config.error && `The config file is wrong, so the last good one is in use:\n${indent(config.error)}`,
    search.semantic.error && `Semantic search is failing, so keywords answer alone: ${search.semantic.error}`,
    search.dictionary.error && `The dictionary could not be read: ${search.dictionary.error}`,
    ...config.warnings,
  ].filter((note) => typeof note === 'string')
  const facts = `toolcrib ${data.version}, revision ${data.revision}, ${count(data.tools, 'tool')}, ${count(data.consumers, 'consumer')}`
  const head = `${paint(state === 'ok' ? 'green' : 'red', state)}  ${oneLine(facts)}`
  return {
    data,
    text: [head, sourcesText(data.sources), breaksText(data.breaks, data.totalBreaks), plain(notes.join('\n'))]
      .filter(Boolean)
      .join('\n\n'),
  }
}

export function sourcesText(sources: readonly SourceStatus[]): string {
  if (sources.length === 0) return ''
  const rows = sources.map(({ name, kind, state, tools, version }) => [
    name,
    kind,
    { text: state, style: STATE_STYLES[state] },
    tools,
    version,
  ])
  const troubles = sources.flatMap(({ name, detail, problems }) => [
    ...(detail ? [`${name}:\n${indent(detail)}`] : []),
    ...problems.map((problem) => oneLine(`${name}: ${problem.name} (${problem.kind}): ${problem.message}`)),
  ])
  return [table(rows, ['SOURCE', 'KIND', 'STATE', 'TOOLS', 'VERSION']), ...troubles.map(plain)].join('\n')
}

function indent(text: string): string {
  return text.trimEnd().replaceAll(/^/gm, '  ')
}
