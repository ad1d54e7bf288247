import * as z from 'zod'
import { requireNamespace, requireRole, type Operator } from '../../access/principal.ts'
import { ToolcribError } from '../../base/errors.ts'
import { firstFew } from '../../base/first-few.ts'
import type { Catalog } from '../../registry/catalog.ts'
import { requireTool } from '../../registry/lookup.ts'
import { opensNewLine } from '../../registry/marks.ts'
import { isUnderWay, referenceOf, ROLLOUT_STATES, type Rollout, type ToolVersion } from '../../registry/model.ts'
import { namespaceOf } from '../../registry/names.ts'
import { compilePattern, splitReference } from '../../registry/pattern.ts'
import { candidatesOf, stepName } from '../../registry/rollouts.ts'
import { tagsField } from '../../registry/specs/fields.ts'
import { rolloutSpec } from '../../registry/specs/rollout.ts'
import { refuseSecondRollout, startRollout } from '../../rollout/control/plan.ts'
import { settingsOf, stepsOf } from '../../rollout/control/settings.ts'
import { obey, type Command } from '../../rollout/control/transitions.ts'
import { chooseVersionPairs } from '../../rollout/control/version-pairs.ts'
import { listEntryOf, reportOf, summaryOf } from '../../rollout/report.ts'
import { readCounts } from '../../rollout/statistics/counters.ts'
import { readPastTraffic } from '../../rollout/statistics/past-traffic.ts'
import type { Example } from '../../rollout/traffic/recorder.ts'
import type { Core } from '../core.ts'
import { operation } from '../operation.ts'
import { newestFirstInput, pageShape } from '../paging.ts'
import { filterField, poolField, reasonField, targetField } from '../shapes.ts'
import { commit, versionsToChange } from '../writing.ts'
import { planShape, rolloutShape, rolloutSummaryShape } from './shapes.ts'

const idField = z.string().describe("A rollout's id, or a tool id or pattern for its latest rollout.")
const commandInput = z.strictObject({
  id: idField,
  reason: reasonField,
  at: z.string().optional().describe('The step that you saw, such as 50%. At any other, nothing is done.'),
  state: z.enum(ROLLOUT_STATES).optional().describe('The state that you saw. In any other, nothing is done.'),
})

/** The newest first. A tool id or pattern, with or without `@VERSION`, keeps those that cover it. */
function rolloutsOf(catalog: Catalog, reference = '*'): Rollout[] {
  const { tool, version } = splitReference(reference)
  const fits = compilePattern(tool)
  return [...catalog.rollouts.values()]
    .filter(({ tools }) =>
      Object.entries(tools).some(([id, { candidate }]) => fits(id) && (version ?? candidate) === candidate),
    )
    .sort((a, b) => b.started.revision - a.started.revision)
}

function findRollout(catalog: Catalog, id: string): Rollout {
  const exact = catalog.rollouts.get(id)
  const fitting = exact ? [exact] : rolloutsOf(catalog, id)
  const underWay = fitting.filter(isUnderWay)
  if (underWay.length > 1) {
    const names = underWay.map((rollout) => `${rollout.id} (${rollout.target})`)
    throw new ToolcribError(
      'invalid',
      'ambiguous_rollout',
      `${id} fits several rollouts. Name one: ${firstFew(names, 10)}.`,
    )
  }
  const found = underWay[0] ?? fitting[0]
  if (found) return found
  const message = `There is no rollout of ${JSON.stringify(id)}. "toolcrib rollout list" shows those that there are.`
  throw new ToolcribError('not-found', 'unknown_rollout', message)
}

/** A rollout ends in a release, so it takes the role that the release would. */
function requireRightToRelease(
  catalog: Catalog,
  operator: Operator,
  versions: readonly ToolVersion[],
  pool: string,
): void {
  const major = versions.find((version) => opensNewLine(requireTool(catalog, version.tool), version, pool))
  if (major) requireRole(operator, 'admin', `Rolling out ${referenceOf(major)}, a new major,`)
}

function refuseIfMoved({ id, state, steps, step }: Rollout, seen: z.output<typeof commandInput>): void {
  const at = stepName(steps[step])
  if ([undefined, at, at.replace('%', '')].includes(seen.at) && (seen.state ?? state) === state) return
  const message = `Nothing was changed: the rollout ${id} has moved since you looked, and is now ${state} at ${at}.`
  throw new ToolcribError('refused', 'rollout_moved', message)
}

function steer(core: Core, operator: Operator, input: z.output<typeof commandInput>, command: Command) {
  const { id, reason } = input
  return commit(core, operator, { reason }, (draft) => {
    const rollout = findRollout(draft.catalog, id)
    for (const tool of Object.keys(rollout.tools)) requireNamespace(operator, namespaceOf(tool))
    if (command === 'resume' || command.startsWith('promote'))
      requireRightToRelease(draft.catalog, operator, candidatesOf(draft.catalog, rollout), rollout.pool)
    refuseIfMoved(rollout, input)
    return summaryOf(obey(draft, rollout, command))
  })
}

