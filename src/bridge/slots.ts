import { isJsonObject, type JsonObject } from '../base/json.ts'
import {
  entriesOf,
  forbidsAll,
  isSchema,
  itemSchemas,
  listOf,
  mapValues,
  type Schema,
  typesOf,
} from '../schema/keywords.ts'
import { matchesPattern } from '../schema/pattern.ts'
import { memberOf } from '../schema/pointer.ts'
import { EACH_ITEM, EACH_MEMBER, type Path, type Segment, withMember } from './path.ts'
import { joinForms, type SchemaDocument } from './schema-document.ts'

/** What a schema says of one place: which values it can hold, and whether it always holds one. */
export interface Slot {
  readonly schema: Schema
  readonly required: boolean
}

export const ABSENT: Slot = { schema: false, required: false }

export function allows(form: JsonObject, type: string): boolean {
  return typesOf(form)?.includes(type) ?? true
}

/** The schemas of a form's members that are neither named nor forbidden. */
function otherMembers(form: JsonObject): unknown[] {
  const patterned = entriesOf(form.patternProperties).map(([, schema]) => schema)
  return [form.additionalProperties, form.unevaluatedProperties, ...patterned].filter(
    (schema) => isSchema(schema) && !forbidsAll(schema),
  )
}

/** Whether a form gives a key a meaning. An object that lists no keys gives every key one. */
function names(form: JsonObject, key: string): boolean {
  if (memberOf(form.properties, key) !== undefined || listOf(form.required).includes(key)) return true
  if (entriesOf(form.patternProperties).some(([source]) => matchesPattern(source, key))) return true
  return form.properties === undefined || (entriesOf(form.properties).length === 0 && otherMembers(form).length > 0)
}

/** The slot of a key in an object. As in a verdict, a caller sends no key that the schema neither lists nor invites. */
export function memberSlot(form: JsonObject, key: string): Slot {
  const required = listOf(form.required).includes(key)
  let schema = memberOf(form.properties, key)
  schema ??= entriesOf(form.patternProperties).find(([source]) => matchesPattern(source, key))?.[1]
  schema ??= form.additionalProperties ?? (names(form, key) || otherMembers(form).length > 0)
  return isSchema(schema) && !forbidsAll(schema) ? { schema, required } : ABSENT
}

/** A copy of an object's form with another slot for one key. It loses the keywords that may no longer hold. */
export function withSlot(form: JsonObject, key: string, { schema, required }: Slot): JsonObject {
  const { const: _, enum: __, ...edited } = form
  const before = memberSlot(form, key)
  if (before.required !== required || (before.schema === false) !== (schema === false)) {
    for (const keyword of ['minProperties', 'maxProperties', 'propertyNames']) delete edited[keyword]
  }
  if (entriesOf(form.patternProperties).some(([source]) => matchesPattern(source, key))) {
    delete edited.patternProperties
    edited.additionalProperties = true
  }
  // To list the first key of a free-form object must not close it.
  if (form.properties === undefined) edited.additionalProperties ??= true
  const properties = isJsonObject(form.properties) ? form.properties : {}
  edited.properties = withMember(properties, key, schema === false ? undefined : schema)
  const others = listOf(form.required).filter((other) => other !== key)
  return withMember(edited, 'required', required ? [...others, key] : others.length > 0 ? others : undefined)
}

function containerOf(segment: Segment): string {
  return typeof segment === 'string' || segment === EACH_MEMBER ? 'object' : 'array'
}

function keysOf(segment: Segment): string[] | undefined {
  return typeof segment === 'string' ? [segment] : undefined
}

/** The counterpart of `editAt` for schemas: edits each slot that a path leads to. */
export function editSlots(document: SchemaDocument, slot: Slot, path: Path, edit: (slot: Slot) => Slot): Slot {
  const [segment, ...rest] = path
  if (segment === undefined) return edit(slot)
  const inner = (member: Slot) => editSlots(document, member, rest, edit)
  const { notes, forms } = document.split(slot.schema, keysOf(segment))
  const edited = forms.map((form) => (allows(form, containerOf(segment)) ? editForm(form, segment, inner) : form))
  return { schema: joinForms({ notes, forms: edited }), required: slot.required }
}

