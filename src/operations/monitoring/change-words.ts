import { stepName } from '../../registry/rollouts.ts'
import type { Grant } from '../../registry/specs/token.ts'
import type { LoggedChange } from '../../store/entry.ts'

interface ChangeWords {
  readonly action: string
  readonly detail?: string
}

/** What tells a change from others of its type. `next` is the change that follows it in its revision. */
export function wordsFor(change: LoggedChange, next: LoggedChange | undefined): ChangeWords {
  const detail = [...detailsOf(change), 'forced' in change && 'forced'].filter(Boolean).join(', ')
  return { action: actionOf(change, next), detail: detail || undefined }
}

function actionOf(change: LoggedChange, next: LoggedChange | undefined): string {
  // A change to a rollout holds all of it; the end of its history says what happened.
  if (change.type === 'rollout-set') return `rollout-${change.rollout.history.at(-1)?.event}`
  if (change.type !== 'token-set') return change.type
  if (change.revoked) return 'token-revoked'
  // A rotation with a grace period shortens the old token's life, and then issues the new one.
  return next?.type === 'token-set' && next.name === change.name ? 'token-shortened' : 'token-issued'
}

function detailsOf(change: LoggedChange): (string | false | undefined)[] {
  if (change.type === 'rollout-set') return [stepName(change.rollout.steps[change.rollout.step])]
  if (change.type === 'token-set') {
    const { id, grant, revoked, expiresAt } = change
    return [id, ...limitsOf(grant), !revoked && `until ${new Date(expiresAt).toISOString().slice(0, 16)}Z`]
  }
  if (change.type === 'deprecated') {
    const { sunset, replacement } = change.deprecation
    return [sunset && `ends on ${sunset}`, replacement && `replaced by ${replacement}`]
  }
  if (change.type === 'call-approved' || change.type === 'call-rejected')
    return [change.id, change.name && `by ${change.name}`, change.subject && `for ${change.subject}`]
  if (change.type === 'drilled') return [change.ok ? 'passed' : 'failed']
  if (change.type === 'edge-accepted') return [`from ${change.from}`]
  if (change.type === 'lock-set') return [change.lock.label]
  const { pool, source, commit, label } = change as Partial<Record<string, unknown>>
  return [pool, source, commit, label].filter((part) => typeof part === 'string')
}

function limitsOf(grant: Grant): (string | undefined)[] {
  if ('operator' in grant) return [grant.role]
  const narrowing = Object.entries(grant.tools ?? {}).map((entry) => `only ${entry.join('@')}`)
  return [grant.subject && `for ${grant.subject}`, ...narrowing]
}
