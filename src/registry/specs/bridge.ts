import * as z from 'zod'
import { isBlank, stepsFields } from '../../bridge/steps.ts'
import { tryConstraint } from '../constraint.ts'
import { splitReference } from '../pattern.ts'
import { nameField, toolIdField, toolPatternField } from './fields.ts'

function isRange(text: string): boolean {
  const kind = tryConstraint(text)?.kind
  return kind === 'range' || kind === 'pinned'
}

/** Where a bridge leads: some versions of the same tool, or of another. */
export function destinationOf(to: string): { tool: string | undefined; range: string } {
  if (isRange(to)) return { tool: undefined, range: to }
  const { tool, version = '*' } = splitReference(to)
  return { tool, range: version }
}

const WRITE_A_RANGE = 'Write a range such as "^1", or a version such as "=1.2.0"'

export const bridgeFields = {
  name: nameField.optional().describe('Names it in the audit trail. By default, its tool and range: ID@FROM.'),
  tool: toolPatternField.describe('A tool id, or a pattern. A pattern counts for the tools that its steps fit.'),
  from: z
    .string(`${WRITE_A_RANGE}, in quotes.`)
    .refine(isRange, `${WRITE_A_RANGE}.`)
    .describe('The versions that callers saw, such as ^1.'),
  to: z
    .string(`${WRITE_A_RANGE}, in quotes.`)
    .refine((to) => {
      const { tool, range } = destinationOf(to)
      return isRange(range) && (tool === undefined || toolIdField.safeParse(tool).success)
    }, `${WRITE_A_RANGE}, or another tool such as billing.refund_payment@^1.`)
    .describe('The versions that serve them, such as ^2, or those of another tool: billing.refund_payment@^1.'),
  ...stepsFields,
  warnings: z.array(z.string()).optional().describe('What a suggestion asked a person to check. It changes nothing.'),
}

export const bridgeSpec = z.strictObject(bridgeFields).check(({ value, issues }) => {
  for (const side of ['arguments', 'result'] as const) {
    for (const [index, step] of (value[side] ?? []).entries()) {
      const message = 'This step needs a value, which only a person knows.'
      if (isBlank(step)) issues.push({ code: 'custom', input: step, path: [side, index, 'value'], message })
    }
  }
})

export type BridgeSpec = z.infer<typeof bridgeSpec>

export function bridgeName({ name, tool, from }: BridgeSpec): string {
  return name ?? `${tool}@${from}`
}
