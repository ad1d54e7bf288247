import * as z from 'zod'
import { ToolcribError } from '../../base/errors.ts'
import type { Catalog } from '../../registry/catalog.ts'
import { parseConstraint } from '../../registry/constraint.ts'
import { requireReference, requireTool } from '../../registry/lookup.ts'
import { referenceOf, type Deprecation, type ToolVersion } from '../../registry/model.ts'
import { splitReference } from '../../registry/pattern.ts'

/** The last time zone begins its day this long after UTC does. */
const LAST_ZONE_MS = 12 * 3_600_000
const KEPT = 'Left out, it stays as it is; an empty text removes it.'

export const deprecationInput = {
  replacement: z.string().trim().optional().describe(`A tool id, or id@constraint. ${KEPT}`),
  sunset: z
    .string()
    .refine((text) => text === '' || z.iso.date().safeParse(text).success, 'Write the date as 2030-06-30.')
    .optional()
    .describe(`The day on which it ends, such as 2030-06-30. ${KEPT}`),
  message: z.string().max(500).optional().describe(KEPT),
}

/** A version's deprecation with the given fields changed. Only what changes is checked, since a date may have passed. */
export function amendedDeprecation(
  catalog: Catalog,
  version: ToolVersion,
  given: Deprecation,
  now: number,
): Deprecation {
  const before = version.deprecation ?? {}
  const { replacement = before.replacement, sunset = before.sunset, message = before.message } = given
  if (replacement && replacement !== before.replacement) checkReplacement(catalog, version, replacement)
  if (sunset && sunset !== before.sunset && sunset < new Date(now - LAST_ZONE_MS).toISOString().slice(0, 10)) {
    const problem = `The date ${sunset} has passed. Give a day from today on, or retire the version.`
    throw new ToolcribError('invalid', 'sunset_passed', problem)
  }
  return { replacement: replacement || undefined, sunset: sunset || undefined, message: message || undefined }
}

function checkReplacement(catalog: Catalog, version: ToolVersion, replacement: string): void {
  requireReference(catalog, replacement)
  const { tool, version: wanted } = splitReference(replacement)
  const constraint = wanted === undefined ? undefined : parseConstraint(wanted)
  const highest = requireTool(catalog, tool).versions.find(
    ({ semver, retired }) => !retired && (constraint?.admits(semver) ?? true),
  )
  if (highest?.tool !== version.tool || highest.version !== version.version) return
  const problem = `${replacement} leads back to ${referenceOf(version)}, and a version cannot replace itself. Name a newer version or another tool.`
  throw new ToolcribError('invalid', 'replaces_itself', problem)
}

export function earlyRetirementNote(version: ToolVersion, now: number): string | undefined {
  const sunset = version.deprecation?.sunset
  if (!sunset || version.retired || Date.parse(sunset) <= now) return undefined
  return `The consumers of ${referenceOf(version)} were told that it lasts until ${sunset}, which has not come yet.`
}
