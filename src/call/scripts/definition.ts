// All of code mode that is loaded before a script runs.
import type { ToolDefinition, ToolResult } from '../../base/tool.ts'

export const RUN_CODE = 'run_code'

export const RUN_CODE_TOOL: ToolDefinition = {
  name: RUN_CODE,
  description:
    'Runs the body of an async TypeScript function, and gives what it returns and logs. `await tools.NAME(args)` calls a tool from search_tools: it gives the whole data, or throws an error with a `code`. Do all steps in one script, in parallel where you can, and return only what you need. There are no imports, files, network or timers.',
  inputSchema: { type: 'object', properties: { code: { type: 'string' } }, required: ['code'] },
}

/** With the signatures of tools that the model need not search for. */
export function runCodeToolWith(signatures: string): ToolDefinition {
  return { ...RUN_CODE_TOOL, description: `${RUN_CODE_TOOL.description}\n\n${signatures}` }
}

/** What `search_tools` answers a model that writes scripts. */
export function signaturesReply(signatures: string, gap: string | undefined): ToolResult {
  return { content: [{ type: 'text', text: [signatures, gap].filter(Boolean).join('\n\n') }] }
}
