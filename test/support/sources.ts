import { onTestFinished } from 'vitest'
import { Cancellation } from '../../src/base/cancellation.ts'
import { DEFAULT_LIMITS } from '../../src/base/limits.ts'
import { silentLogger } from '../../src/base/logger.ts'
import { Suspension } from '../../src/base/suspension.ts'
import { SourceSet } from '../../src/sources/source-set.ts'
import { ROOT } from './needs.ts'
import { startUpstream } from './upstream.ts'

/** One guarded source named `up`, and what it reported. */
export function mountSource(connection, options = {}) {
  const seen = { toolsChanged: 0, states: [] as string[], notifications: [] as any[] }
  const set = new SourceSet({
    baseDir: ROOT,
    limits: DEFAULT_LIMITS,
    timeoutMs: 30_000,
    logger: silentLogger,
    onToolsChanged: () => seen.toolsChanged++,
    onHealthChanged: (name) => seen.states.push(set.get(name)!.health.state),
    onNotification: (_, notification) => seen.notifications.push(notification),
    ...options,
  })
  onTestFinished(() => set.close())
  set.configure(new Map([['up', connection]]))
  const source = set.get('up')!
  const exchange = (rest) => ({ owner: 'ann', cancellation: new Cancellation(), ...rest })
  return {
    set,
    source,
    seen,
    names: async () => (await source.list!()).tools.map((tool: any) => tool?.name),
    call: (name: string, args = {}, rest = {}): Promise<any> =>
      source
        .call({
          binding: { kind: 'listed', source: 'up' },
          definition: { name, inputSchema: { type: 'object' } },
          arguments: args,
          effect: 'write',
          ...exchange(rest),
        })
        .then((answer) => (answer instanceof Suspension ? answer.prompt : answer)),
    request: (method: string, params = {}, rest = {}): Promise<any> => source.request!(method, params, exchange(rest)),
  }
}

/** A scripted upstream with a source on it. */
export async function mountUpstream(script: Parameters<typeof startUpstream>[0], connection = {}, options = {}) {
  const upstream = await startUpstream(script)
  const mcp = { ...upstream.mcp, ...(connection as any).mcp }
  return { upstream, ...mountSource({ ...connection, mcp }, options) }
}

/** The value whose JSON is a result's text. */
export function said(result) {
  return JSON.parse(result.content[0].text)
}
