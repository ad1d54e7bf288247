import { existsSync } from 'node:fs'
import { basename, dirname, resolve, sep } from 'node:path'
import { ToolcribError } from '../base/errors.ts'
import { bridgesHere } from '../config/bridge-file.ts'
import { CONFIG_FILE } from '../config/file-names.ts'
import { readTextFile, shownPath } from '../config/text-file.ts'
import type { RegisteredLock } from '../registry/model.ts'
import type { BridgeSpec } from '../registry/specs/bridge.ts'
import { labelOf, type ToolEntry } from './entry.ts'
import {
  findTools,
  type FoundTools,
  type SelectedTools,
  type Selection,
  type Snapshot,
  toolsAmong,
} from './find-tools.ts'
import { BaseTree, headCommit } from './git.ts'
import { type ReleaseVersions, releaseVersions } from './release-version.ts'
import { workingTree } from './tree.ts'

/** Tools that are compared with each other: all manifests, or one server's list. */
export interface Group {
  readonly before: readonly ToolEntry[]
  readonly after: readonly ToolEntry[]
  /** For manifests: the sources whose wire names have no namespace. */
  readonly unprefixed?: readonly string[]
  /** For a list: the namespace that its tools have in a registry. */
  readonly namespace?: string
  /** For a list: the version of the server, then and now. */
  readonly release?: ReleaseVersions
}

/** The two sides of a check. */
export interface Comparison {
  /** Such as `origin/main (3f2c1ab)`. */
  readonly base: string
  readonly groups: readonly Group[]
  /** The absolute paths of the files that define the tools, which are no call sites. */
  readonly files: readonly string[]
  readonly warnings: readonly string[]
  /** Those that consumers have registered, where the base is a registry. */
  readonly locks?: readonly Pick<RegisteredLock, 'consumer' | 'label' | 'tools'>[]
  /** Those that come with the change, and those that the registry has. */
  readonly bridges?: readonly BridgeSpec[]
}

export interface ComparisonOptions extends Selection {
  readonly namespace?: string
  readonly versionFrom?: string
  /** What the server lists now, which counts in place of its file. */
  readonly live?: Snapshot
}

/** Sets the working folder against the commit at which it left a git ref. */
export async function compareWithGit(ref: string, options: ComparisonOptions): Promise<Comparison> {
  const tree = new BaseTree(ref)
  const warnings: string[] = []
  const onBadFile = (message: string) =>
    void warnings.push(`Not compared, since it was unreadable in the base: ${message}`)
  const base = await findTools(tree, options, { onBadFile })
  const head = await currentTools(options, base)
  tree.refuseUntrackable([...head.files.keys()].filter((file) => !tree.has(file)))

  const moved = await movedHere(tree, base, head)
  const before = [...base.manifests, ...moved.manifests]
  const pairs = pairSnapshots([...base.snapshots, ...moved.snapshots], head.snapshots)
  if (options.versionFrom && head.snapshots.length !== 1) {
    const message = `--version-from is the version of one server, and there are ${head.snapshots.length} snapshots. Name it with --snapshot.`
    throw new ToolcribError('invalid', 'bad_usage', message)
  }
  const groups = pairs.map(({ earlier, now, file }): Group => {
    const release =
      options.versionFrom && now ? releaseVersions(options.versionFrom, tree, earlier?.file, file) : undefined
    if (release && !(earlier && release.before)) {
      const missing = earlier ? `version in ${release.file}` : shownPath(file)
      warnings.push(`The base has no ${missing}, so the bump was not checked.`)
    }
    return {
      before: earlier?.tools ?? [],
      after: now?.tools ?? [],
      namespace: options.namespace ?? (now ?? earlier)?.namespace ?? namespaceFor(file),
      release: earlier && release,
    }
  })

  for (const [file, { bytes }] of head.undeclared) {
    if (!(base.undeclared.get(file) ?? base.files.get(file))?.bytes.equals(bytes))
      warnings.push(`Not compared, since no pattern under "manifests" names it: ${shownPath(file)}.`)
  }
  for (const source of options.paths.length === 0 ? head.settings.unreadSources : [])
    warnings.push(`Not compared, since its OpenAPI document is no file here: sources.${source}.`)
  for (const { file, tools } of head.snapshots)
    for (const reason of tools[0]?.operation?.leftOut ?? []) warnings.push(`${shownPath(file)}: ${reason}`)
  if (before.length === 0 && !pairs.some(({ earlier }) => earlier))
    warnings.push(`${ref} has none of these tools, so all are new.`)
  else if (tree.commit === headCommit())
    warnings.push(`The base already has this commit, so only uncommitted changes were checked.`)
  return {
    base: `${ref} (${tree.commit.slice(0, 7)})`,
    groups: [{ before, after: head.manifests, unprefixed: base.settings.unprefixed }, ...groups],
    files: [...head.files.keys()],
    bridges: bridgesHere(options.config),
    warnings,
  }
}

