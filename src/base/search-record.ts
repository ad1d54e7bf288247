import type { ToolDefinition } from './tool.ts'

/** One search. It holds no word of the query. */
export interface SearchRecord {
  readonly consumer?: string
  readonly subject?: string
  readonly hits: readonly { readonly id: string; readonly definition: ToolDefinition }[]
  /** `blocked`: a granted tool that fits is down, held or drifted. */
  readonly outcome: 'found' | 'no_fit' | 'blocked'
}
