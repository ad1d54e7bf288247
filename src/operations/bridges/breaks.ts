import * as z from 'zod'
import { type Break, BREAK_STATES, breaksOf, byGravity, callersOf, diagnose } from '../../analysis/breaks.ts'
import { suggestionFor } from '../../analysis/bridge-suggestions.ts'
import { isCopy } from '../../base/call-record.ts'
import { DAY_MS } from '../../base/duration.ts'
import { groupBy } from '../../base/group-by.ts'
import { forEachPaced } from '../../base/pace.ts'
import type { CallCode } from '../../base/tool.ts'
import { waitAtMost } from '../../base/wait.ts'
import { referenceOf, runningOn, type Tool } from '../../registry/model.ts'
import { compilePattern } from '../../registry/pattern.ts'
import type { Usage } from '../../store/usage.ts'
import { pickFrom } from '../catalog/namespace-cache.ts'
import type { Core } from '../core.ts'
import { operation } from '../operation.ts'
import { usageOf } from '../releases/recent-use.ts'
import { suggestionShape } from './shapes.ts'

const LATEST_CALLS = 200
/** A status matters most when the store is away, and then goes without the counts. */
const STORE_WAIT_MS = 1000

export const breakShape = z.object({
  tool: z.string(),
  version: z.string().describe('The released version that its own code no longer runs.'),
  state: z
    .enum(BREAK_STATES)
    .describe('reworded: only descriptions changed, and writes wait for accept under an exact pin or release: manual.'),
  cause: z.string(),
  consumers: z.array(z.string()).describe('Those whose contracts lead to it, or whose calls to it were refused.'),
  calls: z.int().describe(`Its latest calls since the change: at most ${LATEST_CALLS}, of the last day.`),
  refused: z.int().describe('How many of those were refused because of the change.'),
  share: z.number().optional().describe('The share that is refused. Absent while no call tells.'),
  accept: z.string().optional().describe('The version to accept, if the meaning is the same.'),
  suggestion: suggestionShape.optional(),
})

type ShownBreak = z.output<typeof breakShape>

export const breakOperations = {
  'GET /v1/breaks': operation({
    name: 'listBreaks',
    summary: 'What changed in place under released versions: who is hit, the share refused, and the suggested bridge',
    role: 'viewer',
    input: z.strictObject({
      pattern: z.string().default('*').describe('A tool id, or a pattern such as orders.*.'),
      limit: z.coerce.number<number>().int().min(1).max(200).default(50),
    }),
    output: z.object({ items: z.array(breakShape).describe('The gravest first.'), total: z.int() }),
    handler: ({ pattern, limit }, { core }) => reportBreaks(core, { pattern, limit, withBridged: true }),
  }),
}

/** Every break, whether or not anyone is on its version. Each namespace is read again only when it or a contract changes. */
export async function allBreaks(core: Core, pattern = '*'): Promise<Break[]> {
  const { catalog, gateway } = core
  const fits = compilePattern(pattern)
  const suspects: string[] = []
  for (const [namespace] of gateway.directory.near([pattern]))
    suspects.push(...(await pickFrom(core, namespace, 'breaks', (tool) => (hasOtherCode(core, tool) ? [tool.id] : []))))
  let known = found.get(core)
  if (known?.revision !== catalog.revision) found.set(core, (known = { revision: catalog.revision, byTool: new Map() }))
  const { byTool } = known
  let callers: ReturnType<typeof callersOf> | undefined
  const wanted = suspects.filter(fits)
  await forEachPaced(wanted, (id) => {
    if (!byTool.has(id))
      byTool.set(
        id,
        breaksOf(catalog, catalog.tools.get(id)!, () => (callers ??= callersOf(catalog))),
      )
  })
  return wanted.flatMap((id) => byTool.get(id) ?? [])
}

const found = new WeakMap<Core, { readonly revision: number; readonly byTool: Map<string, Break[]> }>()

/** Whether some released version is not what its source runs, which for nearly every tool is not so. */
function hasOtherCode({ catalog }: Core, tool: Tool): boolean {
  return tool.versions.some((version) => {
    const { kind, source } = version.binding
    if (version.pools.length === 0 || source === undefined) return false
    return !catalog.sources.get(source) || (kind === 'listed' && runningOn(tool, source) !== version)
  })
}

