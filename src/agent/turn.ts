import * as z from 'zod'
import { ToolcribError } from '../base/errors.ts'
import { parseInput } from '../base/problems.ts'
import { DESCRIBE_TOOL } from '../call/meta-tools/describe-tool.ts'
import { searchToolDefinition } from '../call/meta-tools/meta-tools.ts'
import { READ_RESULT_TOOL } from '../call/meta-tools/result-budget.ts'
import { RUN_CODE, RUN_CODE_TOOL, runCodeToolWith } from '../call/scripts/definition.ts'
import type { Offer } from '../call/view/offer.ts'
import { READ_RESULT } from '../results/kept-result.ts'
import { shorten } from '../search/shorten.ts'
import type { TaskBackend } from './backend.ts'
import { limitedToEffects } from './effect-limit.ts'
import type { ShownTool } from './formats/format.ts'
import type { CallsIn, FormatName, ReplyIn, ToolIn } from './formats/formats.ts'
import { mentionsIn } from './history.ts'
import { createLayout, layoutSpec, type Layout, type LayoutOptions, type Omission } from './layout.ts'
import { MAX_LOADED, type LoadedTools } from './loaded-tools.ts'
import { countField } from './options.ts'
import { runCalls, type RunOptions, type TurnContext } from './runner.ts'
import { arrange } from './selection.ts'
import { waitingIn, type WaitingCall } from './waiting-calls.ts'

export interface TurnOptions<Name extends FormatName = FormatName> extends LayoutOptions<Name> {
  /** Loads the tools that best fit this text, usually the user's latest message. A destructive one must be asked for. */
  readonly query?: string
  /** How many tools `query` loads. Default: 5. */
  readonly limit?: number
  /** Tool ids or patterns to load. Like the consumer's own preloads, they are the last to leave. */
  readonly preload?: readonly string[]
  /** This turn's stage, in place of the task's. */
  readonly stage?: string
  /** The conversation so far. The tools that it called or found are loaded again. */
  readonly history?: readonly unknown[]
}

/** The tools for one model request, and the way to run the calls that answer it. */
export interface Turn<Name extends FormatName = FormatName> {
  /** Goes to the model as it is. */
  readonly tools: ToolIn<Name>[]
  /** The versions behind `tools`, in the same order, without toolcrib's own, such as `search_tools`. */
  readonly loaded: readonly Offer[]
  readonly omitted: readonly Omission[]
  /** The task's calls that wait for a person's approval. `run` adds to it. */
  readonly waiting: readonly WaitingCall[]
  /** Runs the calls against the versions that this turn showed. Each gets one reply, in order, errors included. */
  run(calls: CallsIn<Name>, options?: RunOptions): Promise<ReplyIn<Name>[]>
}

// A misspelt stage or budget would quietly show more than the host meant to.
export const turnSpec = layoutSpec.extend({
  query: z.string().nullish(),
  limit: countField,
  preload: z.array(z.string()).optional(),
  stage: z.string().optional(),
  history: z.array(z.unknown()).optional(),
})

