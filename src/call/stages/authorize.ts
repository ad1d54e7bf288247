import { copyJson } from '../../base/json.ts'
import { withDeadline } from '../../sources/deadline.ts'
import type { Call } from '../call.ts'
import type { Authorize } from '../deployment.ts'
import { Refusal } from '../refusal.ts'
import { factsOf } from './policy.ts'

/** Asks the host's `authorize` hook, if it has one. A copy's original has been allowed already. */
export function authorize(call: Call): Call | Promise<Call | Refusal> {
  const hook = call.state.deployment.authorize
  return hook && !call.request.copy ? ask(hook, call) : call
}

async function ask(hook: Authorize, call: Call): Promise<Call | Refusal> {
  const { timeoutMs, logger } = call.state.deployment
  const { context, cancellation } = call.request
  const tool = call.placement.offer.id
  const asking = async (): Promise<unknown> => {
    try {
      // The arguments have been validated, so the hook must not be able to change those that are sent.
      return await hook({ ...copyJson(factsOf(call)), context })
    } catch (error) {
      logger.error({ err: error, tool }, 'authorize failed')
      return false
    }
  }
  try {
    const answer = await withDeadline(timeoutMs, cancellation, asking)
    if (answer === true) return call
    return new Refusal('forbidden', (typeof answer === 'string' && answer) || 'This call is not allowed.')
  } catch {
    if (cancellation?.reason) return new Refusal('cancelled', 'The caller cancelled the call.')
    const silence = `The host's authorize check gave no answer within ${timeoutMs / 1000} s.`
    logger.error({ tool }, silence)
    return new Refusal('timeout', `${silence} Nothing was run. Try again later, or tell the user.`)
  }
}
