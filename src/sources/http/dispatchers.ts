// undici's index also loads its fetch, WebSocket, caches and mocks, which adds a tenth to a gateway's start and memory.
// This path is not public, so package.json holds undici to one minor.
import type * as Undici from 'undici'
// @ts-expect-error undici has no types for the files inside it.
import InnerAgent from 'undici/lib/dispatcher/agent.js'

/** It has `dispatch`, but not `request` and the other helpers that the index adds. */
export const Agent = InnerAgent as typeof Undici.Agent
