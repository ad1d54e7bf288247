import { isJsonObject, isNestedDeeperThan, stringifyJson, type JsonObject } from '../../base/json.ts'
import { DEFAULT_LIMITS } from '../../base/limits.ts'
import { claimName } from '../../schema/loose/rebuild.ts'
import { propertiesOf, requiredOf } from './merge.ts'
import { placeholderRemover } from './placeholders.ts'
import { portableSchema } from './portable.ts'
import { strictSchema, type SchemaSize, type StrictRules } from './strict.ts'

/** An input schema as one provider takes it. */
export interface Projection {
  readonly schema: { type: 'object'; [keyword: string]: unknown }
  /** Present if the schema is in the provider's strict subset. */
  readonly strict?: SchemaSize
  /** From arguments written for this schema to arguments for the original. */
  readonly restore: (args: unknown) => unknown
}

export interface ProviderRules {
  /** The top-level keys that the provider takes. Others are renamed. */
  readonly keys?: RegExp
  readonly strict?: StrictRules
}

export type Projector = (original: JsonObject) => Projection

/** Each schema object is projected once. */
export function projector(rules: ProviderRules = {}): Projector {
  const known = new WeakMap<JsonObject, Projection>()
  return (original) => {
    let projection = known.get(original)
    if (!projection) known.set(original, (projection = projectOrOpen(original, rules)))
    return projection
  }
}

/** An offer's schema has its `type` already. It stays the same object, by which its other projections are remembered. */
export const unchanged: Projector = (schema) => ({ schema: schema as Projection['schema'], restore: (args) => args })

/** A chain of thousands of references overflows the stack, and one such tool must not fail the turn. */
function projectOrOpen(original: JsonObject, rules: ProviderRules): Projection {
  try {
    return project(original, rules)
  } catch (error) {
    if (error instanceof RangeError) return unchanged({ type: 'object', properties: {} })
    throw error
  }
}

function project(original: JsonObject, rules: ProviderRules): Projection {
  // Providers' SDKs cannot write a bigint, which a bound such as 2^63 - 1 is.
  const portable = portableSchema(JSON.parse(stringifyJson(original)) as JsonObject)
  const aliases = aliasesFor(Object.keys(propertiesOf(portable)), rules.keys)
  const originals = new Map([...aliases].map(([key, alias]) => [alias, key]))
  const loose = aliases.size > 0 ? withAliases(portable, aliases) : portable
  const strict = rules.strict && strictSchema(loose, rules.strict)
  const withoutPlaceholders = strict && strict.omissible.size > 0 ? placeholderRemover(strict) : undefined
  return {
    schema: { ...(strict?.schema ?? loose), type: 'object' },
    strict: strict?.size,
    restore(args) {
      if (!isJsonObject(args)) return args
      const canClean = withoutPlaceholders && !isNestedDeeperThan(DEFAULT_LIMITS.nesting, args)
      const sent = canClean ? withoutPlaceholders(args) : args
      return originals.size > 0 ? renameKeys(sent, originals) : sent
    },
  }
}

function aliasesFor(keys: readonly string[], allowed: RegExp | undefined): Map<string, string> {
  const taken = new Set(keys)
  return new Map(keys.filter((key) => allowed?.test(key) === false).map((key) => [key, claimName(key, taken)]))
}

function withAliases(schema: JsonObject, aliases: ReadonlyMap<string, string>): JsonObject {
  return {
    ...schema,
    properties: renameKeys(propertiesOf(schema), aliases),
    required: requiredOf(schema).map((key) => aliases.get(key) ?? key),
  }
}

function renameKeys(object: JsonObject, names: ReadonlyMap<string, string>): JsonObject {
  return Object.fromEntries(Object.entries(object).map(([key, value]) => [names.get(key) ?? key, value]))
}
