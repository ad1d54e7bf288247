import { isJsonObject, objectOf, type JsonObject } from '../../../base/json.ts'
import { type Effect, EFFECTS } from '../../../base/tool.ts'
import { differingKeys } from '../../same-json.ts'
import { type ToolChange, withBump } from './change.ts'

/** Fields that say which tool this is, and those that are compared on their own. */
const NOT_DOCUMENTATION = new Set(['name', 'id', 'version', 'inputSchema', 'outputSchema'])

interface Assurance {
  /** The field that states it, and the key inside that. */
  readonly path: readonly [string, string]
  readonly isMade: (tool: JsonObject) => boolean
  readonly whenWithdrawn: string
}

const hint = (tool: JsonObject, key: string): unknown =>
  isJsonObject(tool.annotations) ? tool.annotations[key] : undefined
const isReadOnly = (tool: JsonObject): boolean => hint(tool, 'readOnlyHint') === true
const taskSupport = (tool: JsonObject): unknown =>
  (isJsonObject(tool.execution) && tool.execution.taskSupport) || 'forbidden'

// An absent hint has MCP's default, which is the unsafe one. A read-only tool is neither destructive nor harmed by a repeat.
const ASSURANCES: readonly Assurance[] = [
  {
    path: ['annotations', 'readOnlyHint'],
    isMade: isReadOnly,
    whenWithdrawn: 'The tool is no longer marked read-only.',
  },
  {
    path: ['annotations', 'destructiveHint'],
    isMade: (tool) => isReadOnly(tool) || hint(tool, 'destructiveHint') === false,
    whenWithdrawn: 'The tool may now be destructive.',
  },
  {
    path: ['annotations', 'idempotentHint'],
    isMade: (tool) => isReadOnly(tool) || hint(tool, 'idempotentHint') === true,
    whenWithdrawn: 'The tool is no longer marked safe to repeat.',
  },
  {
    path: ['annotations', 'openWorldHint'],
    isMade: (tool) => hint(tool, 'openWorldHint') === false,
    whenWithdrawn: 'The tool may now reach outside systems.',
  },
  {
    path: ['execution', 'taskSupport'],
    isMade: (tool) => taskSupport(tool) !== 'required',
    whenWithdrawn: 'The tool can now be called only as a task.',
  },
  {
    path: ['execution', 'taskSupport'],
    isMade: (tool) => taskSupport(tool) !== 'forbidden',
    whenWithdrawn: 'The tool can no longer be called as a task.',
  },
]

/** The changes outside a tool's schemas: a weaker effect or safety hint breaks, and all else is documentation. */
export function compareFields(before: JsonObject, after: JsonObject): ToolChange[] {
  return differingKeys(before, after, (field) => !NOT_DOCUMENTATION.has(field)).flatMap((field) => {
    const withdrawn = ASSURANCES.filter(({ path, isMade }) => path[0] === field && isMade(before) && !isMade(after))
    const breaks = withdrawn.map(({ path, whenWithdrawn }) => behaviour(path.join('.'), whenWithdrawn))
    if (breaks.length > 0) return breaks
    const rebound = field === 'http' ? methodChanges(objectOf(before.http).method, objectOf(after.http).method) : []
    if (rebound.length > 0) return rebound
    if (field !== 'effect') return documentation(field, describeField(field, before, after))
    const [was, is] = [effectOf(before), effectOf(after)]
    if (was === is) return documentation(field, `The tool's effect is stated differently, and is still ${is}.`)
    const message = `The tool's effect went from ${was} to ${is}.`
    return EFFECTS.indexOf(is) > EFFECTS.indexOf(was) ? behaviour(field, message) : documentation(field, message)
  })
}

/** How much an HTTP method may do. One that is not named here writes. */
const HARM: Readonly<Record<string, number>> = { GET: 0, HEAD: 0, OPTIONS: 0, DELETE: 2 }

/** Another HTTP method is another action. It is a break where it may do more harm, and otherwise cannot be decided. */
export function methodChanges(before: unknown, after: unknown): ToolChange[] {
  if (typeof before !== 'string' || typeof after !== 'string') return []
  const [was, is] = [before.toUpperCase(), after.toUpperCase()]
  if (was === is) return []
  const verdict = (HARM[is] ?? 1) > (HARM[was] ?? 1) ? 'breaking' : 'unknown'
  return [{ ...behaviour('http.method', `The HTTP method went from ${was} to ${is}.`), verdict }]
}

function describeField(field: string, before: JsonObject, after: JsonObject): string {
  const name = field === 'http' ? 'http binding' : field
  if (before[field] === undefined) return `The tool now states its ${name}.`
  return after[field] === undefined ? `The tool no longer states its ${name}.` : `The tool's ${name} changed.`
}

function effectOf(tool: JsonObject): Effect {
  return EFFECTS.find((effect) => effect === tool.effect) ?? 'write'
}

function behaviour(path: string, message: string): ToolChange {
  return withBump({ class: 'behaviour-changed', side: 'tool', path, verdict: 'breaking', message })
}

function documentation(path: string, message: string): ToolChange {
  return withBump({ class: 'documentation', side: 'tool', path, verdict: 'compatible', message })
}
