import { setImmediate as yieldToCalls } from 'node:timers/promises'
import type { Scope } from '../../access/scope.ts'
import { everyScope } from '../../call/moves.ts'
import { routeOf, type Route } from '../../call/visibility.ts'
import type { Core } from '../../operations/core.ts'
import { DEFAULT_POOL, referenceOf, type ToolVersion } from '../../registry/model.ts'
import { Cases, DAY_MS, EVERY, isOut, offending, TOOLS_PER_TURN, type Offender, type Rule } from './rule.ts'

export const constraintsResolve: Rule = {
  id: 'constraints-resolve',
  title: "Every consumer's constraints resolve",
  ...EVERY,
  fix: '`toolcrib explain ID --consumer NAME` says why. Release a version that fits, or change the contract.',
  async measure(core) {
    const cases = new Cases()
    for (const scope of everyScope(core.catalog)) {
      const { consumer = '' } = scope.caller
      const pool = scope.pool === DEFAULT_POOL ? '' : ` in the pool ${scope.pool}`
      for (const [pattern, constraint] of Object.entries(scope.spec.tools ?? {})) {
        const fault = await faultOf(core, scope, pattern)
        const name = `${consumer}: ${pattern}@${constraint}`
        cases.add(fault && { name, consumer, tool: fault.tool, problem: `${fault.problem}${pool}.` })
      }
    }
    return cases.share('constraints', 'No consumer has a contract.')
  },
}

/** Under a pattern, a tool that is out for nobody is no fault of this contract, so long as another resolves. */
async function faultOf(core: Core, scope: Scope, pattern: string): Promise<Omit<Offender, 'name'> | undefined> {
  let [matched, resolved] = [0, 0]
  let idle: string | undefined
  for (const tool of core.gateway.directory.matching(pattern)) {
    if (++matched % TOOLS_PER_TURN === 0) await yieldToCalls()
    const route = scope.patternFor(tool) === pattern ? routeOf(core.gateway, scope, tool) : 'not-in-contract'
    if (typeof route === 'string') continue
    if (route.version || runsElsewhere(route)) resolved++
    else if (route.tool.versions.some(isOut)) return { tool, problem: `No version of ${tool} can be served for it` }
    else idle ??= tool
  }
  if (matched === 0) return { problem: 'It matches no tool' }
  return idle !== undefined && resolved === 0 ? { tool: idle, problem: `No version of ${idle} is released` } : undefined
}

/** A function lives in the process that registered it, which may share this store. */
function runsElsewhere(route: Route): boolean {
  return route.tool.versions.some(
    (version) =>
      version.binding.kind === 'function' &&
      version.pools.includes(route.pool) &&
      route.rejects(version) === 'not-configured',
  )
}

export const noOverdueConsumers: Rule = {
  id: 'no-overdue-consumers',
  live: true,
  title: 'No consumer lags on a deprecated version past its date',
  ...EVERY,
  fix: 'Move the consumer to a newer version (`toolcrib graph ID --from VERSION` lists the changes), or move the date.',
  async measure(core, now) {
    const cases = new Cases()
    const scopes = everyScope(core.catalog)
    const dated = [...core.catalog.tools.values()].flatMap(({ versions }) =>
      versions.filter(({ deprecation }) => deprecation?.sunset),
    )
    const usage = dated.length > 0 ? await core.calls.usage({ since: now - DAY_MS }) : []
    const lastUsed = new Map(usage.map((sum) => [`${sum.consumer} ${sum.tool}@${sum.version}`, sum.lastUsed]))

    /** A consumer that resolves to a newer version can still ask for the old one, by a handle or a narrower range. */
    const isOn = (scope: Scope, version: ToolVersion, end: number): boolean => {
      const route = routeOf(core.gateway, scope, version.tool)
      if (typeof route === 'string' || route.rejects(version)) return false
      return route.version === version || (lastUsed.get(`${scope.caller.consumer} ${referenceOf(version)}`) ?? 0) >= end
    }

    for (const [index, version] of dated.entries()) {
      if (index % TOOLS_PER_TURN === 0) await yieldToCalls()
      const sunset = version.deprecation?.sunset ?? ''
      const end = Date.parse(sunset) + DAY_MS
      const late = now < end ? [] : scopes.filter((scope) => isOn(scope, version, end))
      const consumers = [...new Set(late.map(({ caller }) => caller.consumer))]
      const problem = `It ended on ${sunset}, and is still served to ${consumers.join(', ')}.`
      cases.add(consumers.length > 0 && { ...offending(version, problem), consumer: consumers[0] })
    }
    return cases.share('deprecated versions', 'No version is deprecated with a date.')
  },
}
