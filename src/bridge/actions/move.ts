import { isJsonObject, objectOf, type JsonObject } from '../../base/json.ts'
import type { Schema } from '../../schema/keywords.ts'
import { memberOf } from '../../schema/pointer.ts'
import { sampleOf } from '../find-value.ts'
import { editAt, type Path, valueAt, withMember, writePath } from '../path.ts'
import { joinForms, type SchemaDocument } from '../schema-document.ts'
import { ABSENT, allows, editSlots, holding, memberSlot, type Slot, withoutObjects, withSlot } from '../slots.ts'
import { type Action, attempt, Unfit } from './action.ts'

type Keys = readonly string[]

/**
 * In a call, whatever is in the way was sent by the caller, and the move fails. In a result it is something that the old
 * version never promised, and gives way.
 */
type InTheWay = 'fails' | 'gives way'

const NO_OBJECT = { not: { type: 'object' } }

/** Moves a value between two places inside the object at `path`, of which neither is inside the other. */
export function moveAcross(document: SchemaDocument, path: Path, from: Keys, to: Keys, inTheWay: InTheWay): Action {
  const relocate = (object: unknown, source: Keys, target: Keys): unknown => {
    if (!isJsonObject(object)) return object
    // Even with nothing to move, a value at the target would pass for the moved one in later steps.
    if (valueAt(object, target) !== undefined) {
      if (inTheWay === 'fails') throw wouldOverwrite([...path, ...target])
      object = editAt(object, target, remove)
    }
    const value = valueAt(object, source)
    return value === undefined ? object : put(editAt(object, source, remove), target, value, path)
  }
  const isSent = holding(from, true)
  const blocked = to.slice(1).map((_, index) => ({ allOf: [isSent, holding(to.slice(0, index + 1), NO_OBJECT)] }))
  const isTaken = holding(to, true)
  const failures = inTheWay === 'fails' ? [isTaken, ...blocked] : blocked
  return {
    path,
    edit: (object) => relocate(object, from, to),
    undo: (object) => attempt((moved) => withoutEmptyParents(relocate(moved, to, from), to), object) ?? object,
    failsOn: failures.length > 0 ? { anyOf: failures } : undefined,
    overwrites: [{ allOf: [isSent, isTaken] }, isTaken],
    image(slot) {
      const { notes, forms } = document.split(slot.schema, [from[0]!, to[0]!])
      const images = forms.map((form) => {
        if (!allows(form, 'object')) return form
        const moved = readSlot(document, { ...form, type: 'object' }, from)
        const emptied = editSlots(document, { schema: form, required: true }, from, () => ABSENT)
        return writeSlot(document, emptied, to, moved, true).schema
      })
      return { ...slot, schema: joinForms({ notes, forms: images }) }
    },
  }
}

/** Puts a value inside new objects at its own place: `total` becomes `total.cents`. */
export function moveInward(document: SchemaDocument, path: Path, keys: Keys): Action {
  return {
    path,
    edit: (value) => (value === undefined ? value : put(undefined, keys, value, path)),
    undo: (value) => valueAt(value, keys),
    image: (slot) => writeSlot(document, ABSENT, keys, slot),
  }
}

/** Puts a value in place of the object that holds it: `total.cents` becomes `total`. What is no object stays. */
export function moveOutward(document: SchemaDocument, path: Path, keys: Keys, inTheWay: InTheWay): Action {
  // A key can be left out, but an item of a list cannot.
  const isNeeded = typeof path.at(-1) !== 'string'
  const crowded = keys.map((key, index) =>
    holding(keys.slice(0, index), {
      not: { type: 'object', properties: { [key]: true }, additionalProperties: false },
    }),
  )
  const isCrowded = { type: 'object', anyOf: crowded }
  const failures: Schema[] = inTheWay === 'fails' ? [isCrowded] : []
  let holder: Schema = false
  if (isNeeded) failures.push({ type: 'object', not: holding(keys, true) })
  return {
    path,
    edit(object) {
      if (!isJsonObject(object)) return object
      if (inTheWay === 'fails' && !holdsOnly(object, keys)) throw wouldOverwrite(path)
      const value = valueAt(object, keys)
      if (value === undefined && isNeeded) throw new Unfit(`finds nothing at "${writePath([...path, ...keys])}"`)
      return value
    },
    // The object that gave way may have had keys that it cannot be without.
    undo: (value) => attempt((object) => put(object, keys, value, path), sampleOf(document.whole(holder)) ?? {}),
    failsOn: failures.length > 0 ? { anyOf: failures } : undefined,
    overwrites: inTheWay === 'fails' ? [{ allOf: [holding(keys, true), isCrowded] }] : undefined,
    image(slot) {
      const { notes, forms } = document.split(slot.schema)
      const objects = forms.filter((form) => allows(form, 'object')).map((form) => ({ ...form, type: 'object' }))
      holder = joinForms({ notes: {}, forms: objects })
      const inner = readSlot(document, holder, keys)
      const schema = joinForms({ notes, forms: [inner.schema, ...forms.map(withoutObjects)] })
      return { schema, required: slot.required && (inner.required || isNeeded) }
    },
  }
}

