import { isJsonObject, objectOf } from '../base/json.ts'
import type { ToolDefinition } from '../base/tool.ts'
import { fitsField, HINTS } from './definition.ts'

/**
 * An entry of a source's tool list as a definition; undefined if it has no name. Some servers write null, or PHP's `[]`,
 * for a field that they do not set, so a field of the wrong type counts as not set. Its schemas stay as they came.
 */
export function listedDefinition(entry: unknown): ToolDefinition | undefined {
  if (!isJsonObject(entry) || typeof entry.name !== 'string') return undefined
  const isSet = ([key, value]: [string, unknown]): boolean => value !== null && fitsField(key, value)
  const hasInput = !Array.isArray(entry.inputSchema ?? [])
  if (hasInput && Object.entries(entry).every(isSet)) return entry as ToolDefinition
  const mended = {
    ...entry,
    ...(!hasInput && { inputSchema: { type: 'object' } }),
    ...(isJsonObject(entry.annotations) &&
      !fitsField('annotations', entry.annotations) && { annotations: hintsIn(entry.annotations) }),
  }
  return Object.fromEntries(Object.entries(mended).filter(isSet)) as ToolDefinition
}

function hintsIn(annotations: unknown): unknown {
  const fits = ([key, value]: [string, unknown]): boolean =>
    HINTS.includes(key) ? typeof value === 'boolean' : key !== 'title' || typeof value === 'string'
  return Object.fromEntries(Object.entries(objectOf(annotations)).filter(fits))
}
