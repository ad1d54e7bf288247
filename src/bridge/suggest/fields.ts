import type { JsonObject } from '../../base/json.ts'
import { entriesOf, isSchema, itemSchemas, kindOf, type Schema, typesOf, valuesOf } from '../../schema/keywords.ts'
import { EACH_ITEM, type Path, writePath } from '../path.ts'
import { SchemaDocument } from '../schema-document.ts'
import { allows, memberSlot } from '../slots.ts'

const DEEPEST = 8
const MOST_FIELDS = 1000

/** What a schema says of one place, over all of its forms. */
export interface Field {
  readonly path: Path
  readonly parent: Field | undefined
  readonly children: Field[]
  /** Whether each object that can hold it does. */
  readonly required: boolean
  /** Whether every form of its object declares it. */
  readonly isInEveryForm: boolean
  /** Without null. Undefined where any type will do. */
  readonly types: readonly string[] | undefined
  /** The values that `enum` or `const` lists, in any form. */
  readonly values: readonly unknown[]
  /** Whether it is an object that takes any key, and whether it rejects those that it does not list. */
  readonly isFreeForm: boolean
  readonly isClosed: boolean
  readonly description: string
  readonly default: unknown
  accepts(value: unknown): boolean
}

/** The fields of a schema by their paths, the shallow ones first. The whole has the empty path. */
export function fieldsOf(root: JsonObject): Map<string, Field> {
  const document = new SchemaDocument(root)
  const fields = new Map<string, Field>()
  type Place = Pick<Field, 'path' | 'parent' | 'required' | 'isInEveryForm'> & { readonly schema: Schema }
  const places: Place[] = [{ path: [], parent: undefined, required: true, isInEveryForm: true, schema: document.top }]
  for (const { schema, ...place } of places) {
    const { notes, forms } = document.split(schema)
    const objects = forms.filter((form) => allows(form, 'object'))
    const typeLists = forms.map(
      (form) => typesOf(form) ?? valuesOf(form)?.map(kindOf) ?? (form.properties && ['object']),
    )
    const { description = forms.find((form) => form.description)?.description } = notes
    const field: Field = {
      ...place,
      children: [],
      types: typeLists.every(Boolean)
        ? [...new Set(typeLists.flat() as string[])].filter((type) => type !== 'null')
        : undefined,
      values: forms.flatMap((form) => valuesOf(form) ?? []).filter((value) => value !== null),
      isFreeForm: objects.some(
        (form) => entriesOf(form.properties).length === 0 && memberSlot(form, '').schema !== false,
      ),
      isClosed: objects.length > 0 && objects.every((form) => form.additionalProperties === false),
      description: typeof description === 'string' ? description : '',
      default: notes.default,
      accepts: (value) => document.tester(schema)(value),
    }
    place.parent?.children.push(field)
    fields.set(writePath(place.path), field)
    if (place.path.length === DEEPEST || places.length > MOST_FIELDS) continue

    const anyOf = (schemas: readonly Schema[]): Schema =>
      new Set(schemas).size === 1 ? schemas[0]! : { ...document.notesOf(schemas[0]!), anyOf: schemas }
    for (const key of new Set(objects.flatMap((form) => entriesOf(form.properties).map(([name]) => name)))) {
      const slots = objects.map((form) => memberSlot(form, key))
      const declared = slots.map((slot) => slot.schema).filter((member) => member !== false)
      if (declared.length === 0) continue
      const [required, isInEveryForm] = [slots.every((slot) => slot.required), declared.length === slots.length]
      places.push({ path: [...place.path, key], parent: field, required, isInEveryForm, schema: anyOf(declared) })
    }
    const items = forms.filter((form) => typesOf(form)?.includes('array')).map((form) => itemSchemas(form).rest ?? true)
    if (items.length > 0) {
      const path: Path = [...place.path, EACH_ITEM]
      places.push({ path, parent: field, required: true, isInEveryForm: true, schema: anyOf(items.filter(isSchema)) })
    }
  }
  return fields
}

export function itemOf(field: Field): Field | undefined {
  return field.children.find(({ path }) => path.at(-1) === EACH_ITEM)
}

export function isKeyField({ path }: Field): boolean {
  return typeof path.at(-1) === 'string'
}

/** Whether a field takes values of this type. */
export function takes({ types }: Field, type: string): boolean {
  const isNumber = (name: string) => name === 'number' || name === 'integer'
  return !types || types.some((own) => own === type || (isNumber(own) && isNumber(type)))
}

export function isOnly({ types }: Field, type: string): boolean {
  return types?.length === 1 && types[0] === type
}
