import * as z from 'zod'
import type { Operator } from '../../access/principal.ts'
import { locksBrokenBy } from '../../analysis/locks.ts'
import { verdictOn, type MoveVerdict } from '../../analysis/move-verdicts.ts'
import { movesTo, stateAfter, usersOf, type Move } from '../../analysis/moves.ts'
import { ToolcribError } from '../../base/errors.ts'
import { groupBy } from '../../base/group-by.ts'
import { forEachPaced } from '../../base/pace.ts'
import type { Catalog } from '../../registry/catalog.ts'
import { digestOf } from '../../registry/digest.ts'
import type { Draft } from '../../registry/draft.ts'
import { referenceOf, type ToolVersion } from '../../registry/model.ts'
import type { Core } from '../core.ts'
import { movesShape, reasonField, targetField, verdictShape } from '../shapes.ts'
import { commit, forceNeeded, versionsToChange } from '../writing.ts'
import { withoutCallCount } from './recent-use.ts'

export const targetInput = z.strictObject({
  target: targetField,
  reason: reasonField,
  dryRun: z.boolean().optional().describe('Only say what would happen.'),
  plan: z
    .string()
    .optional()
    .describe('The `plan` of a dry run. If that is no longer what would happen, nothing does.'),
})

export const outcomeShape = z.object({
  versions: z.array(z.string()),
  changed: z.boolean().describe('False where all was so already.'),
  dryRun: z.boolean(),
  plan: z.string().describe('Changes when the state of the versions, the moves or the objections do.'),
  moves: movesShape,
  verdicts: z
    .array(
      z.object({
        tool: z.string(),
        from: z.string(),
        to: z.string(),
        verdict: verdictShape,
        compatible: z.boolean().describe('Proved, or accepted by an admin.'),
        consumers: z.array(z.string()),
      }),
    )
    .describe('One for each pair of versions that consumers move between, breaks first.'),
  told: z
    .array(z.object({ consumer: z.string(), pool: z.string(), tool: z.string() }))
    .optional()
    .describe('For a deprecation: who gets the version, and so the notice.'),
  objections: z.array(z.string()).describe('What `force` overrides.'),
  notes: z.array(z.string()),
})

interface Action {
  /** Adds its changes for one version, and may return something that the operator should know. */
  readonly apply: (draft: Draft, version: ToolVersion) => string | undefined | void
  readonly object?: (moves: readonly Move[]) => string[]
  /** A registered lock that would no longer hold is then an objection, and otherwise a note. */
  readonly yieldsToLocks?: boolean
  /** Whether those who get the versions are shown a notice. */
  readonly tells?: boolean
}

/** Does something to the versions that a target names, and says what that means for their consumers. */
export async function act(
  core: Core,
  operator: Operator,
  { target, reason, plan: seen, dryRun = false, force = false }: z.output<typeof targetInput> & { force?: boolean },
  { apply, object, yieldsToLocks, tells }: Action,
): Promise<z.output<typeof outcomeShape>> {
  const { gateway } = core
  const { catalog, ...outcome } = await commit(core, operator, { reason, dryRun }, (draft) => {
    const versions = versionsToChange(core, draft.catalog, operator, target)
    const tools = versions.map(({ tool }) => tool)
    const notes = [...new Set(versions.flatMap((version) => apply(draft, version) ?? []))]
    const moves = movesTo(gateway, draft.catalog, tools)
    const changed = draft.changes.length > 0
    const objections = (changed && object?.(moves)) || []
    const broken = locksBrokenBy(gateway, stateAfter(gateway, draft.catalog), tools)
    const warnings = yieldsToLocks ? objections : notes
    warnings.push(...broken)

    const plan = planOf(versions, moves, objections)
    if (seen !== undefined && seen !== plan) {
      const message = `Nothing was changed: ${target}, or who depends on it, has changed since you looked. Check it again.`
      throw new ToolcribError('refused', 'stale_plan', message)
    }
    if (objections.length > 0 && !force && !dryRun) throw forceNeeded([...notes, ...objections], moves)
    if (objections.length > 0) draft.markForced()
    const told = tells ? usersOf(gateway, versions) : undefined
    return {
      catalog: draft.catalog,
      versions: versions.map(referenceOf),
      changed,
      dryRun,
      plan,
      moves,
      told,
      objections,
      notes,
    }
  })
  // Comparing the versions of a large namespace takes time, and a rollback must not wait for that.
  return { ...outcome, verdicts: await verdictsOn(catalog, outcome.moves) }
}

async function verdictsOn(catalog: Catalog, moves: readonly Move[]): Promise<MoveVerdict[]> {
  const verdicts: MoveVerdict[] = []
  await forEachPaced(groupBy(moves, ({ tool, from, to }) => `${tool} ${from} ${to}`).values(), (alike) => {
    const verdict = verdictOn(catalog, alike)
    if (verdict) verdicts.push(verdict)
  })
  return verdicts.sort((a, b) => Number(a.compatible) - Number(b.compatible))
}

/** Traffic goes on while a person decides, so the number of calls is no part of a plan. */
function planOf(versions: readonly ToolVersion[], moves: readonly Move[], objections: readonly string[]): string {
  const states = versions.map((version) => {
    const { pools, rolledBack, rolledBackIn, retired, deprecation } = version
    return { version: referenceOf(version), pools, rolledBack, rolledBackIn, retired, deprecation }
  })
  return digestOf([states, moves, objections.map(withoutCallCount).sort()]).slice(0, 16)
}
