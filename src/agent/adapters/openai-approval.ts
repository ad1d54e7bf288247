import { tool as defineTool, type FunctionTool, type RunContext } from '@openai/agents'
import type { StandardSchemaV1 } from '@standard-schema/spec'
import type { JsonObject } from '../../base/json.ts'

export type AnyTool = FunctionTool<unknown, never>

/** The SDK takes any `needsApproval` but its own for a rule, and then asks a person whenever the arguments are not JSON. */
export const UNGUARDED = defineTool({
  name: 'unguarded',
  description: '',
  parameters: { type: 'object', properties: {}, required: [], additionalProperties: false },
  execute: () => '',
})

/** The SDK does not show the schema that a tool was made with, so its user hands it over. */
export const inputSchemas = new WeakMap<AnyTool, StandardSchemaV1>()

/** A rule judges the arguments as the tool's schema parses them, where that is known. If they do not fit, a person does. */
export async function needsApproval(
  tool: AnyTool,
  runContext: RunContext,
  args: JsonObject | undefined,
  callId: string | undefined,
): Promise<boolean> {
  if (args === undefined) return true
  const parsed = (await inputSchemas.get(tool)?.['~standard'].validate(args)) ?? { value: args }
  return parsed.issues !== undefined || tool.needsApproval(runContext, parsed.value as never, callId)
}
