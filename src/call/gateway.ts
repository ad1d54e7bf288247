import type { Caller } from '../access/caller.ts'
import { pendingOf } from '../access/pending-config.ts'
import { Policies } from '../access/policies.ts'
import { Scope } from '../access/scope.ts'
import type { Catalog } from '../registry/catalog.ts'
import type { Revision } from '../registry/changes.ts'
import { Directory } from '../registry/directory.ts'
import type { Deployment } from './deployment.ts'
import { callTool } from './pipeline.ts'
import type { CallOutcome, CallRequest } from './request.ts'
import { SuspendedCalls } from './suspended-calls.ts'
import { traced } from './traced-call.ts'
import { CatalogIndex, type SearchOptions } from './view/catalog-index.ts'
import { Offers } from './view/offers.ts'
import { Reaches } from './view/reach.ts'
import { resolveReference, type Resolution } from './view/resolution.ts'
import { View } from './view/view.ts'
import type { RegistryState } from './view/visibility.ts'

/** All that a caller can do: look, resolve and call. Every way in goes through here. */
export class Gateway implements RegistryState {
  readonly catalog: Catalog
  readonly deployment: Deployment
  readonly directory: Directory
  readonly suspended: SuspendedCalls
  policies: Policies
  offers: Offers
  search: CatalogIndex
  readonly #reaches: Reaches

  constructor(catalog: Catalog, deployment: Deployment) {
    this.catalog = catalog
    this.deployment = deployment
    this.suspended = new SuspendedCalls(deployment)
    this.directory = new Directory(catalog)
    this.#reaches = new Reaches(catalog, this.directory)
    this.policies = new Policies(catalog.policies.values())
    this.offers = new Offers(catalog)
    this.search = new CatalogIndex(catalog, this.directory, {})
  }

  /** Throws `forbidden` for a caller that is unknown or revoked. */
  view(caller: Caller): View {
    return new View(this, this.search, this.#reaches, caller)
  }

  resolve(caller: Caller, reference: string): Resolution {
    return resolveReference(this, new Scope(this.catalog, caller), reference)
  }

  call(caller: Caller, request: CallRequest): Promise<CallOutcome> {
    return traced(caller, request, (sent) => callTool(this, caller, sent))
  }

  configureSearch(options: SearchOptions): void {
    void this.search.close()
    this.search = new CatalogIndex(this.catalog, this.directory, options)
  }

  /** A call must pass the Catalog's policies, and those of a config that waits for the store. */
  updatePolicies(): void {
    const pending = pendingOf(this.catalog)?.policies.values() ?? []
    this.policies = new Policies(new Set([...this.catalog.policies.values(), ...pending]))
  }

  /** Must follow each revision at once, before anything else reads the Catalog. */
  update(revision: Revision): void {
    const touches = (kind: string): boolean => revision.changes.some(({ type }) => type.startsWith(kind))
    this.directory.update(revision)
    if (touches('policy-')) this.updatePolicies()
    if (touches('source-')) this.offers = new Offers(this.catalog)
    this.search.update(revision)
  }
}
