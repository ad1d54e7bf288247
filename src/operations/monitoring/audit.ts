import * as z from 'zod'
import { CHANGE_TYPES } from '../../registry/changes.ts'
import { operation } from '../operation.ts'
import { newestFirstInput, pageShape } from '../paging.ts'
import { momentField, showStamp, stampShape } from '../shapes.ts'

const MOST_CHANGES_SHOWN = 200

export const auditOperations = {
  'GET /v1/audit': operation({
    name: 'audit',
    summary: 'Who changed what, when and why, newest first',
    role: 'viewer',
    input: z.strictObject({
      actor: z.string().optional(),
      name: z.string().optional().describe('A tool, consumer, policy, source or rollout. With a final *, a prefix.'),
      type: z.enum(CHANGE_TYPES).optional(),
      since: momentField.optional(),
      until: momentField.optional(),
      ...newestFirstInput,
    }),
    output: pageShape(
      stampShape.extend({
        changes: z.array(z.looseObject({ type: z.string() })),
        more: z
          .int()
          .optional()
          .describe('If not all that fit are shown: how many changes follow the last, fitting or not. Filter by name.'),
      }),
    ),
    async handler({ type, cursor, ...filter }, { core }) {
      const { revisions, next } = await core.store.revisions({
        ...filter,
        types: type && [type],
        mostChanges: MOST_CHANGES_SHOWN,
        before: cursor,
      })
      const items = revisions.map(({ changes, more, ...stamp }) => ({
        ...showStamp(stamp),
        changes: changes.map((change) => ({ ...change, hash: undefined })),
        more,
      }))
      return { items, next: next?.toString() }
    },
  }),
}
