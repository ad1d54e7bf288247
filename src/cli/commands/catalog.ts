import { ToolcribError } from '../../base/errors.ts'
import type { Api } from '../../operations/table.ts'
import { splitReference } from '../../registry/pattern.ts'
import type { Standing } from '../../resolver/standing.ts'
import type { Outcome } from '../action.ts'
import { type ConnectionOptions, readPages, withRegistry } from '../connection.ts'
import { jsonText, oneLine, paint, plain, table } from '../output.ts'
import { standingCell } from '../standing.ts'
import { edgeLabel } from './graph.ts'

export async function listTools(
  pattern: string | undefined,
  options: ConnectionOptions & { standing?: Standing; limit?: number },
): Promise<Outcome> {
  const tools = await withRegistry(options, (api) =>
    readPages((page) => api('GET /v1/tools', { pattern, standing: options.standing, ...page }), options.limit),
  )
  const rows = tools.map(({ id, version, standing, allWaiting, effect, description }) => [
    id,
    [version, ...allWaiting.map((waiting) => `(${waiting.version} waits)`)].join(' '),
    standingCell(standing),
    effect,
    oneLine(description, 60),
  ])
  return {
    data: { tools },
    text: rows.length > 0 ? table(rows, ['TOOL', 'VERSION', 'STANDING', 'EFFECT', 'DESCRIPTION']) : 'No tools.',
  }
}

export async function show(reference: string, options: ConnectionOptions): Promise<Outcome> {
  const { tool: id, version } = splitReference(reference)
  const data = await withRegistry(options, async (api) => ({
    ...(await api('GET /v1/tools/{id}/versions/{version}', {
      id,
      version: version ?? (await api('GET /v1/tools/{id}', { id })).current,
    })),
    errors: await latestErrors(api, id, version),
  }))
  const { definition, published, deprecation, errors = [] } = data
  const errorRows = errors.map((each) => [each.version, each.code, each.calls, each.lastSeen.slice(0, 19), each.text])
  const facts = [
    ['standing', standingCell(data.standing)],
    ['pools', data.pools.join(', ')],
    [
      'deprecation',
      deprecation &&
        Object.entries(deprecation)
          .map((pair) => pair.join(' '))
          .join(', '),
    ],
    ['effect', data.effect],
    ['categories', data.categories?.join(', ')],
    ['wire name', data.name],
    ['handle', data.handle],
    [
      'runs on',
      [data.binding.source ?? 'a local function', data.binding.method, data.binding.path].filter(Boolean).join(' '),
    ],
    ['served by', data.servedBy],
    ['published', `${published.time} by ${published.actor}`],
  ].filter(([, value]) => value)
  const sections = [
    `${paint('bold', oneLine(`${id}@${data.version}`))}\n${plain(definition.description ?? '')}`.trimEnd(),
    table(facts),
    errors.length > 0 && `Latest errors:\n${table(errorRows, ['VERSION', 'CODE', 'CALLS', 'LAST SEEN', 'TEXT'])}`,
    `Input:\n${jsonText(definition.inputSchema)}`,
    definition.outputSchema && `Output:\n${jsonText(definition.outputSchema)}`,
  ]
  return { data, text: sections.filter(Boolean).join('\n\n') }
}

/** The definition is shown also to whoever may not read these, and while the store that holds them is away. */
async function latestErrors(api: Api, id: string, version: string | undefined) {
  try {
    return (await api('GET /v1/tools/{id}/errors', { id, version })).items
  } catch (error) {
    if (error instanceof ToolcribError) return undefined
    throw error
  }
}

export async function history(id: string, options: ConnectionOptions): Promise<Outcome> {
  const data = await withRegistry(options, (api) => api('GET /v1/tools/{id}', { id }))
  const rows = data.versions.map(({ version, standing, pools, name, published }, index) => {
    const edge = data.edges.find(({ from, to }) => to === version && from === data.versions[index + 1]?.version)
    return [
      version,
      standingCell(standing),
      pools.join(', '),
      edge && edgeLabel(edge),
      name,
      published.time.slice(0, 19),
      published.actor,
      published.reason,
    ]
  })
  return {
    data,
    text: table(rows, ['VERSION', 'STANDING', 'POOLS', 'CHANGE', 'WIRE NAME', 'PUBLISHED', 'BY', 'REASON']),
  }
}
