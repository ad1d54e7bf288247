import { isJsonObject, type JsonObject } from '../../base/json.ts'
import { activeKeywords, entriesOf } from '../keywords.ts'
import { memberOf } from '../pointer.ts'
import { type Check, type Compiler, MAX_VIOLATIONS, type Run } from './run.ts'
import { describeValues, JsonSet, maskOf, typeBitOf, typesOf } from './scalars.ts'
import { describeWrongType, shorten } from './wording.ts'

const MAX_EXPLAINED = 4

interface Form {
  readonly check: Check
  /** The form's keywords, with those of what it refers to. */
  readonly outline: JsonObject
}

export function compileUnion(keyword: 'anyOf' | 'oneOf', schema: JsonObject, compiler: Compiler): Check | undefined {
  const branches = schema[keyword]
  if (!Array.isArray(branches)) return undefined
  const checks = branches.map((branch) => compiler.compile(branch))
  const enough = keyword === 'anyOf' ? 1 : 2
  let forms: Form[] | undefined
  return (value, run, evaluated) => {
    let fitting = 0
    run.spend(checks.length)
    for (const check of checks) {
      // Every form that fits adds to what is evaluated.
      if (run.passes(check, value, evaluated) && ++fitting >= enough && !evaluated) break
    }
    if (fitting > 1 && keyword === 'oneOf')
      return run.fail('fits more than one of the allowed forms, and must fit exactly one')
    if (fitting > 0) return true
    if (run.hasEnough) return false
    forms ??= checks.map((check, index) => ({ check, outline: outlineOf(branches[index], compiler) }))
    return explainMismatch(forms, value, run)
  }
}

function outlineOf(schema: unknown, compiler: Compiler, hops = 8): JsonObject {
  if (!isJsonObject(schema)) return {}
  const keywords = activeKeywords(schema, compiler.dialect)
  if (typeof keywords.$ref !== 'string' || hops === 0) return keywords
  return { ...outlineOf(compiler.resolve(keywords.$ref, schema), compiler, hops - 1), ...keywords }
}

function valuesOf(schema: unknown): readonly unknown[] | undefined {
  if (!isJsonObject(schema)) return undefined
  return schema.const === undefined ? (Array.isArray(schema.enum) ? schema.enum : undefined) : [schema.const]
}

/** Reports on the forms that the caller can have meant: those of the value's type whose tag, if they have one, fits. */
function explainMismatch(forms: readonly Form[], value: unknown, run: Run): false {
  if (forms.every(({ outline }) => valuesOf(outline))) {
    return run.fail(describeValues(forms.flatMap(({ outline }) => valuesOf(outline)!)))
  }
  const typed = forms.filter(({ outline }) => maskOf(typesOf(outline)) & typeBitOf(value))
  if (typed.length === 0) {
    return run.fail(describeWrongType([...new Set(forms.flatMap(({ outline }) => typesOf(outline)!))], value))
  }
  const wrongTags = typed.map(({ outline }) => wrongTagOf(outline, value, run))
  const key = wrongTags[0]?.key
  if (typed.length > 1 && key !== undefined && wrongTags.every((tag) => tag?.key === key)) {
    return run.fail(describeValues(wrongTags.flatMap((tag) => tag!.values)), key)
  }
  const tagged = typed.filter((_, index) => !wrongTags[index])
  return explainForms(tagged.length > 0 ? tagged : typed, value, run)
}

function wrongTagOf(outline: JsonObject, value: unknown, run: Run) {
  for (const [key, property] of entriesOf(outline.properties)) {
    const values = valuesOf(property)
    const given = memberOf(value, key)
    if (values?.length !== 1 || given === undefined) continue
    const allowed = new JsonSet()
    allowed.add(values[0])
    if (!allowed.has(given, run)) return { key, values }
  }
  return undefined
}

function explainForms(forms: readonly Form[], value: unknown, run: Run): false {
  // Explaining every form of every nested union would take exponential time, and nobody could read it.
  if (forms.length === 1 || run.ambiguity > 1) {
    run.violations!.push(...run.explain(forms[0]!.check, value).slice(0, MAX_VIOLATIONS - run.violations!.length))
    return false
  }
  run.ambiguity++
  const reasons = forms.slice(0, MAX_EXPLAINED).map(({ check }, index) => {
    const found = run.explain(check, value).slice(0, 3)
    return `(${index + 1}) ${shorten(found.map(({ path, message }) => `${path} ${message}`.trim()).join(', and '), 400)}`
  })
  run.ambiguity--
  const more = forms.length > MAX_EXPLAINED ? `; or one of ${forms.length - MAX_EXPLAINED} more forms` : ''
  return run.fail(`fits none of the allowed forms; correct it for one of them: ${reasons.join('; ')}${more}`)
}
