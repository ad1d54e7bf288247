// undici's index also loads its fetch, WebSocket, caches and mocks, and Node's own copy of undici: some 10 MB and 0.1 s.
// These paths are not public, so package.json holds undici to one minor.
import { createRequire } from 'node:module'
import type * as Undici from 'undici'

const require = createRequire(import.meta.url)

/** It has `dispatch`, but not `request` and the other helpers that the index adds. */
export const Agent = require('undici/lib/dispatcher/agent.js') as typeof Undici.Agent
