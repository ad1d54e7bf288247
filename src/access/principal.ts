import { ToolcribError } from '../base/errors.ts'
import { ROLES, type Role } from '../registry/specs/token.ts'
import type { Caller } from './caller.ts'

export interface Operator {
  readonly kind: 'operator'
  /** The actor in the audit trail. */
  readonly name: string
  readonly role: Role
  /** Where a publisher may write. */
  readonly namespaces?: readonly string[]
}

/** Whom a token stands for. */
export type Principal =
  | Operator
  | { readonly kind: 'consumer'; readonly caller: Caller & { readonly consumer: string } }

/** The holder of the node's own admin token. */
export const ADMIN: Principal = { kind: 'operator', name: 'admin', role: 'admin' }

export function requireRole(principal: Principal, role: Role, action = 'This'): Operator {
  if (principal.kind === 'operator' && ROLES.indexOf(principal.role) >= ROLES.indexOf(role)) return principal
  const held = principal.kind === 'operator' ? `has the role ${principal.role}` : "is a consumer's"
  throw new ToolcribError(
    'forbidden',
    'forbidden',
    `${action} needs an operator with the role ${role}, and your token ${held}.`,
  )
}

export function requireNamespace({ role, namespaces = [] }: Operator, namespace: string): void {
  if (role === 'admin' || namespaces.includes(namespace)) return
  const message = `Your token may not change the namespace ${namespace}; it may change: ${namespaces.join(', ') || 'none'}.`
  throw new ToolcribError('forbidden', 'forbidden', message)
}

/** The only namespaces whose calls, usage and audit an operator may read. A viewer and an admin may read all. */
export function readableNamespaces({ role, namespaces = [] }: Operator): readonly string[] | undefined {
  return role === 'publisher' ? namespaces : undefined
}
