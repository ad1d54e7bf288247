import { existsSync, statSync } from 'node:fs'
import { resolve } from 'node:path'
import { WEB_ADDRESS } from '../../base/addresses.ts'
import { ToolcribError } from '../../base/errors.ts'
import { type Diff, diffTools } from '../../check/diff.ts'
import type { ToolEntry } from '../../check/entry.ts'
import { isApiDocument, parseToolFile } from '../../check/tool-file.ts'
import { CONFIG_FILE, REPOSITORY_FILE } from '../../config/file-names.ts'
import { decodeText, readBytes, readTextFile, shownPath } from '../../config/text-file.ts'
import type { Outcome } from '../action.ts'
import type { PlaceOptions } from '../data-folder.ts'
import { isPublishedVersion } from '../operands.ts'
import { diffData, diffLines, diffMarkdown, diffSummary } from '../reports/diff-report.ts'
import { markdownComment } from '../reports/markdown.ts'

interface DiffOptions extends PlaceOptions {
  readonly format: 'text' | 'markdown' | 'json'
  readonly failOn: keyof typeof FAILS
  readonly bridge?: string
}

const FAILS = {
  breaking: ({ verdict }: Diff) => verdict === 'breaking',
  unknown: ({ verdict }: Diff) => verdict !== 'compatible',
  any: ({ tools }: Diff) => tools.length > 0,
}

export async function diff(oldSide: string, newSide: string, options: DiffOptions): Promise<Outcome> {
  const [before, after] = alike(...(await Promise.all([readSide(oldSide, options), readSide(newSide, options)])))
  const direct = diffTools(before, after)
  const result = direct.verdict === 'compatible' && !options.bridge ? direct : await withBridges(direct, after, options)
  const text =
    options.format === 'markdown'
      ? markdownComment([`**${diffSummary(result)}**`, '', ...diffMarkdown(result)])
      : [...diffLines(result), diffSummary(result)].join('\n')
  return { data: diffData(result), text, failed: FAILS[options.failOn](result) }
}

/** The bridges are those of the named file, or else of toolcrib.yaml and registry.yaml. */
async function withBridges(direct: Diff, after: ToolEntry[], { bridge: file, config }: DiffOptions): Promise<Diff> {
  if (!file && ![config ?? CONFIG_FILE, REPOSITORY_FILE].some(existsSync)) return direct
  const { looseBridgeSpec, throughBridges } = await import('../../check/bridges.ts')
  const { bridgesHere, parseBridgeFile } = await import('../../config/bridge-file.ts')
  const bridges = file ? parseBridgeFile(readTextFile(file), file, looseBridgeSpec) : bridgesHere(config)
  return throughBridges(direct, { after }, bridges, file !== undefined)
}

async function readSide(side: string, place: PlaceOptions): Promise<ToolEntry[]> {
  if (side === '-') return toolsInBytes(Buffer.concat(await process.stdin.toArray()), 'standard input')
  if (WEB_ADDRESS.test(side)) return (await import('../api-tools.ts')).operationsAt(side)
  if (isPublishedVersion(side)) {
    return [await (await import('../registry-tools.ts')).publishedVersion(side, place)]
  }
  if (!statSync(side, { throwIfNoEntry: false })?.isDirectory())
    return toolsInBytes(readBytes(side), shownPath(side), side)

  const { findTools } = await import('../../check/find-tools.ts')
  const { workingTree } = await import('../../check/tree.ts')
  const { manifests, snapshots } = await findTools(workingTree(), { paths: [side] })
  const entries = [...manifests, ...snapshots.flatMap(({ tools }) => tools)]
  if (entries.length === 0) throw new ToolcribError('invalid', 'no_tools', `${side} holds no manifest or tool list.`)
  return entries
}

async function toolsInBytes(bytes: Buffer, name: string, file?: string): Promise<ToolEntry[]> {
  if (!isApiDocument(bytes)) return parseToolFile(decodeText(bytes, name), name)
  const { operationsIn } = await import('../../check/api-document.ts')
  const { filesOnDisk } = await import('../../sources/openapi/files-on-disk.ts')
  // The references in a document from standard input start at the working folder.
  return operationsIn(bytes, name, filesOnDisk(resolve(file ?? '-')))
}

/** A tool list knows no namespace, so beside one, manifests go by their bare names too. */
function alike(...sides: [ToolEntry[], ToolEntry[]]): [ToolEntry[], ToolEntry[]] {
  const [before, after] = sides
  const hasIds = (side: ToolEntry[]): boolean => side.some(({ binding }) => binding)
  if (hasIds(before) === hasIds(after) || sides.some((side) => side.length === 0)) return sides
  const byName = (entry: ToolEntry): ToolEntry => ({ ...entry, id: entry.definition.name })
  return [before.map(byName), after.map(byName)]
}
