import { waitAtMost } from '../../base/wait.ts'
import { SourceError } from '../source.ts'
import { RPC } from './protocol.ts'
import type { Session } from './session.ts'
import { ConnectionFault } from './transport.ts'

const PROBE = 'tools/list'
const PATIENCE_MS = 2000

/** Whether an error may be how a server says that it no longer knows the session. */
export function mayBeForgotten(session: Session, method: string, error: unknown): error is SourceError {
  const rpc = error instanceof SourceError && !(error instanceof ConnectionFault) ? error.rpc : undefined
  if (!rpc || session.modern || !session.hasAnswered || session.channel.transport.kind === 'stdio') return false
  // A list can be asked for again without harm, so there the words do not matter.
  if (method === PROBE) return true
  // After a restart, Python's SDK says no more than "Invalid request parameters".
  return rpc.code === RPC.invalidParams || rpc.code === RPC.invalidRequest || /session|initiali[sz]/i.test(rpc.message)
}

/**
 * The protocol says 404 for a session that is gone, but many servers answer with an ordinary error, each in its own
 * words. A tool may say the same of a session of its own. So it counts only if another request gets the same error.
 */
export async function confirmForgotten(session: Session, method: string, error: SourceError): Promise<SourceError> {
  const gist = (asked: string, { rpc }: SourceError): string => `${rpc?.code} ${rpc?.message.replaceAll(asked, '')}`
  let isGone = false
  const probing = session.request(PROBE, {}).catch((second: unknown) => {
    isGone = second instanceof SourceError && gist(PROBE, second) === gist(method, error)
  })
  await waitAtMost(PATIENCE_MS, probing)
  return isGone
    ? new ConnectionFault('expired', `The server has forgotten the session: ${error.message.slice(0, 200)}`)
    : error
}
