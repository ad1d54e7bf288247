import * as z from 'zod'
import { ToolcribError } from '../base/errors.ts'
import { DEFAULT_POOL, ROLLOUT_STATES } from '../registry/model.ts'
import { nameField, tagsField } from '../registry/specs/fields.ts'
import { rolloutSpec } from '../registry/specs/rollout.ts'
import { operation } from './operation.ts'
import { pageInput, pageShape } from './paging.ts'
import { drillShape, planShape, replayShape, rolloutShape, rolloutSummaryShape } from './rollout-shapes.ts'
import { reasonField } from './shapes.ts'

const targetField = z.string().describe('ID@VERSION, or NAMESPACE.*@VERSION for all of them together.')
const idField = z.string().describe("A rollout's id, or a tool id or pattern for its latest rollout.")
const controlInput = z.strictObject({ id: idField, reason: reasonField })

function unbuilt(): never {
  throw new ToolcribError('unavailable', 'unbuilt', 'Rollouts are not built yet.')
}

export const rolloutOperations = {
  'POST /v1/rollouts': operation({
    name: 'startRollout',
    summary: 'Start a rollout, or with dryRun only plan it. A new major needs an admin',
    role: 'publisher',
    input: rolloutSpec.extend({
      target: targetField,
      match: tagsField.optional().describe('Only callers with all of these tags take part.'),
      pool: nameField.default(DEFAULT_POOL),
      reason: reasonField,
      dryRun: z.boolean().optional(),
    }),
    output: planShape,
    handler: unbuilt,
  }),
  'GET /v1/rollouts': operation({
    name: 'listRollouts',
    summary: 'Rollouts, newest first',
    role: 'viewer',
    input: z.strictObject({ tool: z.string().optional(), state: z.enum(ROLLOUT_STATES).optional(), ...pageInput }),
    output: pageShape(rolloutSummaryShape),
    handler: () => ({ items: [] }),
  }),
  'GET /v1/rollouts/{id}': operation({
    name: 'getRollout',
    summary: 'A rollout',
    role: 'viewer',
    input: z.strictObject({ id: idField }),
    output: rolloutShape,
    handler: unbuilt,
  }),
  'POST /v1/rollouts/{id}/pause': operation({
    name: 'pauseRollout',
    summary: 'Pause',
    role: 'publisher',
    input: controlInput,
    output: rolloutSummaryShape,
    handler: unbuilt,
  }),
  'POST /v1/rollouts/{id}/resume': operation({
    name: 'resumeRollout',
    summary: 'Resume',
    role: 'publisher',
    input: controlInput,
    output: rolloutSummaryShape,
    handler: unbuilt,
  }),
  'POST /v1/rollouts/{id}/promote': operation({
    name: 'promoteRollout',
    summary: 'Promote',
    role: 'publisher',
    input: controlInput.extend({ full: z.boolean().optional() }),
    output: rolloutSummaryShape,
    handler: unbuilt,
  }),
  'POST /v1/rollouts/{id}/abort': operation({
    name: 'abortRollout',
    summary: 'Abort',
    role: 'publisher',
    input: controlInput,
    output: rolloutSummaryShape,
    handler: unbuilt,
  }),
  'POST /v1/rollouts/{id}/cancel': operation({
    name: 'cancelRollout',
    summary: 'Cancel',
    role: 'publisher',
    input: controlInput,
    output: rolloutSummaryShape,
    handler: unbuilt,
  }),
  'POST /v1/replay': operation({
    name: 'replay',
    summary: 'Replay',
    role: 'publisher',
    input: rolloutSpec.pick({ gates: true, compare: true }).extend({
      target: targetField,
      pool: nameField.default(DEFAULT_POOL),
      limit: z.int().min(1).max(1000).optional(),
    }),
    output: replayShape,
    handler: unbuilt,
  }),
  'POST /v1/drill': operation({
    name: 'drill',
    summary: 'Drill',
    role: 'publisher',
    input: z.strictObject({ target: targetField, reason: reasonField }),
    output: drillShape,
    handler: unbuilt,
  }),
}
