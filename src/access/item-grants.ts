// Policies bind and check the arguments of tools, and can do nothing for a resource or a prompt. So where one covers a
// namespace, those need a grant of their own.
import { compilePattern } from '../registry/pattern.ts'
import { CALLER_REFERENCE } from '../registry/specs/source.ts'
import type { Policies } from './policies.ts'
import type { Scope } from './scope.ts'

export type ItemKind = 'resources' | 'prompts'

/** All of a namespace's resources or prompts, none of them, or those whose URI or name fits. */
export type ItemGrant = boolean | ((key: string) => boolean)

/** A `..` step, however it is spelt, would lead out of the part that a pattern grants. */
const CLIMBS = /(?:^|[/\\]|%2f|%5c)(?:\.|%2e){2}(?:$|[/\\?#]|%2f|%5c)|\p{Cc}/iu

/** What a config that waits for the store takes away holds at once, so both must grant an item. */
export function itemGrantOf(policies: Policies, scope: Scope, namespace: string, kind: ItemKind): ItemGrant {
  const recorded = statedGrant(policies, scope, namespace, kind)
  const pending = scope.pending ? statedGrant(policies, scope.pending, namespace, kind) : true
  if (typeof pending === 'boolean') return pending && recorded
  return recorded && ((key) => pending(key) && grantsItem(recorded, key))
}

function statedGrant(policies: Policies, scope: Scope, namespace: string, kind: ItemKind): ItemGrant {
  const stated = scope.spec[kind] ?? {}
  if (!Object.hasOwn(stated, namespace)) return !policies.for(scope.caller.consumer).covers(namespace)
  const patterns = stated[namespace] ?? []
  if (patterns.includes('*')) return true
  const tests = patterns.flatMap((pattern) => filledIn(pattern, scope) ?? []).map(compilePattern)
  return tests.length > 0 && ((key) => !CLIMBS.test(key) && tests.some((fits) => fits(key)))
}

export function grantsItem(grant: ItemGrant, key: string): boolean {
  return typeof grant === 'boolean' ? grant : grant(key)
}

/** A pattern for this caller, whose values are percent-encoded so that none widens it. Nothing if a value is missing. */
function filledIn(pattern: string, scope: Scope): string | undefined {
  let isWhole = true
  const filled = pattern.replace(CALLER_REFERENCE, (_, path: string) => {
    const value = scope.identity(path)
    isWhole &&= value !== undefined
    return encodeURIComponent(Buffer.from(value ?? '').toString())
      .replaceAll('*', '%2A')
      .replaceAll('%40', '@')
  })
  return isWhole ? filled : undefined
}