function commandOperation(command: 'pause' | 'resume' | 'abort' | 'cancel', summary: string) {
  return operation({
    name: `${command}Rollout`,
    summary,
    role: 'publisher',
    input: commandInput,
    output: rolloutSummaryShape,
    handler: (input, { core, operator }) => steer(core, operator, input, command),
  })
}

export const rolloutOperations = {
  'POST /v1/rollouts': operation({
    name: 'startRollout',
    summary: 'Start a rollout, or with dryRun only plan it. A new major needs an admin',
    role: 'publisher',
    input: rolloutSpec.extend({
      target: targetField,
      match: tagsField.optional().describe('Only callers with all of these tags take part.'),
      pool: poolField,
      reason: reasonField,
      dryRun: z.boolean().optional().describe('Only give the plan.'),
    }),
    output: planShape,
    async handler({ target, match: tags, pool, reason, dryRun = false, ...asked }, { core, operator }) {
      const { gateway, config } = core
      const defaults = config.config.rollouts
      const stated = { steps: asked.steps ?? defaults?.steps, advance: asked.advance ?? defaults?.advance }
      const steps = stepsOf(stated.steps)
      const settings = settingsOf(asked, defaults)
      const match = tags && Object.keys(tags).length > 0 ? tags : undefined
      await core.rollouts.flush()
      const recorded = await core.store.recordings.recordedTools()
      const traffic = await readPastTraffic(core.calls, target, Date.now())
      const { rollout, ...plan } = await commit(core, operator, { reason, dryRun }, (draft) => {
        const versions = versionsToChange(core, draft.catalog, operator, target)
        const tools = versions.map(({ tool }) => tool)
        refuseSecondRollout(draft.catalog, tools)
        const pairs = chooseVersionPairs(draft.catalog, config, versions, pool)
        requireRightToRelease(draft.catalog, operator, versions, pool)
        return startRollout(draft, gateway, { target, pairs, pool, match, steps, settings, recorded, traffic, stated })
      })
      if (!dryRun) await (await core.rollouts.controllerOf(rollout.id))?.countEarlierCalls()
      return { ...summaryOf(rollout), ...plan, dryRun }
    },
  }),

  'GET /v1/rollouts': operation({
    name: 'listRollouts',
    summary: 'Rollouts, newest first',
    role: 'viewer',
    input: z.strictObject({
      tool: filterField.describe('A tool id or pattern, with or without @VERSION.'),
      state: z.enum(ROLLOUT_STATES).optional(),
      ...newestFirstInput,
    }),
    output: pageShape(rolloutSummaryShape),
    async handler({ tool, state, limit, cursor }, { core }) {
      const found = rolloutsOf(core.catalog, tool).filter(
        (rollout) => (state ?? rollout.state) === rollout.state && rollout.started.revision < (cursor ?? Infinity),
      )
      const next = found.length > limit ? String(found[limit - 1]?.started.revision) : undefined
      const entries = found.slice(0, limit).map((each) => listEntryOf(each, () => readCounts(core.store, each.id)))
      return { items: await Promise.all(entries), next }
    },
  }),

  'GET /v1/rollouts/{id}': operation({
    name: 'getRollout',
    summary: "A rollout's steps, its gates' verdicts, baseline against candidate over time, and their differences",
    role: 'viewer',
    input: z.strictObject({ id: idField }),
    output: rolloutShape,
    async handler(input, { core, operator: { role, namespaces } }) {
      const rollout = findRollout(core.catalog, input.id)
      const { id } = rollout
      await core.rollouts.flush()
      const [counts, examples] = await Promise.all([readCounts(core.store, id), core.store.recordings.examples(id)])
      // Examples hold callers' data, which a viewer may not read.
      const readable = (examples as Example[]).filter(
        ({ tool }) => role === 'admin' || namespaces?.includes(namespaceOf(tool)),
      )
      return reportOf(rollout, counts, readable, (await core.rollouts.controllerOf(id))?.availability())
    },
  }),

  'POST /v1/rollouts/{id}/pause': commandOperation(
    'pause',
    'Keep a rollout at its step. Its gates can still roll it back',
  ),
  'POST /v1/rollouts/{id}/resume': commandOperation('resume', 'Let a paused rollout go on'),

  'POST /v1/rollouts/{id}/promote': operation({
    name: 'promoteRollout',
    summary: 'Go to the next step without waiting for the gates, which also ends a pause; from the last, release',
    role: 'publisher',
    input: commandInput.extend({ full: z.boolean().optional().describe('Leave out all further steps, and release.') }),
    output: rolloutSummaryShape,
    handler: ({ full, ...input }, { core, operator }) =>
      steer(core, operator, input, full ? 'promote-fully' : 'promote'),
  }),

  'POST /v1/rollouts/{id}/abort': commandOperation('abort', 'End a rollout, and mark its candidate as rolled back'),
  'POST /v1/rollouts/{id}/cancel': commandOperation(
    'cancel',
    'End a rollout and leave no mark, so that it can be started again',
  ),
}