const remove = (): undefined => undefined

function wouldOverwrite(path: Path): Unfit {
  return new Unfit(`would overwrite what is at "${writePath(path)}"`)
}

function holdsOnly(value: unknown, [key, ...rest]: Keys): boolean {
  if (key === undefined || value === undefined) return true
  return (
    isJsonObject(value) && Object.keys(value).every((each) => each === key) && holdsOnly(memberOf(value, key), rest)
  )
}

/** Makes the objects on the way that are not there. `at` is the holder's own path, for a message. */
function put(holder: unknown, keys: Keys, value: unknown, at: Path, depth = 0): unknown {
  const key = keys[depth]
  if (key === undefined) return value
  if (holder !== undefined && !isJsonObject(holder)) throw wouldOverwrite([...at, ...keys.slice(0, depth)])
  return withMember(holder ?? {}, key, put(memberOf(holder, key), keys, value, at, depth + 1))
}

function withoutEmptyParents(object: unknown, keys: Keys): unknown {
  const unlessEmpty = (value: unknown) => (isJsonObject(value) && Object.keys(value).length === 0 ? undefined : value)
  for (let length = keys.length - 1; length > 0; length--) object = editAt(object, keys.slice(0, length), unlessEmpty)
  return object
}

/** One slot for all that a schema can hold under these keys. */
function readSlot(document: SchemaDocument, schema: Schema, [key, ...rest]: Keys): Slot {
  if (key === undefined) return { schema, required: true }
  const slots = document.split(schema, [key]).forms.map((form) => {
    const member = allows(form, 'object') ? memberSlot(form, key) : ABSENT
    const inner = readSlot(document, member.schema, rest)
    const isAlways = withoutObjects(form) === false && member.required && inner.required
    return { schema: inner.schema, required: isAlways }
  })
  return {
    schema: joinForms({ notes: {}, forms: slots.map((slot) => slot.schema) }),
    required: slots.length > 0 && slots.every((slot) => slot.required),
  }
}

/** The counterpart of `put` for schemas. A move is `atTop` in an object that is there, whatever else its slot allows. */
function writeSlot(document: SchemaDocument, holder: Slot, [key, ...rest]: Keys, moved: Slot, atTop = false): Slot {
  if (key === undefined) return moved
  if (moved.schema === false) return editSlots(document, holder, [key, ...rest], () => ABSENT)
  if (holder.schema === false) {
    const made = { type: 'object', properties: {}, additionalProperties: false }
    const member = writeSlot(document, ABSENT, rest, { ...moved, required: true })
    return { schema: withSlot(made, key, member), required: moved.required }
  }
  const { notes, forms } = document.split(holder.schema, [key])
  const write = (form: JsonObject) => withSlot(form, key, writeSlot(document, memberSlot(form, key), rest, moved))
  const images: Schema[] = forms.map((form) => {
    if (!allows(form, 'object')) return !moved.required && form
    return write(moved.required && !atTop ? { ...form, type: 'object' } : form)
  })
  if (!holder.required) {
    // The move makes the object where it was absent, and then the object has none of its other keys.
    const made = objectOf(writeSlot(document, ABSENT, [key, ...rest], moved).schema)
    const [only] = images
    const isOneObject = images.length === 1 && isJsonObject(only) && only.type === 'object' && !only.allOf
    if (isOneObject && rest.length === 0) images[0] = { ...only, required: moved.required ? [key] : [] }
    else images.push(made)
  }
  return { schema: joinForms({ notes, forms: images }), required: holder.required || moved.required }
}
