import * as z from 'zod'
import { requireNamespace } from '../../access/principal.ts'
import { publishManifests } from '../../registry/manifests.ts'
import { versionOf } from '../../registry/model.ts'
import { namespaceOf } from '../../registry/names.ts'
import { manifestSpec } from '../../registry/specs/manifest.ts'
import { operation } from '../operation.ts'
import { acceptUnknownField, comparisonShape, reasonField } from '../shapes.ts'
import { commit, requireRightToAccept } from '../writing.ts'

export const publishOperations = {
  'POST /v1/tools': operation({
    name: 'publish',
    summary: 'Publish manifests: all of them, or none',
    role: 'publisher',
    input: z.strictObject({
      manifests: z.array(manifestSpec).min(1),
      acceptUnknown: acceptUnknownField,
      reason: reasonField,
    }),
    output: z.object({
      published: z.array(
        z.object({
          tool: z.string(),
          version: z.string(),
          name: z.string().describe('What a model calls it: the wire name.'),
          created: z.boolean().describe('False where this content was there already.'),
          released: z.boolean(),
          comparison: comparisonShape.extend({ from: z.string() }).optional(),
        }),
      ),
    }),
    async handler({ manifests, acceptUnknown, reason }, { core, operator }) {
      for (const { id } of manifests) requireNamespace(operator, namespaceOf(id))
      if (acceptUnknown) requireRightToAccept(operator, reason)
      const published = await commit(core, operator, { reason }, (draft) =>
        publishManifests(draft, manifests, { limits: core.limits, acceptUnknown }).map((publication) => ({
          ...publication,
          released: Boolean(versionOf(draft.catalog.tools.get(publication.tool), publication.version)?.pools.length),
        })),
      )
      return { published }
    },
  }),
}
