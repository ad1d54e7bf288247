import type { Caller } from '../access/caller.ts'
import type { Call } from './call.ts'
import { beginCall } from './outcome.ts'
import { decide } from './pipeline.ts'
import { Refusal } from './refusal.ts'
import type { CallRequest } from './request.ts'
import type { RegistryState } from './view/visibility.ts'

/** The approvals that a call would need. It runs nothing and leaves no record. A call that would be refused needs none. */
export async function approvalsNeeded(
  state: RegistryState,
  caller: Caller,
  request: CallRequest,
): Promise<Call['needs']> {
  const decided = await (async () => decide(state, beginCall(caller, request, false)))().catch(() => undefined)
  return decided instanceof Refusal ? undefined : decided?.needs
}
