// Searches, lists and completions run no tool, but they take the node's time, and so have limits too.
import { setImmediate as nextTurn } from 'node:timers/promises'
import type { Caller } from '../access/caller.ts'
import { Scope } from '../access/scope.ts'
import { ToolcribError } from '../base/errors.ts'
import type { RegistryState } from './view/visibility.ts'

/** Clients send all but searches and scripts by themselves, several at a time, so even a low rate allows this many of each. */
const LEAST_ALLOWED = 20

/** By consumer, the turn of its last look-up. There is one event loop for all the registries of a process. */
const turns = new Map<string | undefined, Promise<unknown>>()

/**
 * For a look-up that comes over the network. Rejects with `rate_limited`, or resolves when it may run: each consumer
 * gets one in a turn of the event loop, so that a flood of them holds up nobody else.
 */
export async function admitLookUp({ catalog, deployment }: RegistryState, caller: Caller, kind: string): Promise<void> {
  const scope = new Scope(catalog, caller)
  const refusal = await deployment.limiter.countLookUp(
    scope,
    kind,
    kind === 'search' || kind === 'script' ? 0 : LEAST_ALLOWED,
  )
  if (refusal) throw new ToolcribError('refused', 'rate_limited', refusal)
  const { consumer } = caller
  const turn = turns.get(consumer)
  const next = (turn ?? Promise.resolve()).then(() => nextTurn())
  turns.set(consumer, next)
  void next.then(() => turns.get(consumer) === next && turns.delete(consumer))
  await turn
}

export function isRateLimited(error: unknown): error is ToolcribError {
  return error instanceof ToolcribError && error.code === 'rate_limited'
}
