import { isJsonObject, type JsonObject } from '../../base/json.ts'
import { Undecided } from '../budget.ts'
import { activeKeywords, forbidsAll, isSchema, listOf, type Schema, typesOf } from '../keywords.ts'
import { References } from '../references.ts'
import { describeWrongType, quote } from '../wording.ts'
import { compileArray } from './arrays.ts'
import { compileReferences, within } from './links.ts'
import { compileObject } from './objects.ts'
import { ACCEPT, allOf, type Check, type Compiler, type Evaluated } from './run.ts'
import { compileNumber, compileString, compileValues, maskOf, typeBitOf } from './scalars.ts'
import { compileUnion } from './unions.ts'

const REJECT: Check = (_, run) => run.fail('is not allowed')

/** Turns a schema into closures, so no code is generated from what a publisher wrote. */
export function compileSchema(root: Schema, isLenient = false): Check {
  const references = new References(root)
  const compiled = new Map<JsonObject, Check>()
  const compiler: Compiler = {
    references,
    dialect: references.dialect,
    isLenient,
    compile(schema) {
      if (forbidsAll(schema)) return REJECT
      if (!isJsonObject(schema)) return ACCEPT
      let check = compiled.get(schema)
      if (!check) {
        check = compileKeywords(schema, compiler)
        if (schema.$id !== undefined && references.isDynamic) check = within(references.resourceOf(schema), check)
        if (isLenient && (schema.nullable === true || schema.default === null)) check = orNull(check)
        compiled.set(schema, check)
      }
      return check
    },
    resolve(reference, holder) {
      const target = references.resolve(reference, holder)
      if (target === undefined) throw new Undecided(`the schema's reference ${quote(reference)} leads nowhere`)
      return target
    },
  }
  return compiler.compile(root)
}

function compileKeywords(holder: JsonObject, compiler: Compiler): Check {
  const schema = activeKeywords(holder, compiler.dialect)
  const types = typesOf(schema)
  const mask = maskOf(types)
  const values = compileValues(schema)
  const allows = (type: string): boolean => !types || types.includes(type)
  const string = allows('string') && compileString(schema, compiler)
  const number = (allows('number') || allows('integer')) && compileNumber(schema)
  const array = allows('array') && compileArray(schema, compiler)
  const object = allows('object') && compileObject(schema, compiler)
  const own: Check = (value, run, evaluated) => {
    run.spend(1)
    if (values && !values(value, run)) return false
    if (!(mask & typeBitOf(value))) return !run.hasEnough && run.fail(describeWrongType(types!, value))
    if (typeof value === 'string') return !string || string(value, run)
    if (typeof value === 'number' || typeof value === 'bigint') return !number || number(value, run)
    if (Array.isArray(value)) return !array || array(value, run, evaluated)
    return !object || !isJsonObject(value) || object(value, run, evaluated)
  }
  const check = allOf([
    own,
    compileReferences(schema, holder, compiler),
    ...listOf(schema.allOf).map((part) => compiler.compile(part)),
    compileUnion('anyOf', schema, compiler),
    compileUnion('oneOf', schema, compiler),
    negation(schema, compiler),
    condition(schema, compiler),
  ])!
  return withUnevaluated(check, schema, compiler)
}

function orNull(check: Check): Check {
  return (value, run, evaluated) => value === null || check(value, run, evaluated)
}

function negation({ not }: JsonObject, compiler: Compiler): Check | undefined {
  if (!isSchema(not)) return undefined
  const check = compiler.compile(not)
  const describe = (): string => `must not fit the schema ${quote(not)}`
  return (value, run) => !run.passes(check, value) || run.fail(describe)
}

function condition(schema: JsonObject, compiler: Compiler): Check | undefined {
  if (!isSchema(schema.if)) return undefined
  const test = compiler.compile(schema.if)
  const whenTrue = compiler.compile(schema.then)
  const whenFalse = compiler.compile(schema.else)
  return (value, run, evaluated) => (run.passes(test, value, evaluated) ? whenTrue : whenFalse)(value, run, evaluated)
}

function withUnevaluated(check: Check, schema: JsonObject, compiler: Compiler): Check {
  if (schema.unevaluatedItems === undefined && schema.unevaluatedProperties === undefined) return check
  const [items, properties] = [schema.unevaluatedItems, schema.unevaluatedProperties].map((rest) =>
    isSchema(rest) ? compiler.compile(rest) : undefined,
  )

  return (value, run, outer) => {
    const rest = Array.isArray(value) ? items : isJsonObject(value) ? properties : undefined
    if (!rest) return check(value, run, outer)
    const evaluated: Evaluated = new Set()
    if (!check(value, run, evaluated)) return false
    let valid = true
    for (const [key, member] of Array.isArray(value) ? value.entries() : Object.entries(value as JsonObject)) {
      if (member === undefined || evaluated.has(key)) continue
      evaluated.add(key)
      if (run.enter(key, rest, member)) continue
      if (run.hasEnough) return false
      valid = false
    }
    run.merge(evaluated, outer)
    return valid
  }
}
