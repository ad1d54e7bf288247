import type * as Cel from '@bufbuild/cel'
import { loadCel } from '#packages'
import { messageOf, ToolcribError } from '../base/errors.ts'
import { isJsonObject, type JsonObject } from '../base/json.ts'

const VARIABLES = ['args', 'caller', 'tool'] as const
const CALLER_FIELDS = ['consumer', 'subject', 'stage', 'tags']
const TOOL_FIELDS = ['id', 'version', 'effect']
const TYPE_NAMES = ['bool', 'bytes', 'double', 'int', 'list', 'map', 'null_type', 'string', 'type', 'uint']

/** A policy's CEL expression. */
export interface Condition {
  readonly text: string
  /** The top-level arguments that it reads. */
  readonly keys: readonly string[]
  /** An error, or any value but true, is false. */
  holds(facts: Record<(typeof VARIABLES)[number], JsonObject>): boolean
}

type Expression = ReturnType<typeof Cel.parse>['expr']

export function compileCondition(text: string): Condition {
  // CEL takes longer to load than the rest of toolcrib, and most users have no policy.
  const cel = loadCel()
  const environment = cel.celEnv()
  try {
    const parsed = cel.parse(text)
    const keys = argumentsRead([...expressionsIn(parsed.expr)], (name) => environment.funcs.find(name) !== undefined)
    const evaluate = cel.plan(environment, parsed)
    return {
      text,
      keys,
      holds: ({ args, caller, tool }) =>
        evaluate({ args: toCel(args), caller: toCel(caller), tool: toCel(tool) }) === true,
    }
  } catch (cause) {
    const message = `${JSON.stringify(text)} is not a valid CEL condition: ${messageOf(cause)}`
    throw new ToolcribError('invalid', 'invalid_condition', message, { cause })
  }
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

/** Also throws on an unknown name, which CEL itself would report only when a call is made. */
function argumentsRead(expressions: readonly Expression[], isFunction: (name: string) => boolean): string[] {
  const known = new Set<string>([...VARIABLES, ...TYPE_NAMES])
  for (const { exprKind: node } of expressions) {
    if (node.case === 'comprehensionExpr')
      known.add(node.value.iterVar).add(node.value.iterVar2).add(node.value.accuVar)
  }
  const keys = new Set<string>()
  for (const expression of expressions) {
    const node = expression.exprKind
    if (node.case === 'identExpr' && !known.has(node.value.name)) {
      throw new Error(`"${node.value.name}" is unknown. Use ${VARIABLES.join(', ')}.`)
    }
    if (node.case === 'callExpr' && /^[a-z]/i.test(node.value.function) && !isFunction(node.value.function)) {
      throw new Error(`there is no function "${node.value.function}".`)
    }
    const [variable, field] = fieldAccess(expression) ?? []
    const fields = variable === 'caller' ? CALLER_FIELDS : variable === 'tool' ? TOOL_FIELDS : undefined
    if (field === undefined) continue
    if (variable === 'args') keys.add(field)
    if (fields && !fields.includes(field))
      throw new Error(`${variable} has no "${field}". It has ${fields.join(', ')}.`)
  }
  return [...keys]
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
