import * as z from 'zod'
import type { Caller } from '../../access/caller.ts'
import { activeLocks, checkLock, checkRegistered, holds, LOCK_STATUSES, versionsToLock } from '../../analysis/locks.ts'
import { ToolcribError } from '../../base/errors.ts'
import { firstFew } from '../../base/first-few.ts'
import { canonicalJson } from '../../base/json.ts'
import { requireConsumer } from '../../registry/lookup.ts'
import { compilePattern, splitReference } from '../../registry/pattern.ts'
import { nameField } from '../../registry/specs/fields.ts'
import { lockSpec } from '../../registry/specs/lock.ts'
import { callerOperation, operation, type Invocation } from '../operation.ts'
import { pageInput, pageOfKeys, pageShape } from '../paging.ts'
import { reasonField, showStamp, stampShape } from '../shapes.ts'

const MOST_LOCKS_PER_CONSUMER = 20

const consumerField = nameField.optional().describe('For an operator: whose lock.')
const labelField = nameField.describe("Tells a consumer's deployments apart, such as production and staging.")
const changedShape = z.object({ changed: z.boolean() })

const lockedToolShape = z.object({
  tool: z.string(),
  locked: z.string(),
  current: z.string().optional(),
  status: z.enum(LOCK_STATUSES),
  message: z.string(),
})

export const lockOperations = {
  'POST /v1/lock': callerOperation({
    name: 'makeLock',
    summary: 'The versions and digests that the caller gets now',
    role: 'viewer',
    input: z.strictObject({ consumer: consumerField, only: lockSpec.shape.only }),
    output: lockSpec,
    handler({ consumer, only }, invocation) {
      const caller = holderOf(invocation, consumer)
      const tools = versionsToLock(invocation.core.gateway, caller, only)
      const ids = Object.keys(tools)
      const idle = (only ?? ['*']).filter((selector) => !ids.some(compilePattern(splitReference(selector).tool)))
      if (idle.length === 0 && ids.length > 0) return { consumer: caller.consumer, only, tools }
      const message = `${caller.consumer} gets no tool${only ? ` that fits ${idle.join(' or ')}` : ''}, so there is nothing to lock.`
      throw new ToolcribError('not-found', 'nothing_to_lock', message)
    },
  }),

  'POST /v1/lock/check': callerOperation({
    name: 'checkLock',
    summary: 'Whether the caller still gets each locked version, or one that accepts the same calls',
    role: 'viewer',
    input: z.strictObject({ lock: lockSpec }),
    output: z.object({ holds: z.boolean(), tools: z.array(lockedToolShape) }),
    handler({ lock }, invocation) {
      const tools = checkLock(invocation.core.gateway, holderOf(invocation, lock.consumer), lock)
      return { holds: tools.every(holds), tools }
    },
  }),

  'PUT /v1/locks/{label}': callerOperation({
    name: 'registerLock',
    summary: 'Register a lock that holds, so that whoever would break it is told',
    role: 'admin',
    input: z.strictObject({ label: labelField, lock: lockSpec, reason: reasonField }),
    output: changedShape,
    handler({ label, lock, reason }, invocation) {
      const { core } = invocation
      const caller = holderOf(invocation, lock.consumer)
      const { consumer, ...rest } = { ...lock, label, tags: caller.tags, narrowedTo: caller.narrowedTo }
      return core.ledger.commit({ actor: actorOf(invocation), reason }, (draft) => {
        const problems = checkLock(core.gateway, caller, lock).filter((tool) => !holds(tool))
        if (problems.length > 0) {
          const lines = problems.map(({ tool, locked, message }) => `\n  ${tool}@${locked}: ${message}`)
          const message = `This lock does not hold, so it was not registered:${firstFew(lines, 20, '')}`
          throw new ToolcribError('refused', 'lock_broken', message, { details: { problems } })
        }
        const all = draft.catalog.locks.get(consumer) ?? []
        const earlier = all.find((other) => other.label === label)
        if (!earlier && all.length >= MOST_LOCKS_PER_CONSUMER) {
          const message = `${consumer} has ${all.length} locks, which is the most. Unregister one, or use its label.`
          throw new ToolcribError('refused', 'too_many_locks', message)
        }
        const changed = canonicalJson({ ...earlier, registered: undefined }) !== canonicalJson({ consumer, ...rest })
        if (changed) draft.add({ type: 'lock-set', name: consumer, lock: rest })
        return { changed }
      })
    },
  }),

  'DELETE /v1/locks/{label}': callerOperation({
    name: 'unregisterLock',
    summary: 'Take a registered lock back',
    role: 'admin',
    input: z.strictObject({ label: labelField, consumer: consumerField, reason: reasonField }),
    output: changedShape,
    handler({ label, consumer, reason }, invocation) {
      const name = holderOf(invocation, consumer).consumer
      return invocation.core.ledger.commit({ actor: actorOf(invocation), reason }, (draft) => {
        if (!draft.catalog.locks.get(name)?.some((lock) => lock.label === label))
          throw new ToolcribError('not-found', 'unknown_lock', `${name} has no lock with the label "${label}".`)
        draft.add({ type: 'lock-removed', name, label })
        return { changed: true }
      })
    },
  }),

  'GET /v1/locks': operation({
    name: 'listLocks',
    summary: 'List registered locks, and what no longer holds in each',
    role: 'viewer',
    input: z.strictObject(pageInput),
    output: pageShape(
      lockSpec.extend({ label: z.string(), registered: stampShape, problems: z.array(lockedToolShape) }),
    ),
    handler(page, { core }) {
      const locks = new Map(activeLocks(core.catalog).map((lock) => [`${lock.consumer} ${lock.label}`, lock]))
      const { keys, next } = pageOfKeys(locks.keys(), page)
      const items = keys
        .flatMap((key) => locks.get(key) ?? [])
        .map((lock) => {
          const { consumer, label, only, tools, registered } = lock
          const problems = checkRegistered(core.gateway, lock).filter((tool) => !holds(tool))
          return { consumer, label, only, tools, registered: showStamp(registered), problems }
        })
      return { items, next }
    },
  }),
}

/** A consumer has only its own locks. An operator names the consumer. */
function holderOf({ core, principal, caller }: Invocation, named: string | undefined): Caller & { consumer: string } {
  const consumer = caller.consumer ?? named
  if (consumer === undefined)
    throw new ToolcribError('invalid', 'consumer_needed', "A lock is a consumer's. Use its token, or --consumer.")
  if (named !== undefined && named !== consumer)
    throw new ToolcribError('forbidden', 'forbidden', `This lock is for ${named}, and you act as ${consumer}.`)
  if (principal.kind === 'operator') requireConsumer(core.catalog, consumer)
  return { ...caller, consumer }
}

function actorOf({ principal }: Invocation): string {
  return principal.kind === 'operator' ? principal.name : `consumer:${principal.caller.consumer}`
}
