import { ToolcribError } from '../../base/errors.ts'
import { canonicalJson } from '../../base/json.ts'
import { destinationOf } from '../../call/copy.ts'
import type { LoadedConfig } from '../../config/load.ts'
import { fillVariables } from '../../config/variables.ts'
import { accepts } from '../../registry/acceptance.ts'
import type { Catalog } from '../../registry/catalog.ts'
import { requireTool } from '../../registry/lookup.ts'
import { referenceOf, rollbackOf, versionOf, type Rollout, type ToolVersion } from '../../registry/model.ts'
import { candidatesOf, obstacleTo } from '../../registry/rollouts.ts'
import { upstreamOf } from '../../sources/kinds.ts'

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
  const rollback = rollbackOf(candidate, pool)
  if (rollback) {
    const { actor, reason } = rollback
    const message = `${name} is marked as rolled back (by ${actor}${reason ? `: ${reason.replace(/\.$/, '')}` : ''}). Bring it under a new version. "toolcrib release" lifts the mark, but gives it to the whole pool at once.`
    throw refused('rolled_back', message)
  }
  if (baseline && deploymentOf(catalog, config, baseline) === deploymentOf(catalog, config, candidate)) {
    const message = `${name} runs on the same deployment as its baseline ${baseline.version} (${candidate.binding.source}), so no call could go to one and not the other. Run it as a second source in the namespace, or use "toolcrib release".`
    throw refused('same_deployment', message)
  }
  checkSandboxes(catalog, config, baseline ? [baseline, candidate] : [candidate])
  const obstacle = obstacleTo(catalog, candidate, pool)
  if (obstacle) throw refused('not_servable', obstacle)
}

function checkSandboxes(catalog: Catalog, config: LoadedConfig, versions: readonly ToolVersion[]): void {
  const live = versions.flatMap(({ binding }) => binding.source ?? [])
  const sandboxes = [...new Set(live.flatMap((source) => catalog.sources.get(source)?.sandbox ?? []))]
  const addressed = (source: string): string => canonicalJson(addressOf(catalog, config, source))
  for (const [index, sandbox] of sandboxes.entries()) {
    const twin = [...live, ...sandboxes.slice(0, index)].find((other) => addressed(other) === addressed(sandbox))
    if (twin === undefined) continue
    const message = `The sandbox ${sandbox} has the same address as ${twin}, so a copied write would take effect twice. Give it a deployment of its own.`
    throw refused('same_deployment', message)
  }
}

/** Equal for two versions whose calls reach the same code. */
function deploymentOf(catalog: Catalog, config: LoadedConfig, { binding, version }: ToolVersion): string {
  if (binding.kind === 'function') return version
  return canonicalJson({ ...binding, source: addressOf(catalog, config, binding.source) })
}

/** Where a remote source is reached, and with which headers. Any other is a process of its own. */
function addressOf(catalog: Catalog, { config, env }: LoadedConfig, source: string): unknown {
  const spec = catalog.sources.get(source)?.connection ?? config.sources?.[source]
  const upstream = spec && upstreamOf(spec)
  return upstream && !upstream.isCommand ? fillVariables(upstream.spec, env).value : source
}

/** A read needs no sandbox. With the candidate's alone, its answer is held against a live one, whose data is other. */
export type Sandboxes = 'none' | 'candidate' | 'both'

/** Where the copies of a call run. Undefined if the candidate can be sent none. */
export function sandboxesOf(catalog: Catalog, baseline: ToolVersion, candidate: ToolVersion): Sandboxes | undefined {
  const destination = destinationOf(catalog, { of: baseline, to: candidate })
  if (destination?.sandbox === undefined) return destination && 'none'
  const baselines = destinationOf(catalog, { of: baseline, to: baseline })?.sandbox
  return baselines === undefined || baselines === destination.sandbox ? 'candidate' : 'both'
}

/** Why no call can be copied to this candidate, if none can. */
export function whyNoCopies(catalog: Catalog, { baseline, candidate }: VersionPair): string | undefined {
  if (!baseline) return `${candidate.tool} has no earlier version.`
  if (!accepts(requireTool(catalog, candidate.tool), candidate, baseline))
    return `${referenceOf(candidate)} does not accept the calls of ${baseline.version}.`
  if (destinationOf(catalog, { of: baseline, to: candidate })) return undefined
  return `${candidate.tool} is not a read, and its candidate has no sandbox.`
}
