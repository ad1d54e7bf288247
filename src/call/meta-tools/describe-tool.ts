import { structured } from '../../base/result-data.ts'
import type { ToolDefinition, ToolResult } from '../../base/tool.ts'
import { Refusal, unknownTool } from '../refusal.ts'
import type { Target } from '../request.ts'
import { toHit, type Offer } from '../view/offer.ts'
import { refusalForInput } from './input.ts'
import { schemaPart } from './schema-part.ts'

export const DESCRIBE_TOOL: ToolDefinition = {
  name: 'describe_tool',
  description: "Gives one tool's current definition and handle, or one part of its input schema.",
  inputSchema: {
    type: 'object',
    properties: {
      id: { type: 'string', description: "The tool's id, such as orders.get_order." },
      path: { type: 'string', description: 'Keys joined by dots, such as filter.range.' },
    },
    required: ['id'],
  },
  annotations: { readOnlyHint: true },
}

/** Answers `describe_tool`, for MCP and for a turn. */
export async function describeTool(
  args: unknown,
  find: (target: Target) => Offer | undefined | Promise<Offer | undefined>,
): Promise<ToolResult | Refusal> {
  const refusal = refusalForInput(DESCRIBE_TOOL.inputSchema, args)
  if (refusal) return refusal
  const { id, path } = args as { id: string; path?: string }
  // Models mix up a tool's id, name and handle, and each can only mean that tool.
  const target: Target = id.includes('#') ? { handle: id } : id.includes('.') ? { id } : { name: id }
  const offer = await find(target)
  if (!offer) return unknownTool(target)
  if (!path) return structured({ ...toHit(offer) })
  const part = schemaPart(offer, path)
  return part instanceof Refusal ? part : structured({ id: offer.id, handle: offer.handle, path, schema: part.schema })
}