interface BreakFilter {
  readonly pattern?: string
  readonly limit: number
  readonly withBridged: boolean
}

/** The breaks that somebody notices: a contract leads to the version, it is the newest, or a call to it was refused. */
export async function reportBreaks(
  core: Core,
  { pattern, limit, withBridged }: BreakFilter,
): Promise<{ items: ShownBreak[]; total: number }> {
  const all = (await allBreaks(core, pattern)).filter(({ state }) => withBridged || state !== 'bridged')
  if (all.length === 0) return { items: [], total: 0 }
  const ids = all.map(({ tool }) => tool.id)
  const usage = (await unlessSlow(usageOf(core, ids, { since: Date.now() - DAY_MS }))) ?? []
  const usageByVersion = groupBy(usage, ({ tool, version }) => `${tool}@${version}`)
  const usageFor = ({ version }: Break): Usage[] => usageByVersion.get(referenceOf(version)) ?? []
  const noticed = all
    .map((each) => {
      const refused = usageFor(each).filter(({ errors }) => refusalCodes(each).some((code) => errors[code]))
      const consumers = [...new Set([...each.consumers, ...refused.flatMap(({ consumer }) => consumer ?? [])])]
      return { ...each, consumers, isLatest: each.isLatest || refused.length > 0 }
    })
    .filter(({ consumers, isLatest }) => consumers.length > 0 || isLatest)
    .sort(byGravity)

  const shown = noticed.slice(0, limit)
  const counts = await unlessSlow(
    Promise.all(shown.map(async (each) => (usageFor(each).length > 0 ? countCalls(core, each) : undefined))),
  )
  const items: ShownBreak[] = []
  await forEachPaced(shown.entries(), ([index, each]) => items.push(showBreak(core, each, counts?.[index])))
  return { items, total: noticed.length }
}

async function unlessSlow<Value>(reading: Promise<Value>): Promise<Value | undefined> {
  let value: Value | undefined
  await waitAtMost(
    STORE_WAIT_MS,
    reading.then((read) => (value = read)),
  )
  return value
}

function isWhollyRefused({ state }: Break): boolean {
  return state === 'drifted' || state === 'absent'
}

function refusalCodes(broken: Break): CallCode[] {
  return isWhollyRefused(broken) ? ['stale_definition', 'unavailable'] : ['stale_definition', 'invalid_output']
}

async function countCalls({ store, calls }: Core, broken: Break): Promise<Pick<ShownBreak, 'calls' | 'refused'>> {
  const { tool, version, bridges } = broken
  const dayAgo = Date.now() - DAY_MS
  const types = ['running', 'running-unnumbered', 'absent', 'meaning-accepted', 'bridge-set', 'source-removed'] as const
  const names = [tool.id, ...bridges, ...(broken.runner ? [] : [version.binding.source ?? ''])]
  const changes = await Promise.all(
    names.map((name) => store.revisions({ name, types, since: dayAgo, limit: 1, mostChanges: 1 })),
  )
  const since = Math.max(dayAgo, ...changes.flatMap(({ revisions }) => revisions.map(({ time }) => time)))
  const { records } = await calls.query({ tool: tool.id, version: version.version, since, limit: LATEST_CALLS })
  const made = records.filter(({ via }) => !isCopy(via))
  return { calls: made.length, refused: made.filter(({ code }) => code && refusalCodes(broken).includes(code)).length }
}

function showBreak(
  { catalog, gateway }: Core,
  broken: Break,
  { calls, refused } = { calls: 0, refused: 0 },
): ShownBreak {
  const { tool, version, state, consumers } = broken
  return {
    tool: tool.id,
    version: version.version,
    state,
    ...diagnose(catalog, broken),
    consumers: [...consumers],
    calls,
    refused,
    share: isWhollyRefused(broken) ? 1 : calls > 0 ? refused / calls : undefined,
    suggestion: suggestionFor(catalog, gateway.directory, broken) as ShownBreak['suggestion'],
  }
}
