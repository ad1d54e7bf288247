import { requireRole } from '../../access/principal.ts'
import type { Move } from '../../analysis/moves.ts'
import { didYouMean } from '../../base/problems.ts'
import type { Catalog } from '../../registry/catalog.ts'
import { requireTool, selectVersions } from '../../registry/lookup.ts'
import {
  acceptChange,
  opensNewLine,
  release,
  rollBack,
  setDeprecation,
  setRetired,
  unrelease,
} from '../../registry/marks.ts'
import { DEFAULT_POOL, referenceOf, runningOn } from '../../registry/model.ts'
import { runnerOf } from '../../resolver/serving.ts'
import { operation } from '../operation.ts'
import { poolsOf } from '../settings/config-warnings.ts'
import { forceField, poolField, reasonField } from '../shapes.ts'
import { amendedDeprecation, deprecationInput, earlyRetirementNote } from './deprecation.ts'
import { act, outcomeShape, targetInput } from './outcome.ts'
import { recentUse } from './recent-use.ts'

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
          const runner = runnerOf(draft.catalog, tool, version)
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
    input: targetInput.extend(deprecationInput),
    output: outcomeShape,
    handler: (input, { core, operator }) =>
      act(core, operator, input, {
        apply: (draft, version) =>
          setDeprecation(draft, version, amendedDeprecation(draft.catalog, version, input, draft.stamp.time)),
        tells: true,
      }),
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
        apply(draft, version) {
          setRetired(draft, version, true)
          return earlyRetirementNote(version, draft.stamp.time)
        },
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
    summary:
      'Declare that a change breaks no caller: one that could not be decided, or that its source marked by other words or a new major',
    role: 'admin',
    input: targetInput.extend({ reason: reasonField.unwrap() }),
    output: outcomeShape,
    handler: (input, { core, operator }) => act(core, operator, input, { apply: acceptChange }),
  }),
}
