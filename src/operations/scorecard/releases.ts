import type { Scope } from '../../access/scope.ts'
import { mayReach } from '../../analysis/contract-key.ts'
import { everyScope } from '../../analysis/moves.ts'
import { DAY_MS } from '../../base/duration.ts'
import { groupBy } from '../../base/group-by.ts'
import { canonicalJson } from '../../base/json.ts'
import { forEachPaced } from '../../base/pace.ts'
import { routeOf } from '../../call/view/visibility.ts'
import { accepts } from '../../registry/acceptance.ts'
import { coversBump } from '../../registry/bump.ts'
import { referenceOf, type Stamp, type Tool, type ToolVersion } from '../../registry/model.ts'
import { namespaceOf } from '../../registry/names.ts'
import { readCounts } from '../../rollout/statistics/counters.ts'
import { wasGradual } from '../../rollout/statistics/coverage.ts'
import type { Core } from '../core.ts'
import {
  Cases,
  casesOfTools,
  dateOf,
  EVERY,
  isOut,
  isRecent,
  measured,
  noData,
  offending,
  pickFromTools,
  RECENT_DAYS,
  type Rule,
} from './rule.ts'

const DRILL_DAYS = 31

export const provedVerdicts: Rule = {
  id: 'proved-verdicts',
  title: 'No version went out on an unproved verdict',
  ...EVERY,
  fix: '`toolcrib history ID` shows the change. Publish a version that can be proved, and retire this one.',
  async measure(core) {
    const cases = await casesOfTools(core, this.id, (cases, tool) => {
      for (const version of tool.versions.filter(isOut)) {
        const old = predecessorOf(tool, version)
        if (!old) continue
        // Versions that were held back in between went out with this one.
        const steps = tool.versions.slice(tool.versions.indexOf(version), tool.versions.indexOf(old))
        const leading = tool.edges.filter(({ to }) => steps.some((step) => step.version === to))
        const unproved = leading.find(({ verdict }) => verdict === 'unknown')
        const handling = unproved?.accepted ? `${unproved.accepted.actor} accepted it` : 'it counts as a break'
        cases.add(
          unproved &&
            offending(version, `The verdict from ${unproved.from} to ${unproved.to} is unknown, and ${handling}.`),
        )
      }
    })
    return cases.share('upgrades', 'No tool has a released version that follows another.')
  },
}

export const approvedBreaks: Rule = {
  id: 'approved-breaks',
  title: 'Every break has a new major, and an approver unless its source changed in place',
  ...EVERY,
  fix: `Hold new majors (\`release: manual\` on a source, \`release: false\` in register()) and let an admin release them. A past break counts for ${RECENT_DAYS} days.`,
  async measure(core, now) {
    const cases = new Cases()
    await forEachPaced(await recentUpgrades(core, now), ({ old, version, released, breaks }) => {
      if (!breaks) return
      const isUnapproved = isAutomatic(version, released) && !changedInPlace(old, version)
      const problem = coversBump(old.semver, version.semver, 'major')
        ? isUnapproved && `It breaks ${old.version}, and ${released.actor} released it with nobody's approval.`
        : `It breaks ${old.version} within one major.`
      cases.add(problem ? offending(version, problem) : undefined)
    })
    return cases.share('breaks', `No breaking change was released in the last ${RECENT_DAYS} days.`)
  },
}

export const rolledOutUpgrades: Rule = {
  id: 'rolled-out-upgrades',
  title: 'Upgrades that could run side by side went through a rollout',
  ...EVERY,
  fix: `A rollout needs a version that is held. For one that is the newest in use, run \`toolcrib unrelease ID@VERSION\` and then \`toolcrib rollout start ID@VERSION\`, and let a step before 100% have its calls. Any other counts for ${RECENT_DAYS} days.`,
  async measure(core, now) {
    const rolledOut = new Set<string>()
    await core.rollouts.flush()
    for (const rollout of core.catalog.rollouts.values()) {
      const { id, state, tools, history } = rollout
      if (state === 'cancelled' || state === 'rolled-back') continue
      const isOld = state === 'released' && (history.at(-1)?.time ?? 0) <= now - RECENT_DAYS * DAY_MS
      if (isOld || !wasGradual(rollout, await readCounts(core.store, id, { part: 'timeline' }))) continue
      for (const [tool, { candidate }] of Object.entries(tools))
        rolledOut.add(referenceOf({ tool, version: candidate }))
    }
    const cases = new Cases()
    await forEachPaced(await recentUpgrades(core, now), ({ old, version, released }) => {
      // Two versions that came out together, as on a first start, moved nobody.
      if (old.released?.revision === released.revision || changedInPlace(old, version)) return
      const problem = `${released.actor} released it over ${old.version} on ${dateOf(released.time)}, all at once.`
      cases.add(!rolledOut.has(referenceOf(version)) && offending(version, problem))
    })
    return cases.share('upgrades', `No such upgrade was released in the last ${RECENT_DAYS} days.`)
  },
}

