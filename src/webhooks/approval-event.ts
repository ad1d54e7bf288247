import type { Approval } from '../base/approval.ts'
import type { Event } from './events.ts'

/** Its id is the request's, so it is sent once however often the call is made. It holds no argument. */
export function approvalEvent(approval: Approval, url: string | undefined): Event {
  const { id, by, tool, version, effect, consumer, subject, message, created, expires } = approval
  const caller = `${consumer ?? 'The host'}${subject === undefined ? '' : `, for ${subject},`}`
  const who = by === 'user' ? "the user's" : "an operator's"
  return {
    id: `evt_${id}`,
    type: 'approval.requested',
    timestamp: new Date(created).toISOString(),
    text: `${caller} waits for ${who} approval to call ${tool}@${version}: ${url ?? `toolcrib approvals ${id}`}`,
    data: {
      approval: id,
      url,
      by,
      tool,
      version,
      effect,
      consumer,
      subject,
      message,
      expiresAt: new Date(expires).toISOString(),
    },
  }
}
