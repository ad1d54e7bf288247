import { hash, randomBytes } from 'node:crypto'
import type { Grant } from '../registry/specs/token.ts'
import type { Principal } from './principal.ts'

/** Tokens are kept and looked up only as this, so the time that a lookup takes says nothing about them. */
export function hashToken(token: string): string {
  return hash('sha256', token)
}

export function newToken(): string {
  return `tcb_${randomBytes(32).toString('base64url')}`
}

export function principalOf(grant: Grant): Principal {
  if ('operator' in grant)
    return { kind: 'operator', name: grant.operator, role: grant.role, namespaces: grant.namespaces }
  const { consumer, subject, tags, tools } = grant
  return { kind: 'consumer', caller: { consumer, subject, tags, narrowedTo: tools && [tools] } }
}
