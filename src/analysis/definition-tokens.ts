import type { Caller } from '../access/caller.ts'
import { Scope } from '../access/scope.ts'
import type { ToolDefinition } from '../base/tool.ts'
import { grantedNamespaces } from '../call/view/reach.ts'
import { routeOf, type RegistryState } from '../call/view/visibility.ts'

export const MOST_WEIGHED = 500

/** What it would cost a caller to load every tool that it has. A large catalog is scaled up from an even sample. */
export function weighAll(
  state: RegistryState,
  caller: Caller,
  tokensOf: (definition: ToolDefinition) => number,
): { tools: number; tokens: number; estimated: boolean } {
  const scope = new Scope(state.catalog, caller)
  const granted: string[] = []
  for (const [, ids] of grantedNamespaces(state.directory, scope))
    for (const id of ids) if (typeof scope.grant(id) !== 'string') granted.push(id)

  const scale = Math.max(1, granted.length / MOST_WEIGHED)
  let [tools, tokens] = [0, 0]
  for (let index = 0; index < Math.min(granted.length, MOST_WEIGHED); index++) {
    const route = routeOf(state, scope, granted[Math.floor(index * scale)] ?? '')
    if (typeof route === 'string' || !route.version || route.isDown(route.version)) continue
    tools++
    tokens += tokensOf(route.present(route.version).offer.definition)
  }
  return { tools: Math.round(tools * scale), tokens: Math.round(tokens * scale), estimated: scale > 1 }
}
