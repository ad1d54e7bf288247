import * as z from 'zod'
import { explain, STEPS } from '../../analysis/explanation.ts'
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
      subject: z.string().optional(),
      stage: z.string().optional(),
      tags: tagsField.optional(),
      tools: contractField.optional(),
    }),
    output: z.object({
      tool: z.string(),
      version: z.string().optional(),
      reason: z.string(),
      steps: z.array(z.object({ step: z.enum(STEPS), ok: z.boolean(), message: z.string() })),
      versions: z.array(z.object({ version: z.string(), outcome: z.string(), message: z.string() })),
    }),
    handler: ({ tool, tools, ...caller }, { core }) =>
      explain(core.gateway, { ...caller, narrowedTo: tools && [tools] }, tool),
  }),
}
