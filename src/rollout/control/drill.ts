import type { Move } from '../../analysis/moves.ts'
import { messageOf } from '../../base/errors.ts'
import { isJsonObject } from '../../base/json.ts'
import { waitAtMost } from '../../base/wait.ts'
import { routeOf, type RegistryState } from '../../call/view/visibility.ts'
import { Draft } from '../../registry/draft.ts'
import { requireTool } from '../../registry/lookup.ts'
import { rollBack } from '../../registry/marks.ts'
import { referenceOf, type ToolVersion } from '../../registry/model.ts'
import { traitsOf } from '../../registry/traits.ts'
import { runnerOf } from '../../resolver/serving.ts'
import { isDown, type Source } from '../../sources/source.ts'
import type { RolloutContext } from '../context.ts'
import { isCounted } from '../statistics/tally.ts'
import { recordedOriginal, sendCopy } from '../traffic/copy.ts'
import { scopesOf } from './audience.ts'

export interface FallbackProbe {
  readonly tool: string
  readonly version: string
  readonly ok: boolean
  readonly detail: string
}

export interface Rehearsal {
  readonly moves: Move[]
  readonly probes: FallbackProbe[]
  readonly problems: { readonly tool: string; readonly message: string }[]
}

const PATIENCE_MS = 15_000
const RECORDED_TRIES = 3

/** Resolves every consumer as if these versions were rolled back, and probes what each would get. Moves no traffic. */
export async function rehearse(context: RolloutContext, versions: readonly ToolVersion[]): Promise<Rehearsal> {
  const { gateway: state } = context
  const draft = new Draft(state.catalog, { actor: 'drill', time: Date.now() })
  for (const version of versions) rollBack(draft, version)
  const after: RegistryState = { ...state, catalog: draft.catalog }
  const { moves, problems }: Omit<Rehearsal, 'probes'> = { moves: [], problems: [] }
  const fallbacks = new Map<ToolVersion, ToolVersion>()

  for (const scope of scopesOf(state.catalog)) {
    for (const drilled of versions) {
      const { tool, version, semver } = drilled
      const [before, route] = [routeOf(state, scope, tool), routeOf(after, scope, tool)]
      if (typeof before === 'string' || typeof route === 'string') continue
      // A version that is still to be released is rehearsed for those who would get it.
      const isNext = drilled.pools.length === 0 && route.constraint.admits(semver, true)
      if (before.resolved?.version !== version && !isNext) continue
      const { consumer = 'the host' } = scope.caller
      moves.push({ consumer, pool: scope.pool, tool, from: version, to: route.resolved?.version })
      if (route.resolved) fallbacks.set(route.resolved, drilled)
      else problems.push({ tool, message: `${consumer} would be left with no version of ${tool}.` })
    }
  }

  const listings = new Map<Source, Promise<Set<unknown> | string>>()
  const probes = await Promise.all(
    Array.from(fallbacks, async ([fallback, drilled]) => {
      const { tool, version } = fallback
      return { tool, version, ...(await withinPatience(probe(context, fallback, drilled, listings))) }
    }),
  )
  for (const { ok, detail, ...probed } of probes) {
    if (!ok) problems.push({ tool: probed.tool, message: `The fallback ${referenceOf(probed)} failed: ${detail}.` })
  }
  return { moves, probes, problems }
}

type Finding = Pick<FallbackProbe, 'ok' | 'detail'>

async function withinPatience(probing: Promise<Finding>): Promise<Finding> {
  let finding = { ok: false, detail: `it gave no answer in ${PATIENCE_MS / 1000} s` }
  await waitAtMost(
    PATIENCE_MS,
    probing.then(
      (found) => (finding = found),
      (error: unknown) => (finding = { ok: false, detail: messageOf(error) }),
    ),
  )
  return finding
}

async function probe(
  context: RolloutContext,
  fallback: ToolVersion,
  drilled: ToolVersion,
  listings: Map<Source, Promise<Set<unknown> | string>>,
): Promise<Finding> {
  const { catalog, deployment } = context.gateway
  const { source: name } = fallback.binding
  const runner = runnerOf(catalog, requireTool(catalog, fallback.tool), fallback)
  if (typeof runner !== 'string' && runner.version === drilled.version)
    return { ok: false, detail: `${name} changed in place, so it would still run the code of ${drilled.version}` }

  const source = deployment.source(name ?? '')
  let reached = name === undefined ? 'its function is registered' : `its source ${name} is not known to be down`
  if (source?.list) {
    if (!listings.has(source)) listings.set(source, namesListedBy(source))
    const listed = await listings.get(source)
    if (typeof listed === 'string') return { ok: false, detail: `its source ${name} does not answer (${listed})` }
    if (!listed?.has(fallback.definition.name)) return { ok: false, detail: `its source ${name} no longer lists it` }
    reached = `its source ${name} lists it`
  } else if (source && isDown(source.health)) return { ok: false, detail: `its source ${name} is down` }

  const code = await tryRecordedCalls(context, fallback)
  if (code === 'untried') return { ok: true, detail: `${reached}; no recorded read was there to try` }
  return code
    ? { ok: false, detail: `recorded calls ended with ${code}` }
    : { ok: true, detail: `${reached}, and it answered a recorded call` }
}

async function namesListedBy(source: Source): Promise<Set<unknown> | string> {
  try {
    const listing = await source.list?.()
    return new Set(listing?.tools.map((tool) => isJsonObject(tool) && tool.name))
  } catch (error) {
    return messageOf(error)
  }
}

/** One success is enough, since the data behind a recorded call may be gone. */
async function tryRecordedCalls({ gateway, store }: RolloutContext, version: ToolVersion): Promise<string | undefined> {
  if (traitsOf(gateway.catalog, version).effect !== 'read') return 'untried'
  const recorded = await store.recordings.calls(version.tool, 100)
  let outcome = 'untried'
  for (const call of recorded.filter(({ failed, redacted }) => !failed && !redacted).slice(0, RECORDED_TRIES)) {
    const { code } = (await sendCopy(gateway, recordedOriginal(call, version), version)).record
    if (code === undefined) return undefined
    if (isCounted(code)) outcome = code
  }
  return outcome
}
