import type { Outcome } from '../action.ts'
import { connectToServer, inputOf, type ConnectionOptions } from '../connection.ts'
import { oneLine, paint, table } from '../output.ts'

export async function drill(target: string, options: ConnectionOptions): Promise<Outcome> {
  const data = await connectToServer(options)('POST /v1/drill', { target, ...inputOf(options) })
  const { versions, ok, moves, probes, problems } = data
  const sections = [
    `${ok ? paint('green', 'can be rolled back') : paint('red', 'cannot safely be rolled back')} ${oneLine(versions.join(', '))}`,
    moves.length === 0
      ? 'No consumer gets it.'
      : table(
          moves.map(({ consumer, pool, tool, to = 'none' }) => [consumer, pool, tool, to]),
          ['CONSUMER', 'POOL', 'TOOL', 'FALLS BACK TO'],
        ),
    ...probes.filter((probe) => probe.ok).map(({ tool, version, detail }) => oneLine(`${tool}@${version}: ${detail}.`)),
    ...problems.map((problem) => paint('red', oneLine(problem))),
  ]
  return { data, text: sections.join('\n'), failed: !ok }
}
