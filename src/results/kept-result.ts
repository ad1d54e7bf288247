// The little that clients and adapters need to know of kept results. It imports nothing that a thin client lacks.
import { objectOf } from '../base/json.ts'
import type { ToolResult } from '../base/tool.ts'

export const READ_RESULT = 'read_result'

/** How every preview begins, so that it can be told in a conversation's history. */
export const PREVIEW_START = '{"handle":"res_'

/** Whether this is the preview of a result that was kept aside. */
export function isPreview(result: ToolResult): boolean {
  return objectOf(result._meta?.['dev.toolcrib/call']).result !== undefined
}