/** The tools in the working folder. Finding none, here or in the base, is an error. */
export async function currentTools(
  { live, ...selection }: ComparisonOptions,
  base?: FoundTools,
): Promise<SelectedTools> {
  // Only the default config may be absent.
  if (selection.config && selection.config !== CONFIG_FILE) readTextFile(selection.config)
  const found = await findTools(workingTree(), selection, { earlier: base })
  const snapshots = live ? [...found.snapshots.filter(({ file }) => file !== live.file), live] : found.snapshots
  const lost = found.unmatched.filter(
    (path) => (base?.unmatched.includes(path) ?? true) && resolve(path) !== live?.file,
  )
  const where = base ? 'here or in the base' : 'here'
  if (lost.length > 0) {
    const message = `No manifest or tool list matches ${lost.map((path) => JSON.stringify(path)).join(' or ')}, ${where}. Files that git ignores do not count.`
    throw new ToolcribError('invalid', 'empty_match', message)
  }
  if (found.files.size + snapshots.length + (base?.files.size ?? 0) === 0) {
    const message = `There is no manifest or tool list under ${process.cwd()}, ${where}. Name the files, or make one with "toolcrib snapshot".`
    throw new ToolcribError('invalid', 'empty_match', message)
  }
  return { ...found, snapshots }
}

/** A tool's id in a registry. A tool list has only names. */
export function qualifiedId({ namespace }: Group, id: string): string {
  return namespace === undefined ? id : `${namespace}.${id}`
}

/** `orders.tools.json` and `orders/tools.json` are both the list of `orders`. */
export function namespaceFor(snapshot: string): string {
  const [stem = ''] = basename(snapshot).split('.')
  return ['', 'tools', 'snapshot', 'openapi', 'swagger'].includes(stem) ? basename(dirname(snapshot)) : stem
}

/** Tools that were outside the selection in the base. They would look new, and so escape every rule. */
async function movedHere(
  tree: BaseTree,
  base: FoundTools,
  head: FoundTools,
): Promise<Pick<FoundTools, 'manifests' | 'snapshots'>> {
  const gone = await toolsAmong(
    tree,
    tree.deleted().filter((file) => !base.files.has(file)),
  )
  const arrivals = head.snapshots.filter(({ file }) => !base.files.has(file))
  const ids = new Set(head.manifests.map(({ id }) => id))
  const moved = [...gone.files].filter(([, { entries }]) => entries.some(({ id }) => ids.has(id))).map(([file]) => file)
  // When a whole folder moved, a manifest that did not arrive was removed on the way.
  const folders = new Set(moved.map((file) => dirname(file)).filter((folder) => !existsSync(folder)))
  const left = new Set(
    [...gone.files].filter(([file]) => folders.has(dirname(file))).flatMap(([, { entries }]) => entries),
  )
  return {
    manifests: likeliest(
      gone.manifests.filter((entry) => ids.has(entry.id) || left.has(entry)),
      base,
      head,
    ),
    snapshots: gone.snapshots.filter((old) => arrivals.some((current) => overlap(old, current) > 0)),
  }
}

/** One entry for each version. A copy, such as a test's, may have moved too: the file that ends most alike is meant. */
function likeliest(moved: readonly ToolEntry[], base: FoundTools, head: FoundTools): ToolEntry[] {
  const places = new Map(head.manifests.map(({ id, file = '' }) => [id, resolve(file).split(sep).reverse()]))
  const likeness = ({ id, file = '' }: ToolEntry): number =>
    resolve(file)
      .split(sep)
      .reverse()
      .findIndex((part, index) => part !== places.get(id)?.[index])
  const byLabel = new Map(moved.toSorted((a, b) => likeness(a) - likeness(b)).map((entry) => [labelOf(entry), entry]))
  for (const entry of base.manifests) byLabel.delete(labelOf(entry))
  return [...byLabel.values()]
}

interface SnapshotPair {
  readonly file: string
  readonly earlier?: Snapshot
  readonly now?: Snapshot
}

/** By path, and those that were renamed by the tools that they share. */
function pairSnapshots(olds: readonly Snapshot[], news: readonly Snapshot[]): SnapshotPair[] {
  const unpaired = new Set(olds.filter((old) => !news.some(({ file }) => file === old.file)))
  const pairs = news.map((now) => {
    const [nearest] = [...unpaired]
      .filter((old) => overlap(old, now) > 0)
      .sort((a, b) => overlap(b, now) - overlap(a, now))
    const earlier = olds.find(({ file }) => file === now.file) ?? nearest
    if (earlier) unpaired.delete(earlier)
    return { file: now.file, earlier, now }
  })
  return [...pairs, ...[...unpaired].map((earlier) => ({ file: earlier.file, earlier }))]
}

function overlap(a: Snapshot, b: Snapshot): number {
  const names = new Set(a.tools.map(({ id }) => id))
  return b.tools.filter(({ id }) => names.has(id)).length
}
