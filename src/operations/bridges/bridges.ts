import * as z from 'zod'
import { breaksOf, callersOf } from '../../analysis/breaks.ts'
import {
  missingBridges,
  shareSuggestions,
  type SuggestedBridge,
  suggestFor,
  suggestionFor,
  type VersionPair,
} from '../../analysis/bridge-suggestions.ts'
import { usesOf } from '../../analysis/bridge-uses.ts'
import { ToolcribError } from '../../base/errors.ts'
import { objectOf } from '../../base/json.ts'
import { forEachPaced } from '../../base/pace.ts'
import { validateRecordings } from '../../check/impact/replay.ts'
import { comparableOf } from '../../registry/acceptance.ts'
import { type Hop, type Misfit, toolsOf } from '../../registry/bridges.ts'
import type { Catalog } from '../../registry/catalog.ts'
import { parseConstraint } from '../../registry/constraint.ts'
import { digestOf } from '../../registry/digest.ts'
import { Draft } from '../../registry/draft.ts'
import { requireTool, requireVersion } from '../../registry/lookup.ts'
import { type Bridge, referenceOf, type Tool, versionOf } from '../../registry/model.ts'
import { splitReference } from '../../registry/pattern.ts'
import { removeSetting } from '../../registry/settings.ts'
import { bridgeSpec } from '../../registry/specs/bridge.ts'
import { toolPatternField, versionField } from '../../registry/specs/fields.ts'
import { putBridges } from '../../sync/bridge-rules.ts'
import type { Core } from '../core.ts'
import { operation } from '../operation.ts'
import { pageInput, pageOf, pageShape } from '../paging.ts'
import { reasonField } from '../shapes.ts'
import { commit } from '../writing.ts'
import { breakOperations } from './breaks.ts'
import { type bridgeUseShape, storedBridgeShape, suggestionShape } from './shapes.ts'

const bridgesField = z.array(bridgeSpec).min(1).max(1000)
const seenField = z
  .string()
  .optional()
  .describe('The `digest` of the listed bridge that you mean. If that bridge has changed since, nothing is done.')

export const bridgeOperations = {
  ...breakOperations,

  'GET /v1/bridges': operation({
    name: 'listBridges',
    summary: 'List bridges, and say of each whether it is proved, partial, or has stopped fitting',
    role: 'viewer',
    input: z.strictObject(pageInput),
    output: pageShape(storedBridgeShape.extend({ digest: z.string().describe('Changes when the bridge does.') })),
    async handler(page, { core }) {
      const { items, next } = pageOf(core.catalog.bridges, page, (bridge) => bridge)
      const shown = await showBridges(core.catalog, items)
      return { items: shown.map((bridge) => ({ ...bridge, digest: digestOf(bridge.spec) })), next }
    },
  }),

  'POST /v1/bridges/suggest': operation({
    name: 'suggestBridges',
    summary: 'Write the bridges that some tools lack. Nothing is changed',
    role: 'viewer',
    input: z.strictObject({
      tool: toolPatternField.describe('A tool id, or a pattern.'),
      from: versionField.optional().describe('The version that callers saw. By default, each that lacks a bridge.'),
      to: z.string().optional().describe('The version that is to serve them, or another tool as ID or ID@VERSION.'),
    }),
    output: z.object({ suggestions: z.array(suggestionShape) }),
    async handler({ tool: pattern, from, to }, { core }) {
      const { catalog, gateway } = core
      const isPattern = pattern.includes('*')
      const ids = isPattern ? [...gateway.directory.matching(pattern)] : [pattern]
      const suggestions: SuggestedBridge[] = []
      await forEachPaced(ids, (id) => {
        const tool = requireTool(catalog, id)
        if (isPattern && [from, to].some((version) => version !== undefined && !versionOf(tool, version))) return
        const pairs =
          (from ?? to) ? [namedPair(catalog, tool, from, to)] : missingBridges(catalog, gateway.directory, tool)
        const own = pairs.flatMap((pair) => suggestFor(pair) ?? [])
        // With the same shapes nothing lacks a bridge, but other words may call for one.
        const reworded = own.length > 0 || isPattern ? [] : breaksOf(catalog, tool, () => callersOf(catalog))
        suggestions.push(...own, ...reworded.flatMap((each) => suggestionFor(catalog, gateway.directory, each) ?? []))
      })
      return { suggestions: shareSuggestions(catalog, suggestions) }
    },
  }),

  'POST /v1/bridges/replay': operation({
    name: 'replayBridges',
    summary: 'Prove bridges and put the recorded calls through them. Nothing is changed, and no tool is run',
    role: 'viewer',
    input: z.strictObject({ bridges: bridgesField }),
    output: z.object({ bridges: z.array(storedBridgeShape) }),
    async handler({ bridges }, { core }) {
      const draft = new Draft(core.catalog, { actor: '', time: Date.now() })
      // A bridge of the config file can be tried too.
      for (const { name } of core.catalog.bridges.values()) draft.add({ type: 'bridge-removed', name })
      await core.rollouts.flush()
      return { bridges: await showBridges(draft.catalog, putBridges(draft, 'api', bridges), core) }
    },
  }),

  'POST /v1/bridges': operation({
    name: 'setBridges',
    summary: 'Create or replace bridges that the API owns: all of them, or none',
    role: 'admin',
    input: z.strictObject({ bridges: bridgesField, reason: reasonField, seen: seenField }),
    output: z.object({ changed: z.boolean(), bridges: z.array(storedBridgeShape) }),
    async handler({ bridges, reason, seen }, { core, operator }) {
      const { changed, written } = await commit(core, operator, { reason }, (draft) => {
        refuseIfChanged(draft.catalog, seen)
        return { written: putBridges(draft, 'api', bridges), changed: draft.changes.length > 0 }
      })
      return { changed, bridges: await showBridges(core.catalog, written) }
    },
  }),

  'DELETE /v1/bridges/{name}': operation({
    name: 'removeBridge',
    summary: 'Remove a bridge that the API owns',
    role: 'admin',
    input: z.strictObject({
      name: z.string().describe('Its name, or the id of a tool that has one bridge.'),
      reason: reasonField,
      seen: seenField,
    }),
    output: z.object({ changed: z.boolean(), name: z.string() }),
    handler: ({ name: given, reason, seen }, { core, operator }) =>
      commit(core, operator, { reason }, (draft) => {
        refuseIfChanged(draft.catalog, seen)
        const name = nameMeant(draft.catalog, given)
        removeSetting(draft, 'bridge', name, 'api')
        return { changed: true, name }
      }),
  }),
}

