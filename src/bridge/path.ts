import { isJsonObject, tryParseJson, type JsonObject } from '../base/json.ts'
import { mapValues } from '../schema/keywords.ts'
import { memberOf } from '../schema/pointer.ts'

export const EACH_ITEM = Symbol('[]')
export const EACH_MEMBER = Symbol('*')

/** A key, the index in a tuple, every item of a list, or every member of an object. */
export type Segment = string | number | typeof EACH_ITEM | typeof EACH_MEMBER

/** A place in the arguments or the result. The empty path is the whole. */
export type Path = readonly Segment[]

const PLAIN_KEY = /^[\p{L}\p{N}_$@-]+$/u
const SEGMENT = /(?:^(?!\.)|(?<!^)\.)(?<key>[^.[\]]+)|\[(?<index>\d*)\]|\[(?<quoted>"(?:[^"\\]|\\.)*")\]/gy

/** Reads a path as a verdict writes it, such as `items[].sku` or `headers["x.y"]`. Undefined if it is malformed. */
export function parsePath(text: string): Path | undefined {
  const path: Segment[] = []
  let length = 0
  for (const match of text.matchAll(SEGMENT)) {
    const { key, index, quoted } = match.groups!
    length += match[0].length
    if (key !== undefined) path.push(key === '*' ? EACH_MEMBER : key)
    else if (index !== undefined) path.push(index === '' ? EACH_ITEM : Number(index))
    else if (tryParseJson(quoted!) === undefined) return undefined
    else path.push(JSON.parse(quoted!) as string)
  }
  return length === text.length ? path : undefined
}

export function writePath(path: Path): string {
  const segments = path.map((segment) => {
    if (segment === EACH_MEMBER) return '.*'
    if (typeof segment !== 'string') return segment === EACH_ITEM ? '[]' : `[${segment}]`
    return PLAIN_KEY.test(segment) ? `.${segment}` : `[${JSON.stringify(segment)}]`
  })
  return segments.join('').replace(/^\./, '')
}

/** Whether a path is `outer` itself, or leads to something inside it. */
export function isWithin(path: Path, outer: Path): boolean {
  return outer.every((segment, index) => segment === path[index])
}

export function sharedStart(a: Path, b: Path): Path {
  const length = a.findIndex((segment, index) => segment !== b[index])
  return length < 0 ? a : a.slice(0, length)
}

export function isKeys(path: Path): path is readonly string[] {
  return path.every((segment) => typeof segment === 'string')
}

/** Gives the value that a place should hold. Undefined stands for an absent key, both ways. */
export type Edit = (value: unknown) => unknown

/** Edits each place that a path leads to. The given value is left as it is, and what does not change is shared. */
export function editAt(value: unknown, path: Path, edit: Edit, depth = 0): unknown {
  const segment = path[depth]
  if (segment === undefined) return edit(value)
  if (typeof segment === 'string') {
    if (!isJsonObject(value)) return value
    const member = memberOf(value, segment)
    const edited = editAt(member, path, edit, depth + 1)
    return edited === member ? value : withMember(value, segment, edited)
  }
  const inner = (member: unknown) => editAt(member, path, edit, depth + 1)
  if (segment === EACH_MEMBER) return isJsonObject(value) ? mapValues(value, inner) : value
  if (!Array.isArray(value)) return value
  return value.map((item: unknown, index) => (segment === EACH_ITEM || segment === index ? inner(item) : item))
}

/** A copy with one member set, or left out if it is undefined. */
export function withMember(object: JsonObject, key: string, member: unknown): JsonObject {
  // Assigning to "__proto__" would set a prototype. For every other key, the loop is several times quicker than a spread.
  if (key === '__proto__' || Object.hasOwn(object, '__proto__'))
    return Object.fromEntries(Object.entries({ ...object, [key]: member }).filter(([, each]) => each !== undefined))
  const copy: JsonObject = {}
  for (const name of Object.keys(object)) if (name !== key || member !== undefined) copy[name] = object[name]
  if (member !== undefined) copy[key] = member
  return copy
}

export function valueAt(value: unknown, keys: readonly string[]): unknown {
  for (const key of keys) value = isJsonObject(value) ? memberOf(value, key) : undefined
  return value
}
