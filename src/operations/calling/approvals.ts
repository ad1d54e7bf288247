import * as z from 'zod'
import { rightOver, type ApprovalRight } from '../../access/approvers.ts'
import { APPROVERS, unknownApproval, userOf, type Approval } from '../../base/approval.ts'
import { ToolcribError } from '../../base/errors.ts'
import { truncate } from '../../base/truncate.ts'
import { notWaiting } from '../../store/approvals.ts'
import { callerOperation, type Invocation } from '../operation.ts'
import { pageInput, pageOfKeys, pageShape } from '../paging.ts'
import { effectShape, reasonField } from '../shapes.ts'

const MOST_CHARACTERS_LISTED = 4000

const approvalShape = z.object({
  id: z.string(),
  state: z.enum(['waiting', 'approved', 'rejected', 'running']),
  by: z.enum(APPROVERS),
  consumer: z.string().optional(),
  subject: z.string().optional(),
  tool: z.string(),
  version: z.string(),
  effect: effectShape,
  message: z.string().optional().describe("The policy's own."),
  arguments: z
    .string()
    .optional()
    .describe('What will be sent, as JSON text. It is kept only while the request waits.'),
  isCut: z.boolean().optional().describe('A list shows only the start of long arguments. Read the request by its id.'),
  createdAt: z.iso.datetime(),
  expiresAt: z.iso.datetime(),
  decidedBy: z.string().optional(),
  reason: z.string().optional(),
  may: z.enum(['read', 'reject', 'approve']).describe('The most that you may do with it.'),
})

const idField = z.string().describe('As `approval_required` gave it.')

/** A consumer's token stands for the user that its request names. So does an admin's, which can make calls for that user too. */
function rightOf(approval: Approval, { principal, caller: { consumer, subject } }: Invocation): ApprovalRight {
  if (principal.kind === 'consumer')
    return rightOver(approval, { ...principal, caller: { ...principal.caller, subject } })
  const actsAsCaller = principal.role === 'admin' && consumer === approval.consumer && subject === approval.subject
  return approval.by === 'user' && actsAsCaller ? 'approve' : rightOver(approval, principal)
}

async function show(
  approval: Approval,
  invocation: Invocation,
  most = Infinity,
): Promise<z.output<typeof approvalShape>> {
  const { id, state, by, consumer, subject, tool, version, effect, message, created, expires, verdict } = approval
  const text = state === 'waiting' ? await invocation.core.approvals.argumentsText(approval) : undefined
  const isCut = text !== undefined && text.length > most
  const right = rightOf(approval, invocation)
  return {
    id,
    state,
    by,
    consumer,
    subject,
    tool,
    version,
    effect,
    message,
    arguments: isCut ? truncate(text, most) : text,
    isCut: isCut || undefined,
    createdAt: new Date(created).toISOString(),
    expiresAt: new Date(expires).toISOString(),
    decidedBy: verdict?.actor,
    reason: verdict?.reason,
    may: right === 'none' ? 'read' : right,
  }
}

/** One that the asker may not read is not found, exactly like one that does not exist. */
async function find(id: string, invocation: Invocation): Promise<Approval> {
  const approval = await invocation.core.approvals.get(id)
  if (approval && rightOf(approval, invocation) !== 'none') return approval
  throw unknownApproval(id)
}

function decision(verb: 'approve' | 'reject', summary: string) {
  return callerOperation({
    name: `${verb}Call`,
    summary,
    role: 'viewer',
    input: z.strictObject({ id: idField, reason: reasonField }),
    output: approvalShape,
    async handler({ id, reason }, invocation) {
      const approval = await find(id, invocation)
      const right = rightOf(approval, invocation)
      if (right !== 'approve' && right !== verb) {
        const message =
          approval.by === 'user'
            ? `Only the user for whom it is made may ${verb} this call. To pass on their answer, name its consumer and subject (--consumer, --subject).`
            : `Only an operator for whom it is not made may ${verb} this call.`
        throw new ToolcribError('forbidden', 'forbidden', message)
      }
      if (approval.state !== 'waiting') throw notWaiting(id)
      const { principal } = invocation
      const actor = principal.kind === 'operator' ? principal.name : userOf(approval)
      return show(
        await invocation.core.approvals.decide(approval, { approved: verb === 'approve', actor, reason }),
        invocation,
      )
    },
  })
}

export const approvalOperations = {
  'GET /v1/approvals': callerOperation({
    name: 'listApprovals',
    summary: 'The calls that wait for your approval, or that you made, oldest first',
    role: 'viewer',
    input: z.strictObject(pageInput),
    output: pageShape(approvalShape).extend({ total: z.int() }),
    async handler(page, invocation) {
      const own = (await invocation.core.approvals.waiting()).filter((each) => rightOf(each, invocation) !== 'none')
      const byKey = new Map(own.map((approval) => [`${approval.created}-${approval.id}`, approval]))
      const { keys, next, total } = pageOfKeys(byKey.keys(), page)
      const items = []
      for (const key of keys) items.push(await show(byKey.get(key)!, invocation, MOST_CHARACTERS_LISTED))
      return { items, next, total }
    },
  }),

  'GET /v1/approvals/{id}': callerOperation({
    name: 'getApproval',
    summary: 'One request for approval, with all of its arguments',
    role: 'viewer',
    input: z.strictObject({ id: idField }),
    output: approvalShape,
    handler: async ({ id }, invocation) => show(await find(id, invocation), invocation),
  }),

  'POST /v1/approvals/{id}/approve': decision('approve', 'Let a waiting call run, once, when it is made again'),
  'POST /v1/approvals/{id}/reject': decision('reject', 'Refuse a waiting call. Its caller is told the reason'),
}
