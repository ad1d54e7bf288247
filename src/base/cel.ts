import type * as Cel from '@bufbuild/cel'
import { loadCel } from '#packages'
import { isJsonObject, parseJson } from './json.ts'

const TYPE_NAMES = ['bool', 'bytes', 'double', 'int', 'list', 'map', 'null_type', 'string', 'type', 'uint']

/** The variables that an expression may use, each with its fields if it has only certain ones. */
type Variables = Readonly<Record<string, readonly string[] | undefined>>

type Values = Readonly<Record<string, unknown>>

export interface CompiledExpression {
  /** The fields of a variable that it reads by name. */
  fieldsOf(variable: string): string[]
  /** An error, or any value but true, is false. */
  holds(values: Values): boolean
  /** Its value as JSON. Throws for an error, and for a value that JSON does not have. */
  json(values: Values): unknown
}

type Expression = ReturnType<typeof Cel.parse>['expr']

/** Throws a plain error, whose message says what is wrong with the text. */
export function compileExpression(text: string, variables: Variables): CompiledExpression {
  // CEL takes longer to load than the rest of toolcrib, and most users write none.
  const cel = loadCel()
  const environment = cel.celEnv()
  const parsed = cel.parse(text)
  const expressions = [...expressionsIn(parsed.expr)]
  checkNames(expressions, variables, (name) => environment.funcs.find(name) !== undefined)
  const plan = cel.plan(environment, parsed)
  const evaluate = (values: Values) =>
    plan(Object.fromEntries(Object.entries(values).map(([name, value]) => [name, toCel(value)])))
  const accesses = expressions.map(fieldAccess)
  return {
    fieldsOf: (variable) => [...new Set(accesses.flatMap((access) => (access?.[0] === variable && access[1]) || []))],
    holds: (values) => evaluate(values) === true,
    json: (values) => fromCel(cel, evaluate(values)),
  }
}

function fromCel(cel: typeof Cel, value: unknown): unknown {
  if (cel.isCelError(value)) throw value
  if (cel.isCelUint(value)) return fromCel(cel, value.value)
  if (typeof value === 'bigint') return parseJson(String(value))
  if (cel.isCelList(value)) return [...value].map((item) => fromCel(cel, item))
  if (cel.isCelMap(value))
    return Object.fromEntries([...value].map(([key, member]) => [String(fromCel(cel, key)), fromCel(cel, member)]))
  if (value === null || typeof value === 'string' || typeof value === 'boolean' || Number.isFinite(value)) return value
  throw new Error('its value is not one that JSON has')
}

// The evaluator reads a plain object with a "$typeName" or "constructor" key as something else.
function toCel(value: unknown): Cel.CelInput {
  if (Array.isArray(value)) return value.map(toCel)
  if (!isJsonObject(value)) return value as Cel.CelInput
  return new Map(Object.entries(value).flatMap(([key, member]) => (member === undefined ? [] : [[key, toCel(member)]])))
}

function* expressionsIn(node: unknown): Iterable<Expression> {
  if (typeof node !== 'object' || node === null) return
  if ('exprKind' in node) yield node as Expression
  for (const member of Object.values(node)) yield* expressionsIn(member)
}

/** Throws on an unknown name, which CEL itself would report only when a call is made. */
function checkNames(
  expressions: readonly Expression[],
  variables: Variables,
  isFunction: (name: string) => boolean,
): void {
  const known = new Set<string>([...Object.keys(variables), ...TYPE_NAMES])
  for (const { exprKind: node } of expressions) {
    if (node.case === 'comprehensionExpr')
      known.add(node.value.iterVar).add(node.value.iterVar2).add(node.value.accuVar)
  }
  for (const expression of expressions) {
    const node = expression.exprKind
    if (node.case === 'identExpr' && !known.has(node.value.name)) {
      throw new Error(`"${node.value.name}" is unknown. Use ${Object.keys(variables).join(', ')}.`)
    }
    if (node.case === 'callExpr' && /^[a-z]/i.test(node.value.function) && !isFunction(node.value.function)) {
      throw new Error(`there is no function "${node.value.function}".`)
    }
    const [variable = '', field] = fieldAccess(expression) ?? []
    const fields = Object.hasOwn(variables, variable) ? variables[variable] : undefined
    if (field !== undefined && fields && !fields.includes(field))
      throw new Error(`${variable} has no "${field}". It has ${fields.join(', ')}.`)
  }
}

/** Reads `a.b`, `a["b"]` and `"b" in a`. */
function fieldAccess({
  exprKind: node,
}: Expression): [variable: string | undefined, field: string | undefined] | undefined {
  if (node.case === 'selectExpr') return [identifier(node.value.operand), node.value.field]
  if (node.case !== 'callExpr') return undefined
  const [left, right] = node.value.args
  if (node.value.function === '_[_]') return [identifier(left), stringConstant(right)]
  return node.value.function === '@in' ? [identifier(right), stringConstant(left)] : undefined
}

function identifier(expression: Expression | undefined): string | undefined {
  return expression?.exprKind.case === 'identExpr' ? expression.exprKind.value.name : undefined
}

function stringConstant(expression: Expression | undefined): string | undefined {
  const constant = expression?.exprKind.case === 'constExpr' ? expression.exprKind.value.constantKind : undefined
  return constant?.case === 'stringValue' ? constant.value : undefined
}
