import type { ApiOutput } from '../../operations/table.ts'
import type { Outcome } from '../action.ts'
import { readPages, withRegistry, type ConnectionOptions } from '../connection.ts'
import { oneLine, paint, plain } from '../output.ts'

type Request = ApiOutput<'GET /v1/approvals/{id}'>

export async function listApprovals(id: string | undefined, options: ConnectionOptions): Promise<Outcome> {
  const approvals = await withRegistry(options, async (api) =>
    id === undefined
      ? readPages((page) => api('GET /v1/approvals', page))
      : [await api('GET /v1/approvals/{id}', { id })],
  )
  return { data: { approvals }, text: approvals.map(describe).join('\n\n') || 'No call waits for you.' }
}

export function decide(verb: 'approve' | 'reject') {
  return async (id: string, { reason, ...place }: ConnectionOptions & { reason?: string }): Promise<Outcome> => {
    const data = await withRegistry(place, (api) => api(`POST /v1/approvals/{id}/${verb}`, { id, reason }))
    const next = verb === 'approve' ? ' It runs when the same call is made again.' : ''
    return { data, text: `${paint(verb === 'approve' ? 'green' : 'red', data.state)} ${callOf(data)}.${next}` }
  }
}

function describe(request: Request): string {
  const { id, state, by, message, arguments: args, isCut, expiresAt, decidedBy } = request
  const standing = decidedBy ? `${state} (${decidedBy})` : `waits for ${by === 'user' ? 'the user' : 'an operator'}`
  const details = [message && oneLine(message), args && plain(args), isCut && `For all of it: toolcrib approvals ${id}`]
  const lines = [`${oneLine(standing)} until ${expiresAt}`, ...details].flatMap((text) =>
    text ? text.split('\n') : [],
  )
  return [`${paint('bold', id)} ${callOf(request)}`, ...lines].join('\n  ')
}

function callOf({ tool, version, effect, consumer = 'the host', subject }: Request): string {
  return oneLine(`${tool}@${version} (${effect}) by ${consumer}${subject === undefined ? '' : ` for ${subject}`}`)
}
