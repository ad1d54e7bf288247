import type { Policies, PolicySet, Rules } from '../../access/policies.ts'
import type { Denial, Scope } from '../../access/scope.ts'
import type { RouteReason } from '../../base/call-record.ts'
import { accepts } from '../../registry/acceptance.ts'
import type { BridgeChain } from '../../registry/bridges.ts'
import type { Catalog } from '../../registry/catalog.ts'
import type { Constraint } from '../../registry/constraint.ts'
import type { Directory } from '../../registry/directory.ts'
import { versionOf, type Rollout, type Tool, type ToolVersion } from '../../registry/model.ts'
import { listsTools } from '../../registry/specs/source.ts'
import {
  rejectionOf,
  resolve,
  type ClosedBridge,
  type Rejection,
  type VersionCriteria,
} from '../../resolver/resolve.ts'
import { routeToCandidate } from '../../resolver/rollout-routing.ts'
import { servingOf, type Serving, type Unservable } from '../../resolver/serving.ts'
import { isDown } from '../../sources/source.ts'
import type { Deployment } from '../deployment.ts'
import type { SuspendedCalls } from '../suspended-calls.ts'
import type { Offers, Presentation } from './offers.ts'

/** The Catalog, what is derived from it, and this process's means to run it. */
export interface RegistryState {
  readonly catalog: Catalog
  readonly directory: Directory
  readonly deployment: Deployment
  readonly policies: Policies
  readonly offers: Offers
  readonly suspended: SuspendedCalls
}

/** Where a granted tool leads one caller now: access, then the resolver, then the router. */
export class Route implements VersionCriteria {
  readonly tool: Tool
  readonly constraint: Constraint
  readonly pool: string
  /** The resolver's choice. */
  readonly resolved: ToolVersion | undefined
  /** The router's choice, which is the version that the caller gets. */
  readonly version: ToolVersion | undefined
  readonly reason: RouteReason
  /** A rollout whose candidate this caller's constraint and pool admit. */
  readonly rollout: Rollout | undefined
  readonly #state: RegistryState
  readonly #scope: Scope
  readonly #policies: PolicySet
  /** Nearly every question to a route is about one version, so the last answer is kept. */
  #served: ToolVersion | undefined
  #serving: Serving | Unservable | ClosedBridge = 'absent'

  constructor(state: RegistryState, scope: Scope, tool: Tool, constraint: Constraint, draw?: number) {
    this.#state = state
    this.#scope = scope
    this.#policies = state.policies.for(scope.caller.consumer)
    this.tool = tool
    this.constraint = constraint
    this.pool = scope.pool
    this.version = this.resolved = resolve(tool, this)
    this.reason = constraint.kind === 'canary' ? 'latest-stable' : constraint.kind

    const rollout = tool.rollout === undefined ? undefined : state.catalog.rollouts.get(tool.rollout)
    const candidate = rollout && this.#candidateOf(rollout)
    if (!candidate) return
    this.rollout = rollout
    const reason = routeToCandidate(rollout, {
      subject: scope.caller.subject || undefined,
      tags: scope.tags,
      onCanary: constraint.kind === 'canary',
      compatible: this.resolved !== undefined && accepts(tool, candidate, this.resolved),
      draw,
    })
    if (!reason) return
    this.version = candidate
    this.reason = reason
  }

  /** Why the caller may not have a version, if it may not. */
  rejects(version: ToolVersion): Rejection | undefined {
    return version === this.version ? undefined : rejectionOf(this.tool, version, this)
  }

  serving(version: ToolVersion): Serving | Unservable | ClosedBridge {
    if (version === this.#served) return this.#serving
    const serving = servingOf(this.#state.catalog, this.tool, version, (...each) => this.#isConfigured(...each))
    const closed = typeof serving !== 'string' && serving.how === 'bridged' ? this.#closed(serving.bridge) : undefined
    this.#served = version
    return (this.#serving = closed ?? serving)
  }

  /** A deny or a block beats every grant, and so it beats a bridge to a renamed tool, however often that is renamed again. */
  #closed({ hops }: BridgeChain): ClosedBridge | undefined {
    if (hops.some(({ to }) => this.#scope.denies(to.tool))) return 'bridged-to-denied'
    return hops.some(({ to }) => this.#state.catalog.tools.get(to.tool)?.blocked) ? 'bridged-to-blocked' : undefined
  }

  /** The version whose code would run. For one that nothing can run, that version itself. */
  runnerOf(version: ToolVersion): ToolVersion {
    const serving = this.serving(version)
    return typeof serving === 'string' ? version : serving.runner
  }

  /** An exact pin and `release: manual` both say that this caller gets no change which a person has not seen. */
  wantsSameWords({ binding }: ToolVersion): boolean {
    return (
      this.constraint.kind === 'pinned' || this.#state.catalog.sources.get(binding.source ?? '')?.release === 'manual'
    )
  }

  #isConfigured(tool: Tool, { binding, version }: ToolVersion): boolean {
    const { catalog, deployment } = this.#state
    if (binding.kind === 'function') return deployment.localFunction(tool.id, version) !== undefined
    const settings = catalog.sources.get(binding.source)
    if (settings?.namespace !== tool.namespace || settings.standIn) return false
    return listsTools(settings.kind) === (binding.kind === 'listed') && deployment.source(binding.source) !== undefined
  }

  isCovered(_: Tool, version: ToolVersion): boolean {
    return this.rulesFor(version).uncovered === undefined
  }

  isDown(version: ToolVersion): boolean {
    const { binding } = this.runnerOf(version)
    const source = binding.source === undefined ? undefined : this.#state.deployment.source(binding.source)
    return source !== undefined && isDown(source.health)
  }

  rulesFor(version: ToolVersion): Rules {
    const tool = version.tool === this.tool.id ? this.tool : this.#state.catalog.tools.get(version.tool)!
    return this.#policies.rulesFor(tool, version)
  }

  present(version: ToolVersion): Presentation {
    const serving = this.serving(version)
    const bridgedTo = typeof serving !== 'string' && serving.how === 'bridged' ? serving.runner : undefined
    return this.#state.offers.of(version, this.rulesFor(version), bridgedTo)
  }

  #candidateOf({ tools, pool }: Rollout): ToolVersion | undefined {
    const candidate = versionOf(this.tool, tools[this.tool.id]?.candidate ?? '')
    if (!candidate || pool !== this.pool || rejectionOf(this.tool, candidate, this, true)) return undefined
    return !this.resolved || candidate.semver.compare(this.resolved.semver) > 0 ? candidate : undefined
  }
}

/** The one visibility function: lists, searches, calls and `explain` all ask it. */
export function routeOf(
  state: RegistryState,
  scope: Scope,
  id: string,
  options?: { readonly asked?: Constraint; readonly draw?: number },
): Route | Denial | 'no-such-tool' {
  const grant = scope.grant(id, options?.asked)
  if (typeof grant === 'string') return grant
  const tool = state.catalog.tools.get(id)
  return tool ? new Route(state, scope, tool, grant, options?.draw) : 'no-such-tool'
}
