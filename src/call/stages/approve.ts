// Whether a call has the approvals that it needs, and asking for those that it lacks.
import { setTimeout as sleep } from 'node:timers/promises'
import { userOf, type Approval, type ApprovalNeed } from '../../base/approval.ts'
import { objectOf } from '../../base/json.ts'
import { Suspension } from '../../base/suspension.ts'
import { visibleJson } from '../../base/visible-json.ts'
import { lackingFor } from '../../sources/mcp/questions.ts'
import { MOST_WAITING_PER_CALLER } from '../../store/approvals.ts'
import type { Call } from '../call.ts'
import { Refusal, unavailable } from '../refusal.ts'
import { digestOfCall, isDestructive } from './find-approvers.ts'
import { limit } from './limit.ts'
import { alreadySent } from './spend-approvals.ts'

/** A call that waits is answered within two seconds, even if the store hangs. */
const STORE_PATIENCE_MS = 1800

const ELICIT = 'elicitation/create'

/** Lets a call go on once it has every approval that it needs, and otherwise asks for the next one. */
export function approve(call: Call): Call | Refusal | Promise<Call | Refusal | Suspension> {
  if (call.request.onlyAsk && !call.needs) return new Refusal('cancelled', 'It needs no approval.')
  return call.needs ? collect(call, call.needs) : call
}

async function collect(call: Call, needs: readonly ApprovalNeed[]): Promise<Call | Refusal | Suspension> {
  const approvals: Approval[] = []
  for (const need of needs) {
    const joined = await Promise.race([join(call, need), sleep(STORE_PATIENCE_MS, 'late' as const, { ref: false })])
    if (joined === 'late') return unavailable('The store of approvals', 'does not answer')
    if (!joined) {
      const message = `This caller already has ${MOST_WAITING_PER_CALLER} calls that wait for approval. Nothing was run.`
      return new Refusal('rate_limited', message)
    }
    const approval = joined.by === 'user' && joined.state === 'waiting' ? await takeAnswer(call, joined) : joined
    call.progress.approval = { approval: approval.id, by: approval.by, url: call.state.deployment.linkTo(approval) }
    if (approval.state === 'waiting') return waitFor(call, approval)
    if (approval.state === 'rejected') return rejection(call, approval)
    if (approval.state === 'running') return alreadySent()
    approvals.push(approval)
  }
  if (call.request.onlyAsk) return new Refusal('approval_required', 'It is approved. Make the same call again.')
  // The answer to our own question is not for the upstream.
  const { client } = call.request
  const request = client ? { ...call.request, client: { ...client, inputResponses: undefined } } : call.request
  return limit({ ...call, request, needs: undefined, approvals })
}

function join(call: Call, need: ApprovalNeed): Promise<Approval | undefined> {
  const { consumer, subject } = call.scope.caller
  // The approver reads the arguments that will be sent, so they are shown with the version that gets them.
  const {
    runner: { tool, version },
    offer,
  } = call.placement
  const request = {
    ...need,
    consumer,
    subject,
    tool,
    version,
    effect: isDestructive(call) ? 'destructive' : offer.effect,
  } as const
  return call.state.deployment.approvals.join(digestOfCall(call), request, visibleJson(call.args))
}

/** Records what the user said to this very request, if the client or the host has asked them. */
async function takeAnswer({ state, request }: Call, approval: Approval): Promise<Approval> {
  const { approvals } = state.deployment
  const { action } = objectOf(request.resume && request.client?.inputResponses?.[approval.id])
  const approved = request.userApproves === true || action === 'accept'
  if (!approved && action !== 'decline') return approval
  // Where another answer came first, that one stands.
  return approvals.decide(approval, { approved, actor: userOf(approval) }).catch(async (error: unknown) => {
    const current = await approvals.get(approval.id)
    if (current?.state === 'waiting') throw error
    return current ?? { ...approval, state: 'running' }
  })
}

function waitFor(call: Call, approval: Approval): Refusal | Suspension {
  const { state, progress, request, args } = call
  const { id, by, tool, message: why } = approval
  const url = progress.approval?.url
  const where = url ? `at ${url}` : `with "toolcrib approve ${id}"`
  const message = `${why ? `${why} ` : ''}Nothing was run: ${by === 'user' ? 'the user' : 'an operator'} must first approve this call, ${where}. Tell the user. Once it is approved, make exactly the same call again.`
  state.deployment.announce(approval)
  // A user who closed the question is not asked again within the same call.
  const isAskable = by === 'user' && !lackingFor({ method: ELICIT }, request.client?.clientCapabilities)
  if (!isAskable || request.client?.inputResponses?.[id]) return new Refusal('approval_required', message)
  const question = `Allow this call of ${tool} (${approval.effect})?${why ? ` ${why}` : ''}\n\n${visibleJson(args)}`
  const params = { mode: 'form', message: question, requestedSchema: { type: 'object', properties: {} } }
  return new Suspension('approval_required', message, { inputRequests: { [id]: { method: ELICIT, params } } })
}

async function rejection({ state }: Call, approval: Approval): Promise<Refusal> {
  await state.deployment.approvals.noteTold(approval)
  const reason = approval.verdict?.reason
  const who = approval.by === 'user' && approval.verdict?.actor === userOf(approval) ? 'The user' : 'An operator'
  return new Refusal(
    'rejected',
    `${who} rejected this call${reason ? `: ${JSON.stringify(reason)}` : ''}. Nothing was run. Do not try again unless the user asks.`,
  )
}
