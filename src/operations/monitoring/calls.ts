import * as z from 'zod'
import { readableNamespaces, requireNamespace } from '../../access/principal.ts'
import { ROUTE_REASONS, WAYS_IN } from '../../base/call-record.ts'
import { CALL_CODES } from '../../base/tool.ts'
import { requireTool } from '../../registry/lookup.ts'
import { contractField, tagsField } from '../../registry/specs/fields.ts'
import { MOST_ERRORS_PER_VERSION } from '../../store/tool-errors.ts'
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
  tags: tagsField.optional().describe("Those of its token or request, without its consumer's."),
  stage: z.string().optional(),
  narrowedTo: z.array(contractField).optional().describe('The contracts that its token or request narrowed it to.'),
  pool: z.string().optional(),
  asked: z.string().optional().describe('For a tool that the caller does not have, the name that it asked for.'),
  tool: z.string().optional(),
  version: z.string().optional(),
  digest: z.string().optional(),
  servedBy: z.string().optional().describe('The newer version whose code ran, where a source changed in place.'),
  source: z.string().optional(),
  reason: z.enum(ROUTE_REASONS).optional().describe('Why the call went to this version.'),
  rollout: z.string().optional(),
  code: z.enum(CALL_CODES).optional().describe('Absent on success.'),
  status: z.int().optional().describe('The HTTP status with which the upstream refused or failed.'),
  policy: z.string().optional().describe('The policy or setting that refused the call.'),
  cost: z.number().optional(),
  keys: z.array(z.string()).optional().describe('The declared top-level argument keys that were sent.'),
  script: z.string().optional().describe('The script that made the call.'),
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
        script: filterField,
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
    async handler({ result, cursor: before, ...filter }, { core, operator }) {
      const outcome = result === 'ok' || result === 'failed' ? { failed: result === 'failed' } : { code: result }
      const { records, next, cursor } = await core.calls.query({
        ...withVersionApart(filter),
        ...outcome,
        namespaces: readableNamespaces(operator),
        before,
      })
      return {
        items: records.map((record) => ({ ...record, time: new Date(record.time).toISOString() })),
        next: next?.toString(),
        tail: String(cursor),
      }
    },
  }),

  'GET /v1/tools/{id}/errors': operation({
    name: 'listToolErrors',
    summary: `Each version's latest ${MOST_ERRORS_PER_VERSION} distinct error texts of the last day, masked. For admins and the namespace's publishers`,
    role: 'publisher',
    input: z.strictObject({ id: z.string(), version: z.string().optional() }),
    output: z.object({
      items: z.array(
        z.object({
          version: z.string(),
          code: z.string(),
          status: callShape.shape.status,
          text: z.string(),
          calls: z.int().describe('How many calls ended so, since the text came to be kept.'),
          lastSeen: z.iso.datetime(),
        }),
      ),
    }),
    async handler({ id, version: wanted }, { core, operator }) {
      requireNamespace(operator, requireTool(core.catalog, id).namespace)
      const rows = (await core.calls.errorsOf(id)).filter(({ version }) => version === (wanted ?? version))
      const items = rows.map(({ version, code, status, text, calls, last_seen: time }) => ({
        version,
        code,
        status: status ?? undefined,
        text,
        calls,
        lastSeen: new Date(time).toISOString(),
      }))
      return { items }
    },
  }),
}
