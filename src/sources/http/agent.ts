import { Agent, EnvHttpProxyAgent, type Dispatcher } from 'undici'
import { proxyRoutes } from '../../base/outbound.ts'

/** A pool of connections of the caller's own, through the environment's proxy if there is one. */
export function newAgent(options?: Agent.Options): Dispatcher {
  const routes = proxyRoutes()
  return routes ? new EnvHttpProxyAgent({ ...options, ...routes }) : new Agent(options)
}
