import * as z from 'zod'
import { requireRole, type Operator } from '../../access/principal.ts'
import { locksBrokenBy } from '../../analysis/locks.ts'
import { movesTo, stateAfter, type Move } from '../../analysis/moves.ts'
import { didYouMean } from '../../base/problems.ts'
import type { Catalog } from '../../registry/catalog.ts'
import type { Draft } from '../../registry/draft.ts'
import { requireReference, requireTool, selectVersions } from '../../registry/lookup.ts'
import {
  acceptUnknown,
  opensNewLine,
  release,
  rollBack,
  setDeprecation,
  setRetired,
  unrelease,
} from '../../registry/marks.ts'
import { DEFAULT_POOL, referenceOf, runningOn, type ToolVersion } from '../../registry/model.ts'
import { runnerOf } from '../../resolver/servable.ts'
import type { Core } from '../core.ts'
import { operation } from '../operation.ts'
import { poolsOf } from '../settings/config-warnings.ts'
import { forceField, movesShape, poolField, reasonField, targetField } from '../shapes.ts'
import { commit, forceNeeded, versionsToChange } from '../writing.ts'
import { recentUse } from './recent-use.ts'

const targetInput = z.strictObject({
  target: targetField,
  reason: reasonField,
  dryRun: z.boolean().optional().describe('Only say what would happen.'),
})

const outcomeShape = z.object({
  versions: z.array(z.string()),
  changed: z.boolean().describe('False where all was so already.'),
  dryRun: z.boolean(),
  moves: movesShape,
  objections: z.array(z.string()).describe('What `force` overrides.'),
  notes: z.array(z.string()),
})

interface Action {
  /** Adds its changes for one version, and may return something that the operator should know. */
  readonly apply: (draft: Draft, version: ToolVersion) => string | undefined | void
  readonly object?: (moves: readonly Move[]) => string[]
  /** A registered lock that would no longer hold is then an objection, and otherwise a note. */
  readonly yieldsToLocks?: boolean
}

function act(
  core: Core,
  operator: Operator,
  { target, reason, dryRun = false, force = false }: z.output<typeof targetInput> & { force?: boolean },
  { apply, object, yieldsToLocks }: Action,
): Promise<z.output<typeof outcomeShape>> {
  return commit(core, operator, { reason, dryRun }, (draft) => {
    const versions = versionsToChange(core, draft.catalog, operator, target)
    const tools = versions.map(({ tool }) => tool)
    const notes = [...new Set(versions.flatMap((version) => apply(draft, version) ?? []))]
    const moves = movesTo(core.gateway, draft.catalog, tools)
    const changed = draft.changes.length > 0
    const objections = (changed && object?.(moves)) || []
    const broken = locksBrokenBy(core.gateway, stateAfter(core.gateway, draft.catalog), tools)
    const told = yieldsToLocks ? objections : notes
    told.push(...broken)
    if (objections.length > 0 && !force && !dryRun) throw forceNeeded(objections, moves)
    return { versions: versions.map(referenceOf), changed, dryRun, moves, objections, notes }
  })
}

function stranded(moves: readonly Move[]): string[] {
  return moves
    .filter(({ to }) => to === undefined)
    .map(({ consumer, tool }) => `${consumer} would be left with no version of ${tool}.`)
}

/** Any name makes a pool, so a misspelt one shows only in this. A pool may rightly be filled before it is used. */
function unusedPoolNote({ consumers }: Catalog, pool: string): string | undefined {
  const used = new Set([DEFAULT_POOL, ...[...consumers.values()].flatMap(({ spec }) => poolsOf(spec))])
  return used.has(pool) ? undefined : `No consumer is in the pool ${pool}.${didYouMean(pool, used)}`
}

