// An author can ship a break together with its bridge. A change is then judged by what old callers get through it.
import SemVer from 'semver/classes/semver.js'
import * as z from 'zod'
import { locateErrors, ToolcribError } from '../base/errors.ts'
import { PreparedBridge } from '../bridge/prepared-bridge.ts'
import { comparableOf } from '../registry/acceptance.ts'
import { parseConstraint } from '../registry/constraint.ts'
import { compilePattern } from '../registry/pattern.ts'
import { bridgeFields, destinationOf } from '../registry/specs/bridge.ts'
import { type ToolChange, worstVerdict } from '../schema/compare-tools.ts'
import type { Group } from './comparison.ts'
import { type Diff, summarize, type ToolDiff } from './diff.ts'
import type { ToolEntry } from './entry.ts'

/** A bridge that may leave open which tools and versions it is for, as one that is given to `diff` may. */
export const looseBridgeSpec = z.strictObject(bridgeFields).partial()

type LooseBridge = z.infer<typeof looseBridgeSpec>

/** One end of a bridge. In a tool list, the id has no namespace and there is no version. */
export type End = Pick<ToolEntry, 'id' | 'version' | 'definition' | 'responseSchema' | 'traits'>

export interface FoundBridge {
  readonly name: string
  readonly to: End
  readonly prepared: PreparedBridge
}

/**
 * The first bridge that leads from one version to one of some others, and fits. It throws for one that does not fit,
 * unless that may be meant for other tools or versions.
 */
export function findBridge(
  bridges: readonly LooseBridge[],
  from: End,
  others: readonly End[],
  isStrict = false,
): FoundBridge | undefined {
  const isExact = ({ tool }: LooseBridge) => tool !== undefined && !tool.includes('*')
  for (const bridge of bridges.toSorted((a, b) => Number(isExact(b)) - Number(isExact(a)))) {
    const { tool = '*', from: start = '*', to: end = '*' } = bridge
    const destination = destinationOf(end)
    const isEnd = (to: End) =>
      (destination.tool === undefined ? to.id === from.id : isNamed(destination.tool, to)) &&
      admits(destination.range, to) &&
      to.definition !== from.definition
    const to = isNamed(tool, from) && admits(start, from) ? others.findLast(isEnd) : undefined
    if (!to) continue
    const name = bridge.name ?? (bridge.tool === undefined ? from.id : `${tool}@${start}`)
    try {
      const prepare = () => new PreparedBridge(comparableOf(from), comparableOf(to), bridge)
      return { name, to, prepared: locateErrors(`The bridge ${name}`, prepare) }
    } catch (error) {
      // Without version numbers, a bridge that does not fit may be one for an earlier change.
      const isMeant = isExact(bridge)
        ? isStrict || (from.version !== undefined && to.version !== undefined)
        : isStrict && bridge.tool === undefined
      if (isMeant || !(error instanceof ToolcribError)) throw error
    }
  }
  return undefined
}

function isNamed(pattern: string, { id }: End): boolean {
  return (
    compilePattern(pattern)(id) || (!id.includes('.') && compilePattern(pattern.slice(pattern.indexOf('.') + 1))(id))
  )
}

function admits(range: string, { version }: End): boolean {
  return version === undefined || parseConstraint(range).admits(new SemVer(version))
}

/** The same diff, with each change that has a bridge judged through it. The bump stays, since a bridge goes by the numbers. */
export function throughBridges(
  diff: Diff,
  group: Pick<Group, 'after' | 'namespace'>,
  bridges: readonly LooseBridge[],
  isStrict = false,
): Diff {
  if (bridges.length === 0) return diff
  const own = bridges.filter(
    ({ tool }) => !group.namespace || !tool || tool.includes('*') || tool.startsWith(`${group.namespace}.`),
  )
  const tools = diff.tools.map((tool): ToolDiff => {
    const { before, after } = tool
    if (!before || tool.verdict === 'compatible') return tool
    const found = findBridge(own, before, after ? [after] : group.after.filter(({ id }) => id !== before.id), isStrict)
    return found ? bridged(tool, found) : tool
  })
  return summarize(tools, diff.unchanged)
}

function bridged(diff: ToolDiff, { name, to, prepared }: FoundBridge): ToolDiff {
  const { comparison, coverage, changesResults } = prepared
  // What the steps leave alone stays as it was judged, which may have been with more than the two definitions.
  const isBridged = ({ side }: ToolChange) => !diff.after || side === 'input' || (side === 'output' && changesResults)
  const changes = [...comparison.changes.filter(isBridged), ...diff.changes.filter((change) => !isBridged(change))]
  const output = diff.after && !changesResults ? diff.output : comparison.output
  const bridge = { name, to: to.id, lossy: coverage.lossy }
  return { ...diff, verdict: worstVerdict(changes), changes, input: comparison.input, output, bridge }
}