function editForm(form: JsonObject, segment: Segment, edit: (slot: Slot) => Slot): Schema {
  if (typeof segment === 'string') {
    const before = memberSlot(form, segment)
    const after = edit(before)
    if (after.schema !== false) return withSlot(form, segment, after)
    if (before.schema === false) return form
    return after.required ? withoutObjects(form) : withSlot(form, segment, ABSENT)
  }
  const each = (schema: unknown) => edit({ schema: isSchema(schema) ? schema : true, required: true }).schema
  const { const: _, enum: __, uniqueItems: _unique, contains: _contains, ...edited } = form
  if (segment === EACH_MEMBER) {
    for (const keyword of ['properties', 'patternProperties'])
      if (isJsonObject(form[keyword])) edited[keyword] = mapValues(form[keyword], each)
    if (form.properties === undefined || otherMembers(form).length > 0)
      edited.additionalProperties = each(form.additionalProperties)
    return edited
  }
  const { prefix, rest } = itemSchemas(form)
  const [prefixKeyword, restKeyword] = Array.isArray(form.items)
    ? ['items', 'additionalItems']
    : ['prefixItems', 'items']
  if (prefix.length > 0)
    edited[prefixKeyword] = prefix.map((item, index) =>
      segment === EACH_ITEM || segment === index ? each(item) : item,
    )
  if (segment === EACH_ITEM) edited[restKeyword] = each(rest)
  else if (segment >= prefix.length)
    edited[restKeyword] = joinForms({ notes: {}, forms: [isSchema(rest) ? rest : true, each(rest)] })
  return edited
}

/** What is left of a form none of whose objects gets through a step. */
export function withoutObjects(form: JsonObject): Schema {
  const types = (typesOf(form) ?? ['array', 'boolean', 'null', 'number', 'string']).filter((type) => type !== 'object')
  return types.length > 0 && { ...form, type: types }
}

/** The slots that a schema declares at a path, one for each form on the way. None means that the path is missing. */
export function slotsAt(document: SchemaDocument, schema: Schema, path: Path): Slot[] {
  let slots: Slot[] = [{ schema, required: true }]
  for (const segment of path) {
    slots = slots
      .flatMap((slot) => document.split(slot.schema, keysOf(segment)).forms)
      .filter((form) => allows(form, containerOf(segment)))
      .flatMap((form) => declaredSlots(form, segment))
      .filter((slot) => slot.schema !== false)
  }
  return slots
}

function declaredSlots(form: JsonObject, segment: Segment): Slot[] {
  if (typeof segment === 'string') return names(form, segment) ? [memberSlot(form, segment)] : []
  const { prefix, rest = true } = itemSchemas(form)
  const members = [...entriesOf(form.properties).map(([, schema]) => schema), ...otherMembers(form)]
  if (form.properties === undefined && form.additionalProperties === undefined) members.push(true)
  const schemas = segment === EACH_MEMBER ? members : segment === EACH_ITEM ? [...prefix, rest] : [prefix[segment]]
  return schemas.filter(isSchema).map((schema) => ({ schema, required: true }))
}

/** The keys that a schema lists in the objects at a path. */
export function keysAt(document: SchemaDocument, schema: Schema, path: Path): string[] {
  const forms = slotsAt(document, schema, path).flatMap((slot) => document.split(slot.schema).forms)
  const listed = forms.flatMap((form) => (allows(form, 'object') ? entriesOf(form.properties) : []))
  return [...new Set(listed.filter(([, member]) => !forbidsAll(member)).map(([key]) => key))]
}

/** A schema for the values that have, at some place on a path, a value which fits `condition`. */
export function holding(path: Path, condition: Schema): Schema {
  return path.reduceRight<Schema>((inner, segment) => {
    if (typeof segment === 'string') return { type: 'object', required: [segment], properties: { [segment]: inner } }
    if (segment === EACH_MEMBER) return { type: 'object', not: { additionalProperties: { not: inner } } }
    if (segment === EACH_ITEM) return { type: 'array', contains: inner }
    return {
      type: 'array',
      minItems: segment + 1,
      prefixItems: [...Array<Schema>(Math.min(segment, 1000)).fill(true), inner],
    }
  }, condition)
}
