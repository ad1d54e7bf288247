import { requireNamespace, requireRole, type Operator } from '../access/principal.ts'
import type { Move } from '../analysis/moves.ts'
import { ToolcribError } from '../base/errors.ts'
import type { Catalog } from '../registry/catalog.ts'
import { Draft } from '../registry/draft.ts'
import { selectVersions } from '../registry/lookup.ts'
import type { ToolVersion } from '../registry/model.ts'
import { namespaceOf } from '../registry/names.ts'
import type { Core } from './core.ts'

const MOST_OBJECTIONS_SHOWN = 20

/** Writes what `decide` adds to a draft as one revision. A dry run decides in the same way, and writes nothing. */
export async function commit<Result>(
  core: Core,
  operator: Operator,
  { reason, dryRun }: { reason?: string; dryRun?: boolean },
  decide: (draft: Draft) => Result,
): Promise<Result> {
  const by = { actor: operator.name, reason }
  return dryRun ? decide(new Draft(core.catalog, { ...by, time: Date.now() })) : core.ledger.commit(by, decide)
}

/** The versions that a target names, all of which must be the operator's to change. */
export function versionsToChange(core: Core, catalog: Catalog, operator: Operator, target: string): ToolVersion[] {
  const versions = selectVersions(catalog, core.gateway.directory, target)
  for (const { tool } of versions) requireNamespace(operator, namespaceOf(tool))
  return versions
}

export function requireRightToAccept(operator: Operator, reason: string | undefined): void {
  requireRole(operator, 'admin', 'Accepting an unknown verdict')
  if (!reason) throw new ToolcribError('invalid', 'reason_needed', 'Accepting an unknown verdict needs a reason.')
}

export function forceNeeded(objections: readonly string[], moves: readonly Move[]): ToolcribError {
  const shown = objections.slice(0, MOST_OBJECTIONS_SHOWN)
  if (objections.length > shown.length) shown.push(`… and ${objections.length - shown.length} more.`)
  const message = `Nothing was changed:\n  ${shown.join('\n  ')}\nUse --force to go ahead.`
  return new ToolcribError('refused', 'force_needed', message, { details: { moves } })
}
