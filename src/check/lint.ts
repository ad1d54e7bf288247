import { isJsonObject, type JsonObject } from '../base/json.ts'
import { DEFAULT_LIMITS } from '../base/limits.ts'
import type { Effect } from '../base/tool.ts'
import { definitionProblem } from '../registry/definition.ts'
import { hintedEffect } from '../registry/traits.ts'
import { findConfusable } from '../search/confusable.ts'
import { placeOf, type ToolEntry } from './entry.ts'
import type { Finding } from './finding.ts'

type Rule = (tool: ToolEntry) => string | undefined | false

const PORTABLE_NAME = /^[A-Za-z_][\w-]{0,63}$/
const PORTABLE_KEY = /^[\w.-]{1,64}$/

// The rules about providers are for tool lists alone: toolcrib renames and reshapes what it serves itself.
const RULES = {
  invalid_definition({ binding, definition }) {
    const problem = definitionProblem(definition, DEFAULT_LIMITS)
    return problem && `${binding ? 'It cannot be published' : 'It is not valid'}: ${problem}.`
  },
  unusable_part: ({ operation }) => operation?.faults.join(' '),
  no_description: ({ definition }) =>
    isBlank(definition.description) && 'It has no description, so search finds it by its name alone.',
  undescribed_parameter({ definition: { inputSchema } }) {
    const names = parametersOf(inputSchema).filter(([, schema]) => !isDescribed(schema))
    return names.length > 0 && `These parameters have no description: ${names.map(([name]) => name).join(', ')}.`
  },
  undeclared_required({ definition: { inputSchema } }) {
    const { required, properties, allOf, anyOf, oneOf, $ref } = inputSchema
    if (!Array.isArray(required) || (allOf ?? anyOf ?? oneOf ?? $ref)) return false
    const names = required.map(String).filter((name) => !isJsonObject(properties) || !Object.hasOwn(properties, name))
    return names.length > 0 && `These are required, but not among its properties: ${names.join(', ')}.`
  },
  no_effect({ binding, operation, traits, definition: { annotations } }) {
    // A document has no way to state one.
    if (operation) return false
    if (binding)
      return !traits.effect && 'It has no effect, so it counts as a write: never retried, shadowed or replayed.'
    const hint = annotations?.readOnlyHint ?? annotations?.destructiveHint
    return hint === undefined && 'It has neither readOnlyHint nor destructiveHint, so clients must assume the worst.'
  },
  provider_name: ({ binding, operation, definition }) =>
    !(binding ?? operation) &&
    !PORTABLE_NAME.test(definition.name) &&
    'Some providers refuse this name. Use up to 64 letters, digits, "_" and "-", and start with a letter.',
  provider_schema({ binding, operation, definition: { inputSchema } }) {
    const faults = parametersOf(inputSchema)
      .filter(([name]) => !PORTABLE_KEY.test(name))
      .map(([name]) => `the parameter name ${JSON.stringify(name)}`)
    if (!(binding ?? operation)) faults.push(...shapeFaults(inputSchema))
    return faults.length > 0 && `Some providers refuse a schema with ${faults.join('; ')}.`
  },
} satisfies Record<string, Rule>

export const LINT_RULES = [...Object.keys(RULES), 'confusable']

/** What makes models misread these tools, or providers refuse them. */
export function lintTools(tools: readonly ToolEntry[]): Finding[] {
  const own = tools.flatMap((tool) =>
    Object.entries<Rule>(RULES).flatMap(([rule, check]) => {
      const message = check(tool)
      return message ? [findingOn(tool, rule, message)] : []
    }),
  )
  const valid = tools.filter(({ definition }) => typeof (definition.description ?? '') === 'string')
  const pairs = findConfusable(valid.map((tool) => ({ ...tool, effect: effectOf(tool) }))).map(
    ({ first, second, differences }) => {
      const message = `It is described much like ${first.id}, but differs in its ${differences.join(' and ')}. Say when to use which.`
      return findingOn(second, 'confusable', message)
    },
  )
  const leftOut = new Map(tools.flatMap(({ operation, file }) => (operation ? [[file, operation.leftOut]] : [])))
  const missing = [...leftOut].flatMap(([file, reasons]) =>
    reasons.map((message) => ({ rule: 'unusable_part', message, file })),
  )
  return [...missing, ...own, ...pairs]
}

function findingOn(tool: ToolEntry, rule: string, message: string): Finding {
  return { rule, message: `${tool.id}: ${message}`, tool: tool.id, ...placeOf(tool) }
}

function effectOf({ traits, definition }: ToolEntry): Effect | undefined {
  return traits.effect ?? hintedEffect(definition.annotations)
}

function isBlank(text: unknown): boolean {
  return typeof text !== 'string' || text.trim() === ''
}

function isDescribed(schema: unknown): boolean {
  if (!isJsonObject(schema)) return false
  return (
    !isBlank(schema.description) ||
    '$ref' in schema ||
    [schema.anyOf, schema.oneOf, schema.allOf].flat().some(isDescribed)
  )
}

function parametersOf({ properties }: JsonObject): [string, unknown][] {
  return isJsonObject(properties) ? Object.entries(properties) : []
}

function shapeFaults(root: JsonObject): string[] {
  const atRoot = ['anyOf', 'oneOf', 'allOf', 'not', 'enum'].filter((keyword) => keyword in root)
  return [
    ...(root.type === undefined ? ['no type: "object" at its root'] : []),
    ...atRoot.map((keyword) => `${keyword} at its root`),
    ...openArrays(root, '').map((path) => `an array without "items" at ${path}`),
  ]
}

function openArrays(schema: unknown, path: string): string[] {
  if (!isJsonObject(schema)) return []
  const { type, items, anyOf, oneOf, allOf, $defs, definitions } = schema
  const named = [schema.properties, $defs, definitions]
    .filter(isJsonObject)
    .flatMap((members) => Object.entries(members))
  return [
    ...([type].flat().includes('array') && items === undefined ? [path] : []),
    ...named.flatMap(([name, member]) => openArrays(member, path ? `${path}.${name}` : name)),
    ...openArrays(items, `${path}[]`),
    ...[anyOf, oneOf, allOf].flat().flatMap((branch) => openArrays(branch, path)),
  ]
}