export const lifecycleOperations = {
  'POST /v1/release': operation({
    name: 'release',
    summary: 'Add a version to a pool, which also lifts a rollback. A new major needs an admin',
    role: 'publisher',
    input: targetInput.extend({ pool: poolField }),
    output: outcomeShape,
    handler({ pool, ...input }, { core, operator }) {
      const poolNote = unusedPoolNote(core.catalog, pool)
      return act(core, operator, input, {
        apply(draft, version) {
          const tool = requireTool(draft.catalog, version.tool)
          if (opensNewLine(tool, version, pool))
            requireRole(operator, 'admin', `Releasing ${referenceOf(version)}, a new major,`)
          release(draft, version, pool)
          const runner = runnerOf(tool, version)
          return typeof runner === 'string'
            ? `${referenceOf(version)} is ${runner}, so nobody gets it until its source runs it again.`
            : poolNote
        },
      })
    },
  }),

  'POST /v1/unrelease': operation({
    name: 'unrelease',
    summary: 'Take a version out of one pool, without marking it',
    role: 'publisher',
    input: targetInput.extend({ pool: poolField, force: forceField }),
    output: outcomeShape,
    handler: ({ pool, ...input }, { core, operator }) =>
      act(core, operator, input, {
        apply(draft, version) {
          unrelease(draft, version, pool)
          if (version.pools.length === 0 || version.pools.includes(pool)) return undefined
          return `${referenceOf(version)} is not in the pool ${pool}, but in ${version.pools.join(', ')}.`
        },
        object: stranded,
        yieldsToLocks: true,
      }),
  }),

  'POST /v1/rollback': operation({
    name: 'rollback',
    summary: 'Take a version out of every pool, until a person releases it again',
    role: 'publisher',
    input: targetInput.extend({ force: forceField }),
    output: outcomeShape,
    handler: (input, { core, operator }) =>
      act(core, operator, input, {
        apply(draft, version) {
          rollBack(draft, version)
          const { source = '' } = version.binding
          const tool = requireTool(draft.catalog, version.tool)
          const sharesSource = tool.versions.some(
            (other) => other.version !== version.version && other.binding.source === source,
          )
          if (!sharesSource || runningOn(tool, source)?.version !== version.version) return undefined
          return `This restores the definition only: ${source} changed in place, and still runs the code of ${referenceOf(version)}.`
        },
        object: stranded,
      }),
  }),

  'POST /v1/deprecate': operation({
    name: 'deprecate',
    summary: 'Tell consumers and models that a version is going away',
    role: 'publisher',
    input: targetInput.extend({
      replacement: z.string().optional().describe('A tool id, or id@constraint.'),
      sunset: z.iso.date('Write the date as 2027-06-30.').optional(),
      message: z.string().max(500).optional(),
    }),
    output: outcomeShape,
    handler({ replacement, sunset, message, ...input }, { core, operator }) {
      if (replacement !== undefined) requireReference(core.catalog, replacement)
      return act(core, operator, input, {
        apply: (draft, version) => setDeprecation(draft, version, { replacement, sunset, message }),
      })
    },
  }),

  'POST /v1/undeprecate': operation({
    name: 'undeprecate',
    summary: 'Lift a deprecation',
    role: 'publisher',
    input: targetInput,
    output: outcomeShape,
    handler: (input, { core, operator }) =>
      act(core, operator, input, { apply: (draft, version) => setDeprecation(draft, version, undefined) }),
  }),

  'POST /v1/retire': operation({
    name: 'retire',
    summary: 'End a version. Refused while a contract or recent traffic needs it',
    role: 'publisher',
    input: targetInput.extend({ force: forceField }),
    output: outcomeShape,
    async handler(input, { core, operator }) {
      const traffic = await recentUse(core, selectVersions(core.catalog, core.gateway.directory, input.target))
      return act(core, operator, input, {
        apply: (draft, version) => setRetired(draft, version, true),
        yieldsToLocks: true,
        object: (moves) => [
          ...moves.map(
            ({ consumer, tool, from, to }) =>
              `${consumer} gets ${tool}@${from} now, and would get ${to ?? 'no version'}.`,
          ),
          ...traffic,
        ],
      })
    },
  }),

  'POST /v1/unretire': operation({
    name: 'unretire',
    summary: 'Lift a retirement',
    role: 'publisher',
    input: targetInput,
    output: outcomeShape,
    handler: (input, { core, operator }) =>
      act(core, operator, input, { apply: (draft, version) => setRetired(draft, version, false) }),
  }),

  'POST /v1/accept': operation({
    name: 'acceptUnknown',
    summary: 'Declare that a change which could not be decided breaks no caller',
    role: 'admin',
    input: targetInput.extend({ reason: reasonField.unwrap() }),
    output: outcomeShape,
    handler: (input, { core, operator }) => act(core, operator, input, { apply: acceptUnknown }),
  }),
}
