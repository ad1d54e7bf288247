import type { Scope } from '../../access/scope.ts'
import { contractKey } from '../../analysis/contract-key.ts'
import { everyScope } from '../../analysis/moves.ts'
import { DAY_MS } from '../../base/duration.ts'
import { forEachPaced } from '../../base/pace.ts'
import { routeOf, type Route } from '../../call/view/visibility.ts'
import { digestOf } from '../../registry/digest.ts'
import { DEFAULT_POOL, referenceOf, type ToolVersion } from '../../registry/model.ts'
import { compilePattern } from '../../registry/pattern.ts'
import { perNamespace } from '../catalog/namespace-cache.ts'
import type { Core } from '../core.ts'
import { usageOf } from '../releases/recent-use.ts'
import { Cases, EVERY, isOut, offending, pickFromTools, type Offender, type Rule } from './rule.ts'

export const constraintsResolve: Rule = {
  id: 'constraints-resolve',
  title: "Every consumer's constraints resolve",
  ...EVERY,
  fix: '`toolcrib explain ID --consumer NAME` says why. Release a version that fits, or change the contract.',
  async measure(core) {
    const { catalog } = core
    const sources = [...catalog.sources.values()].map((source) => [source, Boolean(core.sources.get(source.name))])
    const settings = digestOf([sources, [...catalog.policies.values()]])
    const cases = new Cases()
    for (const scope of everyScope(catalog)) {
      const { consumer = '' } = scope.caller
      const pool = scope.pool === DEFAULT_POOL ? '' : ` in the pool ${scope.pool}`
      for (const [pattern, constraint] of Object.entries(scope.spec.tools ?? {})) {
        const fault = await faultOf(core, scope, pattern, settings)
        const name = `${consumer}: ${pattern}@${constraint}`
        cases.add(fault && { name, consumer, tool: fault.tool, problem: `${fault.problem}${pool}.` })
      }
    }
    return cases.share('constraints', 'No consumer has a contract.')
  },
}

/** How the tools of one namespace fare under one entry of a contract. */
interface Outcome {
  matches?: true
  resolves?: true
  /** The first tool that has versions out, but none for this caller. */
  unserved?: string
  /** The first that is out for nobody. */
  unreleased?: string
}

/** Under a pattern, a tool that is out for nobody is no fault of this contract, so long as another resolves. */
async function faultOf(
  core: Core,
  scope: Scope,
  pattern: string,
  settings: string,
): Promise<Omit<Offender, 'name'> | undefined> {
  const { gateway } = core
  const fits = compilePattern(pattern)
  const note = (outcome: Outcome, id: string): void => {
    if (!fits(id)) return
    outcome.matches = true
    const route = scope.patternFor(id) === pattern ? routeOf(gateway, scope, id) : 'not-in-contract'
    if (typeof route === 'string') return
    if (route.version || runsElsewhere(route)) outcome.resolves = true
    else if (route.tool.versions.some(isOut)) outcome.unserved ??= id
    else outcome.unreleased ??= id
  }
  let all: Outcome = {}
  for (const [namespace, ids] of gateway.directory.near([pattern])) {
    const key = (): string => `resolves ${settings} ${pattern} ${contractKey(gateway, scope, namespace)}`
    if (!pattern.includes('*')) await forEachPaced(ids, (id) => note(all, id))
    else
      all = {
        ...(await perNamespace<Outcome>(
          core,
          namespace,
          key(),
          () => ({}),
          (own, { id }) => note(own, id),
        )),
        ...all,
      }
  }
  const { matches, resolves, unserved, unreleased } = all
  if (unserved) return { tool: unserved, problem: `No version of ${unserved} can be served for it` }
  if (!matches) return { problem: 'It matches no tool' }
  return unreleased && !resolves ? { tool: unreleased, problem: `No version of ${unreleased} is released` } : undefined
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
  title: 'No consumer lags on a deprecated version past its date',
  ...EVERY,
  fix: 'Move the consumer to a newer version (`toolcrib graph ID --from VERSION` lists the changes), or move the date with `toolcrib deprecate ID@VERSION --sunset DATE`.',
  async measure(core, now) {
    const cases = new Cases()
    const scopes = everyScope(core.catalog)
    const dated = await pickFromTools(core, 'dated', ({ versions }) =>
      versions.filter(({ deprecation }) => deprecation?.sunset),
    )
    const usage = await usageOf(
      core,
      dated.map(({ tool }) => tool),
      { since: now - DAY_MS },
    )
    const lastUsed = new Map(usage.map((sum) => [`${sum.consumer} ${sum.tool}@${sum.version}`, sum.lastUsed]))

    /** A consumer that resolves to a newer version can still ask for the old one, by a handle or a narrower range. */
    const isOn = (scope: Scope, version: ToolVersion, end: number): boolean => {
      const route = routeOf(core.gateway, scope, version.tool)
      if (typeof route === 'string' || route.rejects(version)) return false
      return route.version === version || (lastUsed.get(`${scope.caller.consumer} ${referenceOf(version)}`) ?? 0) >= end
    }

    await forEachPaced(dated, (version) => {
      const sunset = version.deprecation?.sunset ?? ''
      const end = Date.parse(sunset) + DAY_MS
      const late = now < end ? [] : scopes.filter((scope) => isOn(scope, version, end))
      const consumers = [...new Set(late.map(({ caller }) => caller.consumer))]
      const problem = `It ended on ${sunset}, and is still served to ${consumers.join(', ')}.`
      cases.add(consumers.length > 0 && { ...offending(version, problem), consumer: consumers[0] })
    })
    return cases.share('deprecated versions', 'No version is deprecated with a date.')
  },
}
