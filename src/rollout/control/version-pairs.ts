import { ToolcribError } from '../../base/errors.ts'
import { canonicalJson } from '../../base/json.ts'
import { destinationOf } from '../../call/copy.ts'
import type { LoadedConfig } from '../../config/load.ts'
import { fillVariables } from '../../config/variables.ts'
import { accepts } from '../../registry/acceptance.ts'
import type { Catalog } from '../../registry/catalog.ts'
import { requireTool } from '../../registry/lookup.ts'
import { referenceOf, versionOf, type Rollout, type ToolVersion } from '../../registry/model.ts'
import { candidatesOf, obstacleTo } from '../../registry/rollouts.ts'

/** A tool's candidate, and the version that it would replace. */
export interface VersionPair {
  readonly baseline: ToolVersion | undefined
  readonly candidate: ToolVersion
}

export function refused(code: string, message: string): ToolcribError {
  return new ToolcribError('refused', code, message)
}

export function versionPairsOf(catalog: Catalog, rollout: Rollout): VersionPair[] {
  return candidatesOf(catalog, rollout).map((candidate) => ({
    candidate,
    baseline: versionOf(catalog.tools.get(candidate.tool), rollout.tools[candidate.tool]?.baseline ?? ''),
  }))
}

/** Pairs each version that is not yet in the pool with its baseline, or says why they cannot be tried. */
export function chooseVersionPairs(
  catalog: Catalog,
  config: LoadedConfig,
  versions: readonly ToolVersion[],
  pool: string,
): VersionPair[] {
  const pairs = versions
    .filter(({ pools }) => !pools.includes(pool))
    .map((candidate) => {
      const { versions: all } = requireTool(catalog, candidate.tool)
      const lower = all.slice(all.indexOf(candidate) + 1)
      return { candidate, baseline: lower.find(({ pools, retired }) => pools.includes(pool) && !retired) }
    })
  const name =
    versions.length === 1 ? versions.map(referenceOf).join() : `Version ${versions[0]?.version} of these tools`
  if (pairs.length === 0) {
    const message = `${name} is already released in the pool ${pool}. To try a source's versions first, give it "release: manual".`
    throw refused('already_released', message)
  }
  for (const pair of pairs) checkPair(catalog, config, pair, pool)
  if (pairs.some(({ baseline }) => baseline)) return pairs
  throw refused(
    'no_baseline',
    `${name} has no lower version in the pool ${pool} to be compared with. Use "toolcrib release".`,
  )
}

function checkPair(catalog: Catalog, config: LoadedConfig, { baseline, candidate }: VersionPair, pool: string): void {
  const name = referenceOf(candidate)
  if (candidate.rolledBack) {
    const { actor, reason } = candidate.rolledBack
    const message = `${name} is marked as rolled back (by ${actor}${reason ? `: ${reason.replace(/\.$/, '')}` : ''}). Bring it under a new version. "toolcrib release" lifts the mark, but gives it to the whole pool at once.`
    throw refused('rolled_back', message)
  }
  if (baseline && deploymentOf(catalog, config, baseline) === deploymentOf(catalog, config, candidate)) {
    const message = `${name} runs on the same deployment as its baseline ${baseline.version} (${candidate.binding.source}), so no call could go to one and not the other. Run it as a second source in the namespace, or use "toolcrib release".`
    throw refused('same_deployment', message)
  }
  const sandbox = catalog.sources.get(candidate.binding.source ?? '')?.sandbox
  const addressed = (source = ''): string => canonicalJson(addressOf(catalog, config, source))
  const live = [baseline, candidate].find((each) => sandbox && addressed(each?.binding.source) === addressed(sandbox))
  if (live) {
    const message = `The sandbox ${sandbox} has the same address as ${live.binding.source}, so a copied write would take effect twice. Give it a deployment of its own.`
    throw refused('same_deployment', message)
  }
  const obstacle = obstacleTo(catalog, candidate, pool)
  if (obstacle) throw refused('not_servable', obstacle)
}

/** Equal for two versions whose calls reach the same code. */
function deploymentOf(catalog: Catalog, config: LoadedConfig, { binding, version }: ToolVersion): string {
  if (binding.kind === 'function') return version
  return canonicalJson({ ...binding, source: addressOf(catalog, config, binding.source) })
}

/** Where a remote source is reached, and with which headers. Any other is a process of its own. */
function addressOf(catalog: Catalog, { config, env }: LoadedConfig, source: string): unknown {
  const spec = catalog.sources.get(source)?.connection ?? config.sources?.[source]
  const remote = spec?.http ?? spec?.openapi ?? (spec?.mcp && 'url' in spec.mcp ? spec.mcp : undefined)
  return remote ? fillVariables(remote, env).value : source
}

/** Why no call can be copied to this candidate, if none can. */
export function whyNoCopies(catalog: Catalog, { baseline, candidate }: VersionPair): string | undefined {
  if (!baseline) return `${candidate.tool} has no earlier version.`
  if (!accepts(requireTool(catalog, candidate.tool), candidate, baseline))
    return `${referenceOf(candidate)} does not accept the calls of ${baseline.version}.`
  if (destinationOf(catalog, { of: baseline, to: candidate })) return undefined
  return `${candidate.tool} is not a read, and its candidate has no sandbox.`
}
