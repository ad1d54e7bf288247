import type { ApiInput, ApiOutput } from '../../operations/table.ts'
import type { Rollout } from '../../registry/model.ts'
import type { Outcome } from '../action.ts'
import { connectToServer, inputOf, readPages, type ConnectionOptions } from '../connection.ts'
import { oneLine, paint } from '../output.ts'

const MOST_SHOWN = 12

type Change = ApiOutput<'GET /v1/audit'>['items'][number]['changes'][number]

export async function audit(
  name: string | undefined,
  options: ConnectionOptions & ApiInput<'GET /v1/audit'>,
): Promise<Outcome> {
  const api = connectToServer(options)
  const revisions = await readPages(
    (page) => api('GET /v1/audit', { ...inputOf(options), name, ...page }),
    options.limit,
  )
  const lines = revisions.flatMap(({ revision, time, actor, reason, changes, more = 0 }) => {
    const hidden = Math.max(0, changes.length - MOST_SHOWN) + more
    return [
      `${paint('bold', `#${revision}`)} ${oneLine(`${time} ${actor}${reason ? `: ${reason}` : ''}`)}`,
      ...changes.slice(0, MOST_SHOWN).map((change) => `  ${oneLine(describe(change))}`),
      ...(hidden > 0 ? [paint('dim', `  … and ${hidden} more`)] : []),
    ]
  })
  return { data: { revisions }, text: lines.join('\n') || 'No change fits.' }
}

function describe({ action, detail, tool, version, name, rollout }: Change): string {
  if (!rollout) return [action, [tool ?? name, version].filter(Boolean).join('@'), detail].filter(Boolean).join(' ')
  const { id, target, history } = rollout as Rollout
  return `${id} ${history.at(-1)?.event} ${target} (${detail})`
}