export const drilledRollback: Rule = {
  id: 'drilled-rollback',
  title: 'A rollback was drilled in the last month',
  unit: 'days',
  target: `within ${DRILL_DAYS} days`,
  fix: 'Run `toolcrib drill ID@VERSION`, and mend what it reports. It changes nothing for callers.',
  async measure(core, now) {
    const since = now - DRILL_DAYS * DAY_MS
    const drilled = await pickFromTools(core, 'drilled', ({ versions }) => versions.filter(({ drill }) => drill))
    const withFallback = await pickFromTools(core, 'drillable', ({ versions }) => versions.filter(isOut).slice(0, -1))
    const drillable = await firstInUse(core, withFallback)
    const failed = []
    let last: number | undefined
    for (const version of drilled) {
      const { drill } = version
      if (drill?.ok) last = Math.max(last ?? 0, drill.time)
      else if (drill && drill.time > since && isOut(version))
        failed.push(offending(version, `Its drill failed: ${drill.problems.join(' ')}`))
    }
    const due = drillable ? [offending(drillable, 'It has a version to fall back on, and could be drilled.')] : []
    if (last === undefined) {
      if (failed.length === 0 && !drillable)
        return noData('No drill was run, and no consumer has a version to go back to.')
      return measured(false, undefined, 'No drill has passed.', failed.length > 0 ? failed : due)
    }
    const days = Math.floor((now - last) / DAY_MS)
    const offenders = failed.length > 0 || last > since ? failed : due
    const figure = `The last drill that passed was ${days === 0 ? 'under a day' : days === 1 ? 'a day' : `${days} days`} ago.`
    return measured(last > since && failed.length === 0, days, figure, offenders)
  },
}

/** A drill is refused for a version that no consumer gets. */
async function firstInUse({ catalog, gateway }: Core, versions: ToolVersion[]): Promise<ToolVersion | undefined> {
  const scopes = everyScope(catalog)
  const isInUse = (version: ToolVersion, near: readonly Scope[]): boolean =>
    near.some((scope) => {
      const route = routeOf(gateway, scope, version.tool)
      return typeof route === 'object' && route.version === version
    })
  let found: ToolVersion | undefined
  await forEachPaced(
    groupBy(versions, ({ tool }) => namespaceOf(tool)),
    ([namespace, own]) => {
      const near = found ? [] : scopes.filter((scope) => mayReach(scope, namespace))
      found ??= own.find((version) => isInUse(version, near))
    },
  )
  return found
}

interface Upgrade {
  readonly old: ToolVersion
  readonly version: ToolVersion
  readonly released: Stamp
  readonly breaks: boolean
}

async function recentUpgrades(core: Core, now: number): Promise<Upgrade[]> {
  const all = await pickFromTools(core, 'upgrades', (tool) =>
    tool.versions.flatMap((version): Upgrade[] => {
      const { released } = version
      const old = released && predecessorOf(tool, version)
      return old ? [{ old, version, released, breaks: !accepts(tool, version, old) }] : []
    }),
  )
  return all.filter(({ released }) => isRecent(released, now))
}

/** The version that callers were moved from. */
function predecessorOf({ versions }: Tool, version: ToolVersion): ToolVersion | undefined {
  const revision = version.released?.revision ?? 0
  return versions.slice(versions.indexOf(version) + 1).find(({ released }) => released && released.revision <= revision)
}

/** Whether one piece of code answers for both, so that nobody had the choice of keeping the old. */
function changedInPlace(old: ToolVersion, next: ToolVersion): boolean {
  return next.binding.kind !== 'function' && canonicalJson(old.binding) === canonicalJson(next.binding)
}

/** A sync, a config and `register` release a version in the revision that publishes it. */
function isAutomatic({ published }: ToolVersion, { revision, actor }: Stamp): boolean {
  return revision === published.revision && /^(?:library$|config$|sync:)/.test(actor)
}
