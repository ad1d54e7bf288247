import * as z from 'zod'
import { ToolcribError } from '../base/errors.ts'
import { stringifyJson } from '../base/json.ts'
import { truncate } from '../base/truncate.ts'
import { EACH_ITEM, isWithin, parsePath, type Path } from './path.ts'

export const MOST_STEPS = 200

const pathField = z
  .string()
  .max(1000)
  .refine((text) => parsePath(text) !== undefined, 'Write a path such as amount, total.cents or items[].sku.')

export const CONVERSIONS = ['string', 'number', 'integer', 'boolean'] as const

/** The closed set of steps. Each is named for its first key, which holds the path that it acts on. */
const STEP_SPECS = {
  move: z.strictObject({
    move: pathField.describe('Renames a key, or moves it into or out of an object.'),
    to: pathField.describe('Where the value goes. The place must be free.'),
  }),
  scale: z.strictObject({
    scale: pathField.describe('Multiplies a number, in exact decimals.'),
    by: z.number().positive().describe('The factor, such as 100 or 0.01.'),
  }),
  set: z.strictObject({
    set: pathField.describe('Gives a key a value where it is absent.'),
    value: z.unknown().optional().describe('The value. A suggestion leaves it out where only a person knows it.'),
  }),
  map: z.strictObject({
    map: pathField.describe('Replaces some values with others. A value that is not listed stays.'),
    values: z.record(z.string(), z.unknown()).describe('The replacement of each value, such as open: OPEN.'),
  }),
  wrap: z.strictObject({ wrap: pathField.describe('Puts a single value into a list.') }),
  unwrap: z.strictObject({ unwrap: pathField.describe('Takes the only item out of a list.') }),
  convert: z.strictObject({
    convert: pathField.describe('Writes a value in another type, such as 7 as "7".'),
    to: z.enum(CONVERSIONS).describe('The type.'),
  }),
  drop: z.strictObject({ drop: pathField.describe('Leaves a key out. This is lossy.') }),
  compute: z.strictObject({
    compute: pathField.describe('Gives a key the value of an expression. This is checked at each call, never proved.'),
    cel: z.string().min(1).describe('A CEL expression over args, or over result in the steps for a result.'),
  }),
}

export type StepKind = keyof typeof STEP_SPECS

export type Step = z.infer<(typeof STEP_SPECS)[StepKind]>

const STEP_KINDS = Object.keys(STEP_SPECS) as StepKind[]

const stepSpec = z.union(Object.values(STEP_SPECS))

export const stepsFields = {
  arguments: z.array(stepSpec).max(MOST_STEPS).optional().describe('The steps from an old call to a new one.'),
  result: z.array(stepSpec).max(MOST_STEPS).optional().describe('The steps from a new result to an old one.'),
}

/** What a bridge does, whichever tools and versions it is for. */
export interface BridgeSteps {
  readonly arguments?: readonly Step[] | undefined
  readonly result?: readonly Step[] | undefined
}

export type BridgeSide = keyof BridgeSteps

/** A step's kind, and the path that it acts on. */
export function subjectOf(step: Step): { kind: StepKind; path: string } {
  const kind = STEP_KINDS.find((each) => each in step)!
  return { kind, path: (step as Record<StepKind, string>)[kind] }
}

/** Where the value at a path is after these steps. Undefined if one of them drops it. */
export function follow(steps: readonly Step[], path: Path): Path | undefined {
  for (const step of steps) {
    const subject = parsePath(subjectOf(step).path)!
    if (!isWithin(path, subject)) continue
    const inner = path.slice(subject.length)
    if ('drop' in step) return undefined
    if ('move' in step) path = [...parsePath(step.to)!, ...inner]
    if ('wrap' in step && inner.length > 0) path = [...subject, EACH_ITEM, ...inner]
    if ('unwrap' in step) path = [...subject, ...inner.slice(1)]
  }
  return path
}

/** Whether a step is a `set` whose value a person has yet to give. */
export function isBlank(step: Step): boolean {
  return 'set' in step && step.value === undefined
}

/** A step as it is written in a file, on one line: `{ move: amount, to: amount_cents }`. */
export function writeStep(step: Step): string {
  const write = (value: unknown, key: string) =>
    key !== 'value' && typeof value === 'string' && /^(?!(?:null|true|false)$)[a-z_][\w.-]*$/i.test(value)
      ? value
      : stringifyJson(value)
  const fields = Object.entries(step).filter(([, value]) => value !== undefined)
  return `{ ${fields.map(([key, value]) => `${key}: ${write(value, key)}`).join(', ')} }`
}

/** How messages name a step: `arguments[0] { move: amount, to: amount_cents }`. */
export function nameStep(side: BridgeSide, index: number, step: Step): string {
  return `${side}[${index}] ${truncate(writeStep(step))}`
}

/** The refusal of a bridge for one of its steps. The witness is a call or a result that shows the fault. */
export function badStep(step: string, problem: string, witness?: unknown): ToolcribError {
  const example = witness === undefined ? '' : ` Witness: ${truncate(stringifyJson(witness), 400)}`
  return new ToolcribError('invalid', 'invalid_bridge', `The step ${step} ${problem}${example}`, {
    details: { step, witness },
  })
}
