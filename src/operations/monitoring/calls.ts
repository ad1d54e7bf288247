import * as z from 'zod'
import { ROUTE_REASONS, WAYS_IN } from '../../base/call-record.ts'
import { CALL_CODES } from '../../base/tool.ts'
import { operation } from '../operation.ts'
import { newestFirstInput, pageShape, positionField } from '../paging.ts'
import { filterField, momentField, withVersionApart } from '../shapes.ts'

const callShape = z.object({
  id: z.string(),
  time: z.iso.datetime(),
  durationMs: z.number(),
  resolveMs: z.number().describe('The time that access, resolver and router took.'),
  via: z.enum(WAYS_IN),
  consumer: z.string().optional(),
  subject: z.string().optional(),
  asked: z.string().optional().describe('For a tool that the caller does not have, the name that it asked for.'),
  tool: z.string().optional(),
  version: z.string().optional(),
  digest: z.string().optional(),
  servedBy: z.string().optional().describe('The newer version whose code ran, where a source changed in place.'),
  source: z.string().optional(),
  reason: z.enum(ROUTE_REASONS).optional().describe('Why the call went to this version.'),
  rollout: z.string().optional(),
  code: z.enum(CALL_CODES).optional().describe('Absent on success.'),
  cost: z.number().optional(),
  keys: z.array(z.string()).optional().describe('The declared top-level argument keys that were sent.'),
  traceId: z.string().optional(),
})

export const callOperations = {
  'GET /v1/calls': operation({
    name: 'listCalls',
    summary: 'Call records of every node, newest first. They hold no argument values and no results',
    role: 'viewer',
    input: z
      .strictObject({
        tool: filterField.describe('An id, id@version, or the name that a caller asked for. With a final *, a prefix.'),
        version: filterField,
        consumer: filterField,
        subject: filterField,
        source: filterField,
        rollout: filterField,
        via: z.enum(WAYS_IN).optional(),
        result: z
          .enum(['ok', 'failed', ...CALL_CODES])
          .optional()
          .describe('`failed` is any code.'),
        id: filterField,
        traceId: filterField,
        since: momentField.optional(),
        until: momentField.optional(),
        ...newestFirstInput,
        after: positionField
          .optional()
          .describe('The `tail` of an earlier answer: gives what came since, oldest first.'),
      })
      .refine(({ cursor, after }) => cursor === undefined || after === undefined, 'Give cursor or after, not both.'),
    output: pageShape(callShape).extend({
      tail: z.string().describe('Pass it as `after` to follow: no record is missed, and none comes twice.'),
    }),
    async handler({ result, cursor: before, ...filter }, { core }) {
      const outcome = result === 'ok' || result === 'failed' ? { failed: result === 'failed' } : { code: result }
      const { records, next, cursor } = await core.calls.query({ ...withVersionApart(filter), ...outcome, before })
      return {
        items: records.map((record) => ({ ...record, time: new Date(record.time).toISOString() })),
        next: next?.toString(),
        tail: String(cursor),
      }
    },
  }),
}
