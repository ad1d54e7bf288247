// Kept apart from the formats, because the remote client reads calls and writes replies but reshapes no schema.
import { projector, unchanged, type Projector } from '../projection/project.ts'
import type { SchemaSize } from '../projection/strict.ts'
import { anthropicSchemas } from './anthropic-schema.ts'
import type { FormatName } from './formats.ts'
import { openaiSchemas } from './openai-schema.ts'

/** What one provider's API asks of the tools in a request. */
export interface SchemaRules {
  readonly maxTools: number
  readonly project: Projector
  readonly strict?: {
    readonly project: Projector
    /** Whether one request may hold strict schemas of these sizes. */
    allows?(sizes: readonly SchemaSize[]): boolean
  }
}

export const SCHEMA_RULES: Readonly<Record<FormatName, SchemaRules>> = {
  'openai-chat': openaiSchemas,
  'openai-responses': openaiSchemas,
  anthropic: anthropicSchemas,
  // Converse hands each schema to the model's own maker, and Anthropic is the strictest of those.
  bedrock: anthropicSchemas,
  gemini: { maxTools: 512, project: projector() },
  mcp: { maxTools: 512, project: unchanged },
}
