import { count } from '../../base/count.ts'
import { isJsonObject, type JsonObject } from '../../base/json.ts'
import { allInPlace } from '../in-place.ts'
import { dependenciesOf, entriesOf, forbidsAll, isNumeric, isSchema, listOf, typesOf, valuesOf } from '../keywords.ts'
import { matcherOf } from '../pattern.ts'
import { memberOf } from '../pointer.ts'
import { describeChoice, describeTypes, quote, quoteAll } from '../wording.ts'
import { ACCEPT, allOf, type Check, type Compiler } from './run.ts'

export function compileObject(schema: JsonObject, compiler: Compiler): Check<JsonObject> | undefined {
  return allOf([
    required(compiler.isLenient ? withoutDefaults(schema, compiler) : schema.required, schema, 'is required'),
    members(schema, compiler),
    size(schema),
    isSchema(schema.propertyNames) ? names(compiler.compile(schema.propertyNames)) : undefined,
    ...dependenciesOf(schema).map(([key, consequence]): Check<JsonObject> | undefined => {
      const check = Array.isArray(consequence)
        ? required(consequence, schema, `is required when ${quote(key)} is given`)
        : compiler.compile(consequence)
      return (object, run, evaluated) => {
        run.spend(1)
        return !check || !has(object, key) || check(object, run, evaluated)
      }
    }),
  ])
}

// A key set to `undefined`, as a local function may return, is one that JSON leaves out.
function has(object: JsonObject, key: string): boolean {
  return object[key] !== undefined && Object.hasOwn(object, key)
}

function keysOf(object: JsonObject): string[] {
  return Object.keys(object).filter((key) => object[key] !== undefined)
}

/** zod lists a key that has a default as required, since its output always has it. The server fills it in. */
function withoutDefaults(schema: JsonObject, { references }: Compiler): unknown[] {
  const keys = listOf(schema.required)
  // The key may be declared in a schema that this one extends.
  const declaring = keys.length > 0 ? allInPlace([schema], references, 'not') : []
  return keys.filter((key) => {
    const members = declaring.map(({ properties }) => memberOf(properties, String(key)))
    return allInPlace(members, references, 'not').every((part) => part.default === undefined)
  })
}

function required(list: unknown, schema: JsonObject, message: string): Check<JsonObject> | undefined {
  const keys = listOf(list).filter((key) => typeof key === 'string')
  if (keys.length === 0) return undefined
  const describe = (key: string): string => {
    const property = memberOf(schema.properties, key)
    if (!isJsonObject(property)) return message
    const values = valuesOf(property)
    if (values) return `${message} (${describeChoice(values)})`
    const types = typesOf(property)
    return types ? `${message} (${describeTypes(types)})` : message
  }
  return (object, run) => {
    let valid = true
    run.spend(keys.length)
    for (const key of keys) {
      if (has(object, key)) continue
      if (run.hasEnough) return false
      valid = run.fail(describe(key), key)
    }
    return valid
  }
}

function members(schema: JsonObject, compiler: Compiler): Check<JsonObject> | undefined {
  const named = new Map(entriesOf(schema.properties).map(([key, member]) => [key, compiler.compile(member)]))
  const patterned = entriesOf(schema.patternProperties).map(([source, member]) => ({
    source,
    matches: matcherOf(source, compiler.isLenient),
    check: compiler.compile(member),
  }))
  const other = otherMembers(schema, compiler)
  if (named.size === 0 && patterned.length === 0 && !other) return undefined
  return (object, run, evaluated) => {
    let valid = true
    const keys = Object.keys(object)
    run.spend(keys.length)
    for (const key of keys) {
      const member = object[key]
      if (member === undefined) continue
      let check = named.get(key)
      for (const pattern of patterned)
        if (pattern.matches(key, run) ?? run.guess(pattern.source)) check = allOf([check, pattern.check])
      check ??= other
      if (!check) continue
      evaluated?.add(key)
      if (run.enter(key, check, member)) continue
      if (run.hasEnough) return false
      valid = false
    }
    return valid
  }
}

function otherMembers(schema: JsonObject, compiler: Compiler): Check | undefined {
  const { additionalProperties } = schema
  if (!forbidsAll(additionalProperties)) {
    return isSchema(additionalProperties) ? compiler.compile(additionalProperties) : undefined
  }
  const describe = (): string => {
    const [keys = [], patterns = []] = [schema.properties, schema.patternProperties].map((map) =>
      entriesOf(map).flatMap(([key, member]) => (forbidsAll(member) ? [] : [key])),
    )
    const allowed = [keys.length > 0 && quoteAll(keys), patterns.length > 0 && `keys that match ${quoteAll(patterns)}`]
    return `is not a known key; allowed here: ${allowed.filter(Boolean).join(' and ') || 'none'}`
  }
  return (_, run) => run.fail(describe)
}

function size({ minProperties, maxProperties }: JsonObject): Check<JsonObject> | undefined {
  if (!isNumeric(minProperties) && !isNumeric(maxProperties)) return undefined
  return (object, run) => {
    const { length } = keysOf(object)
    run.spend(length)
    if (isNumeric(minProperties) && length < minProperties) {
      return run.fail(`must have at least ${count(minProperties, 'key')}`)
    }
    return (
      !isNumeric(maxProperties) ||
      length <= maxProperties ||
      run.fail(`must have at most ${count(maxProperties, 'key')}`)
    )
  }
}

function names(check: Check): Check<JsonObject> | undefined {
  if (check === ACCEPT) return undefined
  return (object, run) => {
    let valid = true
    for (const key of keysOf(object)) {
      if (run.passes(check, key)) continue
      if (run.hasEnough) return false
      valid = run.fail(`is a key whose name ${run.explain(check, key)[0]?.message}`, key)
    }
    return valid
  }
}
