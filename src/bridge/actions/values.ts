// The steps that change a value where it is. They leave an absent key absent, and all but `map` leave null as it is.
import { tryParseJson, type JsonObject } from '../../base/json.ts'
import { multiply } from '../../schema/decimal.ts'
import { isNumeric, itemSchemas, isSchema, kindOf, type Schema, typesOf, valuesOf } from '../../schema/keywords.ts'
import { sameJson } from '../../schema/same-json.ts'
import { quote } from '../../schema/wording.ts'
import type { Edit, Path } from '../path.ts'
import { joinForms, type SchemaDocument } from '../schema-document.ts'
import type { Slot } from '../slots.ts'
import type { CONVERSIONS } from '../steps.ts'
import { type Action, attempt, Unfit } from './action.ts'

const ALL_TYPES = ['array', 'boolean', 'null', 'number', 'object', 'string']
const BOUNDS = ['minimum', 'maximum', 'exclusiveMinimum', 'exclusiveMaximum']

/** Takes each form of one type, and gives the schemas of what becomes of its values. */
type FormImage = (form: JsonObject, type: string) => Schema[]

/** Where a form has only a few values, each of them is edited. `image` is asked about the other forms. */
function imageByForm(document: SchemaDocument, slot: Slot, edit: Edit, image: FormImage): Slot {
  const { notes, forms } = document.split(slot.schema)
  const values: unknown[] = []
  const images = forms.flatMap(({ nullable, ...whole }) =>
    (typesOf({ ...whole, nullable }) ?? ALL_TYPES).flatMap((type) => {
      const form = { ...whole, type }
      const few = valuesOf(form) ?? (type === 'null' ? [null] : type === 'boolean' ? [true, false] : undefined)
      if (!few) return image(form, type)
      values.push(...few.filter(document.tester(form)).map((value) => attempt(edit, value)))
      return []
    }),
  )
  return { schema: joinForms({ notes, forms: [...images, oneOfValues(values)] }), required: slot.required }
}

function oneOfValues(values: readonly unknown[]): Schema {
  const listed = values.filter((value) => value !== undefined)
  const types = [...new Set(listed.map(kindOf))]
  return listed.length > 0 && { type: types.length === 1 ? types[0] : types, enum: [...new Set(listed)] }
}

function valueAction(
  document: SchemaDocument,
  path: Path,
  { edit, image, undo, failsOn }: Omit<Action, 'path' | 'image'> & { image: FormImage },
): Action {
  const ifPresent = (change: Edit) => (value: unknown) =>
    value === undefined || value === null ? value : change(value)
  return {
    path,
    edit: ifPresent(edit),
    undo: ifPresent(undo),
    image: (slot) => imageByForm(document, slot, ifPresent(edit), image),
    failsOn,
  }
}

export function scale(document: SchemaDocument, path: Path, factor: number): Action {
  return valueAction(document, path, {
    edit(value) {
      if (!isNumeric(value)) throw new Unfit(`cannot scale ${quote(value)}, which is not a number`)
      return multiply(value, factor)
    },
    undo: (value) => (isNumeric(value) ? Number((Number(value) / factor).toPrecision(15)) : value),
    failsOn: { not: { type: ['number', 'null'] } },
    image(form, type) {
      if (type !== 'number' && type !== 'integer') return []
      const scaled: JsonObject = { ...form, type: 'number' }
      for (const bound of BOUNDS) if (isNumeric(form[bound])) scaled[bound] = multiply(form[bound], factor)
      const isStepped = isNumeric(form.multipleOf) && (type === 'number' || Number.isInteger(form.multipleOf))
      const step = isStepped ? (form.multipleOf as number) : type === 'integer' ? 1 : undefined
      if (step !== undefined) scaled.multipleOf = multiply(step, factor)
      return [scaled]
    },
  })
}