export async function openTurn(whole: TaskBackend, loaded: LoadedTools, options: TurnOptions): Promise<Turn> {
  const { limit, preload = [], history = [] } = parseInput(turnSpec, options, 'invalid_option')
  const layout = await createLayout(options)
  const backend = limitedToEffects(whole, layout.effects)
  const before = loaded.entries
  const mentions = mentionsIn(history)
  const known = new Set(before.map(({ name }) => name))
  const names = [...mentions.names].filter(([name]) => !known.has(name)).slice(-MAX_LOADED)
  const query = options.query && shorten(options.query)
  const [{ found, matched, preloaded, namespaces }, hits] = await Promise.all([
    backend.load({
      targets: [...before.map(({ handle }) => ({ handle })), ...names.map(([name]) => ({ name }))],
      patterns: preload,
    }),
    query ? backend.search({ query, limit, cautious: true }) : undefined,
  ])

  const queried = hits?.offers ?? []
  const pinned = [...preloaded, ...matched.flat()]
  const { ordered, ranked } = arrange({
    loaded: before.flatMap((entry, index) => (found[index] ? [{ entry, offer: found[index] }] : [])),
    pinned,
    remembered: names.flatMap(([name, position], index) => {
      const offer = found[before.length + index]
      const isSinceRequest = mentions.sinceRequest.has(name)
      // Below every tool that this task has wanted itself.
      return offer
        ? [{ offer, used: -1 / position, deferred: mentions.referenced.has(offer.name), isSinceRequest }]
        : []
    }),
    queried: (layout.offersCode ? [] : queried)
      .toReversed()
      .map((offer) => ({ offer, used: loaded.tick(), deferred: false }))
      .reverse(),
  })
  const namesake = layout.offersCode && ranked.find(({ name }) => name === RUN_CODE)
  if (namesake)
    throw new ToolcribError(
      'invalid',
      'reserved_name',
      `Rename ${namesake.id}: with "code", toolcrib has a tool named ${RUN_CODE}.`,
    )
  const search = layout.offersSearch ? layout.show(searchToolDefinition(namespaces)) : undefined
  // With a provider's own late loading the list must stay fixed, so there it is shown from the start.
  const needsReader = loaded.needsReadResult || mentions.names.has(READ_RESULT) || layout.native !== undefined
  const reader = needsReader ? [layout.show(READ_RESULT_TOOL)] : []
  const code = layout.offersCode ? [await showRunCode(backend, layout, queried, [search!, ...reader])] : []
  const overflow = layout.overflow(search, ranked, [...code, ...reader])
  const left = new Set(overflow.map(({ id }) => id))
  const kept = ordered.filter(({ offer }) => !left.has(offer.id))

  loaded.replace(
    before,
    kept.map(({ offer: { id, name, handle }, used, deferred }) => ({ id, name, handle, used, deferred, shown: true })),
  )
  for (const name of mentions.referenced) loaded.refer(name)

  const shown = kept.map(({ offer, deferred }) => ({ offer, tool: layout.show(offer.definition, deferred) }))
  const callable = new Map(
    shown.map(({ offer: { id, name, handle }, tool }) => [name, { id, handle, restore: tool.projection.restore }]),
  )
  const turnContext: TurnContext = { backend, layout, loaded, search, pinned, callable }
  const describe = kept.some(({ offer }) => offer.wholeSchema) ? [layout.show(DESCRIBE_TOOL)] : []
  const gone = [
    ...before.filter((_, index) => !found[index]).map(({ id }) => id),
    ...preload.filter((_, index) => !matched[index]?.length),
  ]
  return {
    tools: layout.tools(search, [
      ...code,
      ...(layout.native ? reader : []),
      ...shown.map(({ tool }) => tool),
      ...describe,
      ...(layout.native ? [] : reader),
      ...placeholders(turnContext),
    ]) as Turn['tools'],
    loaded: kept.map(({ offer }) => offer),
    omitted: [...[...new Set(gone)].map((id): Omission => ({ id, reason: 'unavailable' })), ...overflow],
    get waiting() {
      return waitingIn({ waiting: [...loaded.waiting] })
    },
    run: (calls, runOptions) => runCalls(turnContext, calls, runOptions) as Promise<ReplyIn<FormatName>[]>,
  }
}

/** Its description has the signatures of as many of the query's tools as there is room for. */
async function showRunCode(
  backend: TaskBackend,
  layout: Layout,
  queried: readonly Offer[],
  beside: readonly ShownTool[],
): Promise<ShownTool> {
  for (let count = queried.length; count > 0; count--) {
    const tool = layout.show(runCodeToolWith(await backend.signaturesOf(queried.slice(0, count))))
    if (layout.fits([...beside, tool])) return tool
  }
  return layout.show(RUN_CODE_TOOL)
}

const NO_INPUT = { type: 'object' }

function placeholders({ layout, loaded, callable }: TurnContext): ShownTool[] {
  if (!layout.native?.keepsReferences) return []
  const description = 'No longer loaded. Search again if you need it.'
  const projection = layout.schemas.project(NO_INPUT)
  return [...loaded.referenced]
    .filter((name) => !callable.has(name))
    .map((name) => ({ definition: { name, description, inputSchema: NO_INPUT }, projection, deferred: true }))
}

/** The task's latest turn as its state recalls it, with the handles that it showed, whatever has changed since. */
export async function recallTurn(whole: TaskBackend, loaded: LoadedTools, layout: Layout): Promise<TurnContext> {
  const backend = limitedToEffects(whole, layout.effects)
  const shown = loaded.entries.filter((entry) => entry.shown)
  const targets = shown.map(({ handle }) => ({ handle }))
  const { found, preloaded, namespaces } = await backend.load({ targets, patterns: [] })
  const callable = new Map(
    shown.map(({ id, name, handle }, index) => {
      const restore = found[index] ? layout.show(found[index].definition).projection.restore : undefined
      return [name, { id, handle, restore }]
    }),
  )
  const search = layout.offersSearch ? layout.show(searchToolDefinition(namespaces)) : undefined
  return { backend, layout, loaded, search, pinned: preloaded, callable }
}
