import {
  canonicalJson,
  holdsNonFinite,
  isJsonObject,
  isNestedDeeperThan,
  NON_FINITE,
  type JsonObject,
} from '../base/json.ts'
import type { Limits } from '../base/limits.ts'
import { checkSchema } from '../schema/check-schema.ts'

export const HINTS = ['readOnlyHint', 'destructiveHint', 'idempotentHint', 'openWorldHint']

const isText = (value: unknown): boolean => typeof value === 'string'

// An MCP client refuses a whole list for one tool with a field of the wrong type.
const FIELDS: readonly [key: string, isRight: (value: unknown) => boolean, expected: string][] = [
  ['title', isText, 'text'],
  ['description', isText, 'text'],
  ['outputSchema', isJsonObject, 'a JSON Schema object'],
  ['_meta', isJsonObject, 'an object'],
  ['execution', isJsonObject, 'an object'],
  [
    'icons',
    (icons) => Array.isArray(icons) && icons.every((icon) => isJsonObject(icon) && isText(icon.src)),
    'a list of icons',
  ],
  [
    'annotations',
    (hints) =>
      isJsonObject(hints) &&
      isText(hints.title ?? '') &&
      HINTS.every((hint) => hints[hint] === undefined || typeof hints[hint] === 'boolean'),
    'an object whose hints are true or false',
  ],
]

export function fitsField(key: string, value: unknown): boolean {
  return value === undefined || (FIELDS.find(([field]) => field === key)?.[1](value) ?? true)
}

/**
 * Why this is not a definition that can be published, if it is not. Whoever runs a source that lists its tools can
 * seldom mend their schemas, so those of a tool that `isListed` are read loosely and never refused.
 */
export function definitionProblem(definition: JsonObject, limits: Limits, isListed = false): string | undefined {
  return checkDefinition(definition, limits, isListed).problem
}

/** The same, or else the definition's canonical text, which serves to measure it and to digest it. */
export function checkDefinition(
  definition: JsonObject,
  limits: Limits,
  isListed = false,
): { problem: string } | { problem?: undefined; text: string } {
  if (isNestedDeeperThan(limits.nesting, definition)) {
    return { problem: `it is nested more than ${limits.nesting} levels deep (limits.nesting)` }
  }
  const text = canonicalJson(definition)
  if (Buffer.byteLength(text) > limits.definitionBytes) {
    return { problem: `it is larger than ${limits.definitionBytes} bytes (limits.definitionBytes)` }
  }
  if (text.includes('null') && holdsNonFinite(definition)) return { problem: `it holds ${NON_FINITE}` }
  const problem = fieldProblem(definition, limits, isListed)
  return problem === undefined ? { text } : { problem }
}

function fieldProblem(definition: JsonObject, limits: Limits, isListed: boolean): string | undefined {
  const wrong = FIELDS.find(([key, isRight]) => definition[key] !== undefined && !isRight(definition[key]))
  if (wrong) return `${wrong[0]} must be ${wrong[2]}`
  const { inputSchema, outputSchema } = definition
  const type = isJsonObject(inputSchema) && (inputSchema.type ?? 'object')
  if (isListed && [type].flat().some((each) => typeof each === 'string' && /^(?:object|)$/i.test(each)))
    return undefined
  if (type !== 'object') {
    return 'inputSchema must be a JSON Schema of type "object"'
  }
  return (
    schemaProblem('inputSchema', inputSchema, limits) ??
    (outputSchema ? schemaProblem('outputSchema', outputSchema, limits) : undefined)
  )
}

function schemaProblem(field: string, schema: unknown, limits: Limits): string | undefined {
  const [problem] = checkSchema(schema, limits.nesting)
  return problem && `${field}${problem.path ? ` at ${problem.path}` : ''}: ${problem.message.replace(/\.$/, '')}`
}
