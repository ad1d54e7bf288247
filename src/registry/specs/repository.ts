import * as z from 'zod'
import { splitReference } from '../pattern.ts'
import { bridgeSpec } from './bridge.ts'
import { consumerSpec } from './consumer.ts'
import { nameField, toolPatternField, versionField } from './fields.ts'
import { deprecationSpec, manifestSpec } from './manifest.ts'
import { policySpec } from './policy.ts'

const targetField = z.string().refine((target) => {
  const { tool, version } = splitReference(target)
  return toolPatternField.safeParse(tool).success && versionField.safeParse(version).success
}, 'Write ID@VERSION or NAMESPACE.*@VERSION, with all three numbers, such as orders.get_order@1.4.0.')

/** What a git repository wants of a registry. */
export const repositorySpec = z.strictObject({
  name: nameField.describe('Tells this repository from others that write to the same registry.'),
  manifests: z.array(manifestSpec).optional(),
  pools: z.record(nameField, z.array(targetField)).optional().describe('The versions that each pool holds.'),
  deprecations: z
    .record(targetField, z.union([z.literal(true), deprecationSpec]))
    .optional()
    .describe('For versions that have no manifest to say so.'),
  consumers: z
    .record(nameField, consumerSpec.omit({ anonymous: true }))
    .optional()
    .describe("Agents' identities and contracts, by name."),
  policies: z
    .array(policySpec.safeExtend({ name: nameField.describe('Tells this policy from the others in the registry.') }))
    .refine((all) => new Set(all.map(({ name }) => name)).size === all.length, 'Two policies have the same name.')
    .optional()
    .describe('Rules that set or check the arguments of calls.'),
  bridges: z.array(bridgeSpec).optional().describe('Steps through which new code serves callers of an old version.'),
})

export type Repository = z.infer<typeof repositorySpec>