/** A key of `values` is text, and also stands for the number, boolean or null that is written so. */
export function map(document: SchemaDocument, path: Path, values: JsonObject): Action {
  const pairs = Object.entries(values).flatMap(([text, replacement]): [unknown, unknown][] => {
    const parsed = tryParseJson(text)
    const isScalar = parsed === null || isNumeric(parsed) || typeof parsed === 'boolean'
    return [text, ...(isScalar ? [parsed] : [])].map((value) => [value, replacement])
  })
  const table = new Map(pairs)
  const edit = (value: unknown) => (table.has(value) ? table.get(value) : value)
  const possible = new Set<unknown>()
  const image: FormImage = (form) => {
    const replaced = [...table.keys()].filter(document.tester(form))
    return replaced.length > 0 ? [{ ...form, not: { enum: replaced } }, oneOfValues(replaced.map(edit))] : [form]
  }
  return {
    path,
    edit,
    undo: (value) => (pairs.find(([from, to]) => possible.has(from) && sameJson(to, value)) ?? [value])[0],
    image(slot) {
      for (const value of [...table.keys()].filter(document.tester(slot.schema))) possible.add(value)
      return imageByForm(document, slot, edit, image)
    },
  }
}

/** A value that is a list already stays as it is. */
export function wrap(document: SchemaDocument, path: Path): Action {
  return valueAction(document, path, {
    edit: (value) => (Array.isArray(value) ? (value as unknown[]) : [value]),
    undo: (value) => (Array.isArray(value) && value.length === 1 ? (value[0] as unknown) : value),
    image: (form, type) => [type === 'array' ? form : { type: 'array', items: form, minItems: 1, maxItems: 1 }],
  })
}

/** A value that is no list stays as it is. */
export function unwrap(document: SchemaDocument, path: Path): Action {
  return valueAction(document, path, {
    edit(value) {
      if (!Array.isArray(value)) return value
      if (value.length !== 1) throw new Unfit(`needs a list of one item, and this one has ${value.length}`)
      return value[0] as unknown
    },
    undo: (value) => [value],
    failsOn: { type: 'array', not: { minItems: 1, maxItems: 1 } },
    image(form, type) {
      if (type !== 'array') return [form]
      const { prefix, rest } = itemSchemas(form)
      const first = prefix[0] ?? rest
      return [isSchema(first) ? first : true]
    },
  })
}

// Only texts that read back the same, so that "007" and 7 never become one value.
const TEXTS = {
  integer: /^(?:0|-?[1-9][0-9]*)$/,
  number: /^-?(?:0|[1-9][0-9]*)(?:\.[0-9]+)?$/,
  boolean: /^(?:true|false)$/,
}
const LONGEST_NUMBER = 300

function toText(value: unknown): unknown {
  // From 1e21 on, `String` writes an exponent.
  if (typeof value === 'number' && Math.abs(value) >= 1e21) return value.toLocaleString('en', { useGrouping: false })
  return isNumeric(value) || typeof value === 'boolean' ? String(value) : undefined
}

export function convert(document: SchemaDocument, path: Path, to: (typeof CONVERSIONS)[number]): Action {
  const fromText = (text: string) =>
    to !== 'string' && text.length <= LONGEST_NUMBER && TEXTS[to].test(text) ? tryParseJson(text) : undefined
  const isRight = (value: unknown) =>
    to === 'integer' ? Number.isInteger(value) || typeof value === 'bigint' : kindOf(value) === to
  const convertible =
    to === 'string'
      ? [{ type: ['number', 'boolean'] }]
      : [{ type: 'string', pattern: TEXTS[to].source, maxLength: LONGEST_NUMBER }]
  return valueAction(document, path, {
    edit(value) {
      if (isRight(value)) return value
      const converted = to === 'string' ? toText(value) : typeof value === 'string' ? fromText(value) : undefined
      if (converted === undefined) throw new Unfit(`cannot convert ${quote(value)} to the type ${to}`)
      return converted
    },
    undo: (value) => (typeof value === 'string' ? (tryParseJson(value) ?? value) : (toText(value) ?? value)),
    failsOn: { not: { anyOf: [{ type: [to, 'null'] }, ...convertible] } },
    image(form, type) {
      if (type === to || (type === 'integer' && to === 'number')) return [form]
      if (type === 'number' && to === 'integer') return [{ ...form, type: to }]
      if (type === 'string') return [{ type: to }]
      if (to !== 'string' || (type !== 'integer' && type !== 'number')) return []
      const sign = isNumeric(form.minimum) && form.minimum >= 0 ? '' : '-?'
      const fraction = type === 'number' ? '(\\.[0-9]+)?(e-[0-9]+)?' : ''
      return [{ type: 'string', pattern: `^${sign}(0|[1-9][0-9]*)${fraction}$` }]
    },
  })
}
