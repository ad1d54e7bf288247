// The steps that add a key or take one away.
import { isJsonObject, type JsonObject } from '../../base/json.ts'
import { entriesOf } from '../../schema/keywords.ts'
import { memberOf } from '../../schema/pointer.ts'
import { sameJson } from '../../schema/same-json.ts'
import { sampleOf } from '../find-value.ts'
import { type Path, withMember } from '../path.ts'
import { joinForms, type SchemaDocument } from '../schema-document.ts'
import { ABSENT, allows, memberSlot, type Slot, slotsAt, withoutObjects, withSlot } from '../slots.ts'
import type { Action } from './action.ts'

/** The slot with a value in place of absence. */
function filled(document: SchemaDocument, { schema, required }: Slot, value: unknown): Slot {
  if (required || (schema !== false && document.tester(schema)(value))) return { schema, required: true }
  return { schema: joinForms({ notes: {}, forms: [schema, schemaOfValue(value)] }), required: true }
}

/** An object is spelled out key by key, so that later steps and the proof can look inside it. */
function schemaOfValue(value: unknown): JsonObject {
  if (!isJsonObject(value)) return { enum: [value] }
  const properties = Object.fromEntries(entriesOf(value).map(([key, member]) => [key, schemaOfValue(member)]))
  return { type: 'object', properties, required: Object.keys(value), additionalProperties: false }
}

/** Each call gets its own copy, since a function may change its arguments. */
function copyOf(value: unknown): unknown {
  return typeof value === 'object' && value !== null ? structuredClone(value) : value
}

export function set(document: SchemaDocument, path: Path, value: unknown): Action {
  return {
    path,
    edit: (present) => (present === undefined ? copyOf(value) : present),
    undo: (present) => (sameJson(present, value) ? undefined : present),
    image: (slot) => filled(document, slot, value),
  }
}

/** Gives an absent key the default that its schema states. In a union, each form may state another. */
export function fillDefault(document: SchemaDocument, schema: JsonObject, parent: Path, key: string): Action {
  const defaultIn = (form: JsonObject) => document.notesOf(memberSlot(form, key).schema).default
  const forms = slotsAt(document, schema, parent)
    .flatMap((slot) => document.split(slot.schema, [key]).forms)
    .filter((form) => allows(form, 'object'))
    .map((form) => ({ value: defaultIn(form), fits: document.tester(form) }))
  const isUniform = forms.every(({ value }) => sameJson(value, forms[0]!.value))
  return {
    path: parent,
    edit(object) {
      if (!isJsonObject(object) || memberOf(object, key) !== undefined) return object
      const value = forms.find(({ fits }) => isUniform || fits(object))?.value
      return value === undefined ? object : withMember(object, key, copyOf(value))
    },
    undo(object) {
      const isFilled = isJsonObject(object) && forms.some(({ value }) => sameJson(value, memberOf(object, key)))
      return isFilled ? withMember(object, key, undefined) : object
    },
    image(slot) {
      const { notes, forms: before } = document.split(slot.schema, [key])
      const after = before.map((form) =>
        allows(form, 'object') && defaultIn(form) !== undefined
          ? withSlot(form, key, filled(document, memberSlot(form, key), defaultIn(form)))
          : form,
      )
      return { ...slot, schema: joinForms({ notes, forms: after }) }
    },
  }
}

export function drop(document: SchemaDocument, path: Path): Action {
  let dropped: Slot | undefined
  return {
    path,
    edit: () => undefined,
    undo: () => dropped && sampleOf(document.whole(dropped.schema)),
    image(slot) {
      if (slot.required) dropped ??= slot
      return ABSENT
    },
  }
}

/** Removes an object from which the bridge has moved every key that the schema lists. */
export function dropIfEmpty(document: SchemaDocument, path: Path): Action {
  return {
    path,
    edit: (value) => (isJsonObject(value) && Object.keys(value).length === 0 ? undefined : value),
    undo: (value) => (value === undefined ? {} : value),
    image(slot) {
      const { notes, forms } = document.split(slot.schema)
      return { schema: joinForms({ notes, forms: forms.map(withoutObjects) }), required: false }
    },
  }
}
