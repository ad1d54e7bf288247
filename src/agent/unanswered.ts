import { messageOf, ToolcribError } from '../base/errors.ts'
import { Refusal } from '../call/refusal.ts'

/** For a call that got no answer. The cause may name the gateway's address, which is not for a model. */
export function unanswered(error: unknown, wasCancelled: boolean): Refusal {
  const uncertain = 'It may have taken effect: check before you repeat it.'
  if (wasCancelled) return new Refusal('cancelled', `The caller cancelled the call. ${uncertain}`)
  const kind = error instanceof ToolcribError ? error.kind : 'unavailable'
  if (kind === 'forbidden' || kind === 'unauthenticated') return new Refusal('forbidden', messageOf(error))
  if (kind === 'invalid') return new Refusal('invalid_arguments', messageOf(error))
  return new Refusal('unavailable', `The tool gateway did not answer the call. ${uncertain}`)
}
