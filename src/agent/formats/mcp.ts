import type { CallToolResult, Tool } from '@modelcontextprotocol/server'
import { withoutRepeatedData } from '../../call/binary-text.ts'
import type { Format } from './format.ts'

/** The parameters of a `tools/call`. The result carries `id` in its `_meta`. */
export interface McpCall {
  readonly id?: string
  readonly name: string
  readonly arguments?: unknown
}

export const mcp: Format<Tool, McpCall, CallToolResult> = {
  takes: 'an array of { name, arguments }',
  tools: (shown) => shown.map(({ definition, projection }) => ({ ...definition, inputSchema: projection.schema })),
  spells: (item) => item.type === undefined && 'arguments' in item,
  read: ({ id, name, arguments: args = {} }) => ({ id, name, arguments: args }),
  reply: (_call, result) => withoutRepeatedData(result) as CallToolResult,
}
