import * as z from 'zod'
import { APPROVERS } from '../../base/approval.ts'
import { tryConstraint } from '../constraint.ts'
import { splitReference } from '../pattern.ts'
import { identityField, nameField, timerField, toolPatternField } from './fields.ts'

const versionedPatternField = z.string().refine((reference) => {
  const { tool, version } = splitReference(reference)
  const kind = version === undefined ? 'range' : tryConstraint(version)?.kind
  return toolPatternField.safeParse(tool).success && (kind === 'range' || kind === 'pinned')
}, 'Write a tool pattern such as orders.*, or one with a range, such as orders.*@^2.')

export const policySpec = z
  .strictObject({
    name: nameField.optional().describe('Names it in the audit trail. By default, its place in the list.'),
    tools: z.array(versionedPatternField).min(1).describe('Tool patterns, each with a range if wanted: orders.*@^2.'),
    consumers: z.array(nameField).optional().describe('The consumers that it applies to. By default, every caller.'),
    bind: z
      .record(z.string().min(1), identityField)
      .optional()
      .describe("Arguments that come from the caller's identity, such as customer_id: caller.subject."),
    require: z.string().min(1).optional().describe('A CEL expression over caller, tool and args that must be true.'),
    approve: z
      .union([z.literal(true), z.string().min(1)], 'Write true, destructive, or a CEL expression in quotes.')
      .optional()
      .describe(
        'The calls that a person must approve: true for all, `destructive`, or those for which a CEL expression is not false.',
      ),
    by: z
      .enum(APPROVERS)
      .optional()
      .describe('Who approves: an operator, or the user for whom the call is made. Default: operator.'),
    approvers: z
      .array(z.string().min(1))
      .optional()
      .describe("Operators who may approve, besides admins and the namespace's publishers."),
    expires: timerField
      .optional()
      .describe('How long a request waits, and how long its approval then lasts. Default: 24h.'),
    message: z.string().optional().describe('What the model is told when `require` fails, or why a person is asked.'),
  })
  .refine((policy) => policy.bind ?? policy.require ?? policy.approve, 'A policy needs bind, require or approve.')
  .refine(
    ({ approve, by, approvers, expires }) => approve ?? !(by ?? approvers ?? expires),
    'by, approvers and expires go with approve.',
  )
  .refine(
    ({ by, approvers }) => !approvers || by !== 'user',
    'With "by: user" only that user approves, so leave out approvers.',
  )

export type PolicySpec = z.infer<typeof policySpec>
