import type { ComparableTool } from '../compare-tools.ts'
import { readSchema } from './read-schema.ts'

/** A tool whose schemas are as their generator meant them. */
export function withReadSchemas(tool: ComparableTool): ComparableTool {
  const { inputSchema, outputSchema } = tool
  return {
    ...tool,
    inputSchema: readSchema(inputSchema).schema,
    outputSchema: outputSchema && readSchema(outputSchema).schema,
  }
}
