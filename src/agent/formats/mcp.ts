import type { ToolDefinition, ToolResult } from '../../base/tool.ts'
import { unchanged, type Projection } from '../projection/project.ts'
import type { Format } from './format.ts'

export interface McpTool extends ToolDefinition {
  readonly inputSchema: Projection['schema']
}

/** The parameters of a `tools/call`. The result carries `id` in its `_meta`. */
export interface McpCall {
  readonly id?: string
  readonly name: string
  readonly arguments?: unknown
}

export const mcp: Format<McpTool, McpCall, ToolResult> = {
  takes: 'an array of { name, arguments }',
  maxTools: 512,
  project: unchanged,
  tools: (shown) => shown.map(({ definition, projection }) => ({ ...definition, inputSchema: projection.schema })),
  read: ({ id, name, arguments: args = {} }) => ({ id, name, arguments: args }),
  reply: (_call, result) => result,
}
