import { breaksIn } from '../../check/check.ts'
import { type Comparison, qualifiedId } from '../../check/comparison.ts'
import { diffTools } from '../../check/diff.ts'
import { filesToScan } from '../../check/scan.ts'
import { sitesOfBreaks } from '../../check/staging.ts'
import { bridgesHere } from '../../config/bridge-file.ts'
import { CONFIG_FILE } from '../../config/file-names.ts'
import { destinationOf } from '../../registry/specs/bridge.ts'
import type { Outcome } from '../action.ts'
import { badUsage } from '../bad-usage.ts'
import { connectToServer, type ConnectionOptions } from '../connection.ts'
import { isPublishedVersion } from '../operands.ts'
import { compareWithRegistry, publishedUpgrades } from '../registry-tools.ts'
import { impactOutline } from '../reports/impact-report.ts'
import { render } from '../reports/outline.ts'

interface Options extends ConnectionOptions {
  readonly window?: string
  readonly scan?: readonly string[]
  readonly namespace?: string
  readonly failOn: keyof typeof FAILING
  readonly format: string
}

const FAILING = { breaks: ['breaks'], unknown: ['breaks', 'unknown'], never: [''] }

export async function impact(paths: string[], options: Options): Promise<Outcome> {
  const scan = options.scan && filesToScan(options.scan)
  const { groups, files, warnings } = await proposed(paths, options)
  const bridges = bridgesHere(options.config)
  const ends = new Set(bridges.map(({ to }) => destinationOf(to).tool))
  const compared = groups.map((group) => {
    const diff = diffTools(group.before, group.after)
    // Naming some manifests does not say that the others are gone.
    const keepsOthers = paths.length > 0 && group.namespace === undefined
    return {
      group,
      diff: {
        ...diff,
        tools: diff.tools.filter(({ id, before, after }) =>
          before ? after || !keepsOthers : ends.has(qualifiedId(group, id)),
        ),
      },
    }
  })
  const changes = compared.flatMap(({ group, diff }) =>
    diff.tools.map(({ id, after }) => ({
      id: qualifiedId(group, id),
      version: after?.version,
      definition: after?.definition,
      responseSchema: after?.responseSchema,
      traits: after?.version === undefined ? undefined : after.traits,
    })),
  )
  // A tool that is removed comes once for each of its versions.
  const distinct = [...new Map(changes.map((change) => [`${change.id}@${change.version}`, change])).values()]
  const predicted = await connectToServer(options)('POST /v1/impact', {
    changes: distinct,
    bridges,
    window: options.window,
  })

  const breaks = compared.flatMap(({ group, diff }) => breaksIn(group, diff))
  const found = scan && [...sitesOfBreaks(breaks, scan, files)]
  const tools = predicted.tools.map((tool) => {
    const sites = found
      ?.filter(
        ([{ group, change }]) => qualifiedId(group, change.id) === tool.id && change.after?.version === tool.version,
      )
      .flatMap(([, own]) => own)
    return { ...tool, sites: sites && [...new Set(sites)] }
  })
  const data = { ...predicted, tools, warnings }
  return {
    data,
    text: render(impactOutline(data), options.format),
    failed: FAILING[options.failOn].includes(data.verdict),
  }
}

async function proposed(paths: string[], options: Options): Promise<Pick<Comparison, 'groups' | 'files' | 'warnings'>> {
  const references = paths.filter(isPublishedVersion)
  if (references.length === 0) {
    const { config = CONFIG_FILE, data, namespace } = options
    return compareWithRegistry(undefined, { paths, config, data, namespace })
  }
  if (references.length < paths.length) throw badUsage('Name either files or published versions, not both.')
  const groups = await Promise.all(references.map((each) => publishedUpgrades(each, options)))
  return { groups: groups.flat(), files: [], warnings: [] }
}
