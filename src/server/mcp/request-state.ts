import { ProtocolError, ProtocolErrorCode } from '@modelcontextprotocol/server'
import type { Caller } from '../../access/caller.ts'
import { canonicalJson, type JsonObject } from '../../base/json.ts'
import { SUSPENSION_MS, type Resumption } from '../../call/suspended-calls.ts'
import { identityKey } from './identity.ts'
import { seal, unseal } from './seal.ts'

/** An upstream's `requestState` is good only for the same caller, asking the same thing. */
interface StateScope {
  readonly caller: Caller
  readonly method: string
  readonly params: JsonObject
}

/** What the next round of a request needs to know of this one. */
export interface RequestState {
  /** The upstream's own `requestState`. */
  readonly upstream?: string
  readonly resume?: Resumption
}

export function sealState(key: Uint8Array, scope: StateScope, state: RequestState): string {
  // As JSON, a lone surrogate survives the trip through UTF-8.
  return seal(key, bindingOf(scope), JSON.stringify(state), Date.now() + SUSPENSION_MS)
}

export function openState(key: Uint8Array, scope: StateScope, sealed: unknown): RequestState {
  const json = typeof sealed === 'string' ? unseal(key, bindingOf(scope), sealed, Date.now()) : undefined
  if (json !== undefined) return JSON.parse(json) as RequestState
  throw new ProtocolError(ProtocolErrorCode.InvalidParams, 'Invalid or expired requestState', {
    reason: 'invalid_request_state',
  })
}

function bindingOf({ caller, method, params }: StateScope): string {
  return canonicalJson(['state', identityKey(caller), method, params.name ?? params.uri, params.arguments ?? {}])
}
