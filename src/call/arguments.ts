import type { Rules } from '../access/policies.ts'
import type { Scope } from '../access/scope.ts'
import {
  holdsNonFinite,
  isJsonObject,
  isNestedDeeperThan,
  NON_FINITE,
  parseJson,
  type JsonObject,
} from '../base/json.ts'
import { skim } from '../base/large-json/deferred.ts'
import type { Limits } from '../base/limits.ts'
import type { Tool, ToolVersion } from '../registry/model.ts'
import { declares, undeclaredPaths } from '../schema/declared-keys.ts'
import { toPointer } from '../schema/pointer.ts'
import { schemaOfKey } from '../schema/schema-at.ts'
import type { Violation } from '../schema/validate.ts'
import { describeViolations, invalidArguments, Refusal } from './refusal.ts'
import { violationsUnder } from './validators.ts'

/** The arguments as an object that is safe to walk. */
export function readArguments(sent: unknown, limits: Limits): { args: JsonObject } | Refusal {
  if (sent === undefined) return { args: {} }
  if (!isJsonObject(sent)) return invalidArguments(describeNonObject(sent))
  const [[isTooDeep, hasNonFinite]] = skim(() => {
    const isDeep = isNestedDeeperThan(limits.nesting, sent)
    return [isDeep, !isDeep && holdsNonFinite(sent)]
  })
  if (isTooDeep)
    return invalidArguments(`The arguments are nested more than ${limits.nesting} levels deep (limits.nesting).`)
  return hasNonFinite ? invalidArguments(`The arguments hold ${NON_FINITE}.`) : { args: sent }
}

function describeNonObject(sent: unknown): string {
  if (typeof sent !== 'string')
    return `The arguments must be a JSON object, not ${Array.isArray(sent) ? 'an array' : JSON.stringify(typeof sent === 'bigint' ? Number(sent) : sent)}.`
  try {
    JSON.parse(sent)
    return 'The arguments are a string that holds JSON. Send the object itself, without quotes around it.'
  } catch (error) {
    return `The arguments are not valid JSON (${(error as Error).message}).`
  }
}

/** A key that the served version lacks and another version declares: the model has another interface in mind. */
export function strayKey(tool: Tool, served: ToolVersion, args: JsonObject): string | undefined {
  if (tool.versions.length === 1) return undefined
  const isElsewhere = (path: readonly (string | number)[]): boolean =>
    tool.versions.some(({ digest, definition }) => digest !== served.digest && declares(definition.inputSchema, path))
  return undeclaredPaths(served.definition.inputSchema, args, isElsewhere)[0]?.join('.')
}

/** Sets arguments from the caller's identity, over anything that the model sent. */
export function bindArguments(args: JsonObject, { bind }: Rules, scope: Scope): { args: JsonObject } | Refusal {
  for (const { policy, key, identity, declared } of bind) {
    if (!declared && !Object.hasOwn(args, key)) continue
    const value = scope.identity(identity)
    if (value === undefined) return missingIdentity(identity).by(policy)
    args = { ...args, [key]: value }
  }
  return { args }
}

// Only one spelling of each number, so that two identities never become one.
const INTEGER = /^(?:0|-?[1-9]\d*)$/

/** An identity is text, so a bound value becomes a number where the schema takes only that. */
export function checkArguments(
  version: ToolVersion,
  args: JsonObject,
  rules: Rules,
  isValidated = true,
): { args: JsonObject } | Refusal {
  const violations = isValidated
    ? violationsUnder(version, version.definition.inputSchema, args)
    : guardedViolations(version, args, rules)
  if (violations.length === 0) return { args }
  const misfit = rules.bind.find(
    ({ key, declared }) => declared && violations.some(({ path }) => path === toPointer([key])),
  )
  if (!misfit) return invalidArguments(describeViolations(violations))
  const value = args[misfit.key]
  if (typeof value === 'string' && INTEGER.test(value))
    return checkArguments(version, { ...args, [misfit.key]: parseJson(value) }, rules, isValidated)
  return new Refusal(
    'forbidden',
    `This tool cannot take the ${misfit.identity} that the host gave. No argument can mend that.`,
  ).by(misfit.policy)
}

/** Even with `validate: false`, what a policy reads is checked: `args.force != true` must not be passed by "true". */
function guardedViolations(version: ToolVersion, args: JsonObject, { bind, conditions }: Rules): Violation[] {
  const keys = new Set([...bind.map(({ key }) => key), ...conditions.flatMap(({ condition }) => condition.keys)])
  return [...keys].flatMap((key) => {
    const part = Object.hasOwn(args, key) && schemaOfKey(version.definition.inputSchema, key)
    const violations = part ? violationsUnder(version, part, args[key]) : []
    return violations.map((violation) => ({ ...violation, path: toPointer([key]) + violation.path }))
  })
}

function missingIdentity(identity: string): Refusal {
  return new Refusal(
    'forbidden',
    `This tool needs ${identity}, which the host did not give. No argument can supply it.`,
  )
}

// An upstream that is not told who the user is may answer as if to an administrator, so a missing value fails closed.
export function forwardedHeaders(forward: Record<string, string>, scope: Scope): Record<string, string> | Refusal {
  const headers: Record<string, string> = {}
  for (const [header, identity] of Object.entries(forward)) {
    const value = scope.identity(identity)
    if (value === undefined) return missingIdentity(identity)
    headers[header] = value
  }
  return headers
}
