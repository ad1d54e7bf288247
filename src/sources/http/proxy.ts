import type * as Undici from 'undici'
import { loadUndici } from '#packages'
import { proxyRoutes } from '../../base/outbound.ts'

/** Calls have deadlines of their own, and a stream of notifications may be silent for days. */
export const NO_TIMEOUTS = { headersTimeout: 0, bodyTimeout: 0 }

/** Connections of the caller's own through the environment's proxy. Undefined where there is none. */
export function proxyAgent(options?: Undici.Agent.Options): Undici.Dispatcher | undefined {
  const routes = proxyRoutes()
  if (!routes) return undefined
  // A tunnel needs the whole of undici, which is otherwise not loaded.
  const { EnvHttpProxyAgent } = loadUndici()
  return new EnvHttpProxyAgent({ ...options, ...routes })
}
