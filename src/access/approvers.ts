import type { Approval } from '../base/approval.ts'
import { namespaceOf } from '../registry/names.ts'
import type { Operator, Principal } from './principal.ts'

/** Each includes those before it. */
export type ApprovalRight = 'none' | 'read' | 'reject' | 'approve'

/** What the holder of a token may do with a request for approval. */
export function rightOver(approval: Approval, principal: Principal): ApprovalRight {
  const { by, consumer, subject, tool, approvers } = approval
  if (principal.kind === 'consumer') {
    if (principal.caller.consumer !== consumer || principal.caller.subject !== subject) return 'none'
    return by === 'user' ? 'approve' : 'read'
  }
  const { name, role, namespaces = [] } = principal
  const isTheUser = subject !== undefined && isPerson(principal, subject)
  // A call that is made for nobody in particular is made for whoever runs the registry.
  if (by === 'user')
    return isTheUser || (role === 'admin' && subject === undefined) ? 'approve' : role === 'admin' ? 'reject' : 'none'
  const isApprover =
    role === 'admin' ||
    (role === 'publisher' && namespaces.includes(namespaceOf(tool))) ||
    approvers.some((each) => each === name || name.startsWith(`${each}:`))
  if (isTheUser) return isApprover ? 'reject' : 'read'
  return isApprover ? 'approve' : 'none'
}

/** An operator who came with a JWT is named `OPERATOR:SUBJECT`. */
function isPerson({ name }: Operator, subject: string): boolean {
  return name.slice(name.indexOf(':') + 1).toLowerCase() === subject.toLowerCase()
}
