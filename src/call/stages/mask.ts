import type { ToolResult } from '../../base/tool.ts'
import type { Call } from '../call.ts'

/** An upstream may repeat the key that it was sent, in an answer that reports no error. */
export function maskSecrets({ progress: { source } }: Call, result: ToolResult): ToolResult {
  return source?.mask ? source.mask(result) : result
}
