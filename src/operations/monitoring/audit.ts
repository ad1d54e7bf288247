import * as z from 'zod'
import { readableNamespaces } from '../../access/principal.ts'
import { CHANGE_TYPES } from '../../registry/changes.ts'
import { splitReference } from '../../registry/pattern.ts'
import { operation } from '../operation.ts'
import { newestFirstInput, pageShape } from '../paging.ts'
import { filterField, momentField, showStamp, stampShape } from '../shapes.ts'
import { wordsFor } from './change-words.ts'

const MOST_CHANGES_SHOWN = 200

export const auditOperations = {
  'GET /v1/audit': operation({
    name: 'audit',
    summary: 'Who changed what, when and why, newest first',
    role: 'viewer',
    input: z.strictObject({
      actor: filterField.describe('With a final *, a prefix, such as sync:*.'),
      name: filterField.describe(
        'A tool, with or without @VERSION, or a consumer, policy, source or rollout. With a final *, a prefix.',
      ),
      type: z.enum(CHANGE_TYPES).optional(),
      since: momentField.optional(),
      until: momentField.optional(),
      ...newestFirstInput,
    }),
    output: pageShape(
      stampShape.extend({
        changes: z.array(
          z.looseObject({
            type: z.string(),
            action: z.string().describe('The type, or a finer word such as token-revoked.'),
            detail: z.string().optional().describe('Such as the pool, the sunset date, or that it was forced.'),
          }),
        ),
        more: z
          .int()
          .optional()
          .describe('If not all that fit are shown: how many changes follow the last, fitting or not. Filter by name.'),
      }),
    ),
    async handler({ name, type, cursor, ...filter }, { core, operator }) {
      const about = name === undefined ? undefined : splitReference(name)
      const { revisions, next } = await core.store.revisions({
        ...filter,
        name: about?.tool,
        version: about?.version,
        namespaces: readableNamespaces(operator),
        types: type && [type],
        mostChanges: MOST_CHANGES_SHOWN,
        before: cursor,
      })
      const items = revisions.map(({ changes, more, ...stamp }) => ({
        ...showStamp(stamp),
        changes: changes.map((change, index) => ({
          ...change,
          ...wordsFor(change, changes[index + 1]),
          hash: undefined,
          responseSchema: undefined,
        })),
        more,
      }))
      return { items, next: next?.toString() }
    },
  }),
}
