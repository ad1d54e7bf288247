import * as z from 'zod'
import type { Caller } from '../../access/caller.ts'
import { callerFor } from '../../access/statement.ts'
import { explain, STEPS } from '../../analysis/explanation.ts'
import { CALL_CODES } from '../../base/tool.ts'
import { contractField, tagsField } from '../../registry/specs/fields.ts'
import { operation } from '../operation.ts'

export const explainOperations = {
  'POST /v1/explain': operation({
    name: 'explain',
    summary: 'Each step from grant to routed version for one caller, and why the other versions lost',
    role: 'viewer',
    input: z.strictObject({
      tool: z.string().describe('An id, or id@constraint.'),
      consumer: z.string().optional(),
      tokenId: z.string().trim().optional().describe('The id of an issued token, whose grant then holds.'),
      subject: z.string().optional(),
      stage: z.string().optional(),
      tags: tagsField.optional(),
      tools: contractField.optional(),
      narrowedTo: z.array(contractField).max(10).optional().describe('As in a call record.'),
      proven: z
        .boolean()
        .optional()
        .describe(
          "Take the subject and tags as a token's claims, or as a library's host gives them. Otherwise they count as a request's headers, which `asserts` must allow. A library's own default is true.",
        ),
    }),
    output: z.object({
      tool: z.string(),
      version: z.string().optional().describe('The version that a call would run. Absent if it would be refused.'),
      code: z.enum(CALL_CODES).optional().describe('What a call would be refused with, whatever its arguments.'),
      served: z
        .enum(['bridged', 'partly-served'])
        .optional()
        .describe('Where its source has changed in place, so that some calls may be refused.'),
      reason: z.string(),
      steps: z.array(z.object({ step: z.enum(STEPS), ok: z.boolean(), message: z.string() })),
      versions: z.array(z.object({ version: z.string(), outcome: z.string(), message: z.string() })),
    }),
    handler({ tool, narrowedTo = [], proven, ...statement }, { core, operator, credential }) {
      const { tokenId, tools, ...stated } = statement
      const identify = (): Caller => {
        const caller =
          (proven ?? !credential) && tokenId === undefined
            ? { ...stated, narrowedTo: tools && [tools] }
            : callerFor(core.catalog, operator, statement, core.config.config.oidc?.tags)
        return { ...caller, narrowedTo: [...(caller.narrowedTo ?? []), ...narrowedTo] }
      }
      return explain(core.gateway, identify, tool)
    },
  }),
}
