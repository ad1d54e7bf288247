import compareNumbers from 'semver/functions/compare.js'
import { locateErrors, ToolcribError } from '../base/errors.ts'
import { recordArrivals } from './arrivals.ts'
import type { Catalog } from './catalog.ts'
import type { Draft } from './draft.ts'
import { releaseUnlessMarked, setDeprecation } from './marks.ts'
import { versionOf, type SourceSettings } from './model.ts'
import { namespaceOf } from './names.ts'
import { publish, type Publication, type PublishOptions } from './publish.ts'
import type { Manifest } from './specs/manifest.ts'
import { listsTools } from './specs/source.ts'
import { manifestSubmission } from './submission.ts'

/**
 * Publishes the lowest versions first, so that the order of files decides nothing. A tool's first version is released
 * at once; later ones wait for a release or a rollout.
 */
export function publishManifests(
  draft: Draft,
  manifests: readonly Manifest[],
  options: PublishOptions & {
    readonly locate?: (manifest: Manifest) => string
    /** Whether even the first version of a tool waits for a release. */
    readonly holdsBack?: (id: string) => boolean
  },
): Publication[] {
  const publications = manifests
    .toSorted((a, b) => compareNumbers(a.version, b.version))
    .map((manifest) =>
      locateErrors(options.locate?.(manifest), () => {
        checkSource(draft.catalog, manifest)
        const isFirst = !draft.catalog.tools.get(manifest.id)
        const publication = publish(draft, manifestSubmission(manifest), options)
        if (isFirst && !options.holdsBack?.(manifest.id)) releaseUnlessMarked(draft, publication)
        markDeprecated(draft, manifest)
        return publication
      }),
    )
  recordArrivals(draft, draft.catalog.tools.keys())
  return publications
}

// A manifest that is silent lifts no mark, since a person may have set it.
function markDeprecated(draft: Draft, { id: tool, version, deprecated }: Manifest): void {
  if (!deprecated) return
  const found = versionOf(draft.catalog.tools.get(tool), version)!
  setDeprecation(draft, found, deprecated === true ? (found.deprecation ?? {}) : deprecated)
}

// A publisher must reach no host or secret outside the tool's own namespace.
function checkSource(catalog: Catalog, { id, http }: Manifest): void {
  const namespace = namespaceOf(id)
  const isUsable = (source?: SourceSettings) =>
    source && !listsTools(source.kind) && source.namespace === namespace && !source.standIn
  if (isUsable(catalog.sources.get(http.source))) return
  const usable = [...catalog.sources.values()].filter(isUsable).map(({ name }) => name)
  const fix = usable.length > 0 ? `Use ${usable.join(' or ')}.` : `Add one under "sources" in the config.`
  const message = `${id} is bound to "${http.source}", which is not an http source of the namespace ${namespace}. ${fix}`
  throw new ToolcribError('refused', 'foreign_source', message)
}