function refuseIfChanged({ bridges }: Catalog, seen: string | undefined): void {
  if (seen === undefined || [...bridges.values()].some(({ spec }) => digestOf(spec) === seen)) return
  const message = 'Nothing was changed: the bridge has been edited or removed since you looked. Check it again.'
  throw new ToolcribError('refused', 'stale_plan', message)
}

function nameMeant({ bridges }: Catalog, given: string): string {
  const names = bridges.get(given)
    ? []
    : [...bridges.values()].filter(({ spec }) => spec.tool === given).map(({ name }) => name)
  if (names.length < 2) return names[0] ?? given
  throw new ToolcribError('invalid', 'invalid_input', `${given} has several bridges. Name one of: ${names.join(', ')}.`)
}

function namedPair(catalog: Catalog, tool: Tool, from: string | undefined, to: string | undefined): VersionPair {
  const isVersion = to === undefined || versionField.safeParse(to).success
  const { tool: id, version } = isVersion ? { tool: tool.id, version: to } : splitReference(to)
  const successor = requireTool(catalog, id)
  const target = version === undefined ? successor.versions[0]! : requireVersion(successor, version)
  const below = tool.versions[tool.versions.indexOf(target) + 1]
  const start = from === undefined ? below : requireVersion(tool, from)
  if (start && start !== target) return { from: start, to: target }
  throw new ToolcribError(
    'invalid',
    'invalid_input',
    `A bridge to ${referenceOf(target)} needs another version to start from.`,
  )
}

/** Given the `core`, it also replays the recorded calls. */
async function showBridges(catalog: Catalog, bridges: readonly Bridge[], core?: Core) {
  const shown = []
  for (const bridge of bridges) {
    const found: (Hop | Misfit)[] = []
    await forEachPaced(toolsOf(catalog, bridge), (tool) => found.push(...usesOf(catalog, bridge, tool)))
    const uses = []
    for (const use of found)
      uses.push({ ...showUse(use), replay: core && 'prepared' in use ? await replay(core, use) : undefined })
    shown.push({ ...bridge, uses })
  }
  return shown
}

function showUse(use: Hop | Misfit): z.output<typeof bridgeUseShape> {
  const pair = { from: referenceOf(use.from), to: referenceOf(use.to) }
  if ('problem' in use) {
    const { message, details } = use.problem
    return { ...pair, state: 'misfit', lossy: false, gaps: [{ message, witness: objectOf(details).witness }] }
  }
  const { extent, lossy, gaps } = use.prepared.coverage
  return { ...pair, state: extent, lossy, gaps: gaps.map(({ message, witness }) => ({ message, witness })) }
}

async function replay({ store, catalog, gateway }: Core, { bridge, from, to, prepared }: Hop) {
  const tool = requireTool(catalog, from.tool)
  const calls = (await store.recordings.calls(tool.id)).filter(({ version }) => {
    const seen = versionOf(tool, version)
    return seen && parseConstraint(bridge.spec.from).admits(seen.semver)
  })
  if (calls.length === 0) return undefined
  const consumers = [...new Set(calls.map(({ consumer }) => consumer))]
  const bound = consumers.flatMap((name) =>
    gateway.policies
      .for(name)
      .rulesFor(tool, from)
      .bind.map(({ key }) => key),
  )
  const [before, after] = [comparableOf(from).inputSchema, comparableOf(to).inputSchema]
  return validateRecordings(calls, { before, after, changes: prepared.comparison.changes, bound, bridge: prepared })
}
