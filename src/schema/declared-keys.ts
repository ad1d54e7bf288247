import type { JsonObject } from '../base/json.ts'
import { allInPlace } from './in-place.ts'
import { entriesOf, itemSchemas } from './keywords.ts'
import { readSchema } from './loose/read-schema.ts'
import { matchesPattern } from './pattern.ts'
import { memberOf, type KeyPath } from './pointer.ts'
import { References } from './references.ts'

const MAX_PLACES = 1000

/** All the schemas that can apply at one place in a value. Places are kept, since every call walks them. */
class SchemasAt {
  /** The keys that some `properties` names here. */
  readonly keys: ReadonlySet<string>
  readonly #schemas: readonly JsonObject[]
  readonly #shared: Shared
  readonly #patterns: readonly string[]
  readonly #tupleLength: number
  readonly #children = new Map<string | number | undefined, SchemasAt>()
  #description: string | undefined

  constructor(starts: readonly unknown[], shared: Shared) {
    this.#schemas = allInPlace(starts, shared.references, 'not')
    this.#shared = shared
    this.keys = new Set(this.#schemas.flatMap(({ properties }) => entriesOf(properties).map(([key]) => key)))
    this.#patterns = this.#schemas.flatMap(({ patternProperties }) => entriesOf(patternProperties).map(([key]) => key))
    this.#tupleLength = this.#schemas.reduce((most, schema) => Math.max(most, itemSchemas(schema).prefix.length), 0)
  }

  /** Whether the schemas here list their keys, and none invites this one besides. */
  rulesOut(key: string): boolean {
    const isOpened = this.#schemas.some(({ additionalProperties }) => Boolean(additionalProperties))
    return !this.keys.has(key) && !isOpened && !this.takesUnnamed(key)
  }

  /** All that describes this place, as one text. */
  get description(): string {
    return (this.#description ??= [...new Set(this.#schemas.map(({ description }) => wordsOf(description)))]
      .sort()
      .join('\n')
      .trim())
  }

  get isEmpty(): boolean {
    return this.#schemas.length === 0
  }

  /** Whether a key that no `properties` names here still has a meaning: it fits a pattern, or the object is free-form. */
  takesUnnamed(key: string): boolean {
    const isFreeForm = ({ properties, additionalProperties }: JsonObject) =>
      !properties || Boolean(additionalProperties)
    return (
      this.#patterns.some((source) => matchesPattern(source, key)) ||
      (this.keys.size === 0 && this.#schemas.every(isFreeForm))
    )
  }

  child(key: string | number): SchemasAt {
    if (this.isEmpty) return this
    // Keys and indexes that no keyword tells apart share one place.
    const slot = typeof key === 'number' ? Math.min(key, this.#tupleLength) : this.keys.has(key) ? key : undefined
    const isKept = slot !== undefined || this.#patterns.length === 0
    let child = isKept ? this.#children.get(slot) : undefined
    if (!child) {
      child = new SchemasAt(
        this.#schemas.flatMap((schema) => memberSchemas(schema, key)),
        this.#shared,
      )
      if (isKept && this.#shared.places++ < MAX_PLACES) this.#children.set(slot, child)
    }
    return child
  }
}

/** What the places of one schema have in common. */
interface Shared {
  readonly references: References
  places: number
}

function memberSchemas(schema: JsonObject, key: string | number): unknown[] {
  if (typeof key === 'number') {
    const { prefix, rest } = itemSchemas(schema)
    return [prefix[key] ?? rest ?? schema.unevaluatedItems, schema.contains]
  }
  const patterned = entriesOf(schema.patternProperties).filter(([source]) => matchesPattern(source, key))
  const own = [memberOf(schema.properties, key), ...patterned.map(([, member]) => member)]
  return own.some((member) => member !== undefined)
    ? own
    : [schema.additionalProperties ?? schema.unevaluatedProperties]
}

const roots = new WeakMap<JsonObject, SchemasAt>()

function rootOf(schema: JsonObject): SchemasAt {
  let root = roots.get(schema)
  if (!root) {
    const usable = readSchema(schema).schema
    roots.set(schema, (root = new SchemasAt([usable], { references: new References(usable), places: 0 })))
  }
  return root
}

/** The keys that `properties` names at the top, in any branch. */
export function topLevelKeys(schema: JsonObject): ReadonlySet<string> {
  return rootOf(schema).keys
}

/** Whether `properties` names the last key of this path, there and in any branch. Numbers are array indexes. */
export function declares(schema: JsonObject, path: KeyPath): boolean {
  const key = path.at(-1)
  return typeof key === 'string' && holderOf(schema, path).keys.has(key)
}

function holderOf(schema: JsonObject, path: KeyPath): SchemasAt {
  let holder = rootOf(schema)
  for (let index = 0; index < path.length - 1 && !holder.isEmpty; index++) holder = holder.child(path[index]!)
  return holder
}

/**
 * The first key of a call that `before` declares and `after` would ignore. An argument that has become free-form takes
 * whatever it took; a tool's own parameters never become that.
 */
export function lostPath(before: JsonObject, after: JsonObject, args: JsonObject): KeyPath | undefined {
  const isLost = (path: KeyPath) =>
    declares(before, path) && (path.length === 1 || !holderOf(after, path).takesUnnamed(path.at(-1) as string))
  return undeclaredPaths(after, args, isLost)[0]
}

/**
 * Where a value has keys that the schema does not name, at any depth, each before those below it. A free-form value can
 * have very many, so `matters` chooses among them before they are copied.
 */
export function undeclaredPaths(
  schema: JsonObject,
  value: unknown,
  matters?: (path: KeyPath) => boolean,
): (string | number)[][] {
  const found: (string | number)[][] = []
  const path: (string | number)[] = []
  function collect(holder: object, place: SchemasAt): void {
    for (const key of Array.isArray(holder) ? holder.keys() : Object.keys(holder)) {
      const member = (holder as JsonObject)[key]
      const isUndeclared = typeof key === 'string' && member !== undefined && !place.keys.has(key)
      path.push(key)
      if (isUndeclared && (!matters || matters(path))) found.push([...path])
      if (typeof member === 'object' && member !== null) collect(member, place.child(key))
      path.pop()
    }
  }
  if (typeof value === 'object' && value !== null) collect(value, rootOf(schema))
  return found
}

/** The first key of a call that neither schema has a place for. */
export function unknownPath(before: JsonObject, after: JsonObject, args: JsonObject): KeyPath | undefined {
  const isUnknown = (path: KeyPath) =>
    [before, after].every((schema) => holderOf(schema, path).rulesOut(path.at(-1) as string))
  return undeclaredPaths(after, args, isUnknown)[0]
}

/** The first place in a value that two schemas describe in different words. */
export function redescribedPath(before: JsonObject, after: JsonObject, value: unknown): KeyPath | undefined {
  function find(holder: unknown, was: SchemasAt, is: SchemasAt): KeyPath | undefined {
    if (typeof holder !== 'object' || holder === null || (was.isEmpty && is.isEmpty)) return undefined
    for (const key of Array.isArray(holder) ? holder.keys() : Object.keys(holder)) {
      const [wasMember, isMember] = [was.child(key), is.child(key)]
      const below =
        wasMember.description === isMember.description ? find((holder as JsonObject)[key], wasMember, isMember) : []
      if (below) return [key, ...below]
    }
    return undefined
  }
  return find(value, rootOf(before), rootOf(after))
}

/** Whether some place that both schemas have, at any depth, is described in different words. */
export function isAnyRedescribed(before: JsonObject, after: JsonObject): boolean {
  const pairs = [[rootOf(before), rootOf(after)] as const]
  for (const [was, is] of pairs) {
    // The index stands for the items of a list, and the empty key for the values of a map.
    for (const key of [...[...was.keys].filter((each) => is.keys.has(each)), 0, '']) {
      const [wasMember, isMember] = [was.child(key), is.child(key)]
      if (wasMember.isEmpty || isMember.isEmpty) continue
      if (wasMember.description !== isMember.description) return true
      // A recursive schema has no last place.
      if (pairs.length < MAX_PLACES) pairs.push([wasMember, isMember])
    }
  }
  return false
}

/** A description without the spacing, which changes whenever a comment is wrapped anew. */
export function wordsOf(description: unknown): string {
  return typeof description === 'string' ? description.trim().replaceAll(/\s+/g, ' ') : ''
}

/** A key that `properties` names somewhere in a schema. */
export interface DeclaredKey {
  /** The keys that lead to it, and its own. Steps into arrays are left out. */
  readonly path: readonly string[]
  readonly holdsKeys: boolean
}

/** The declared keys at every depth. Of a schema that is used in several places, those below its own are given once. */
export function allDeclaredKeys(root: JsonObject): DeclaredKey[] {
  const references = new References(root)
  const membersOf = (start: unknown): [string, unknown][] => {
    const schemas = new Set(allInPlace([start], references, 'not'))
    for (const schema of schemas) {
      const { prefix, rest } = itemSchemas(schema)
      for (const inner of allInPlace([...prefix, rest, schema.additionalProperties], references, 'not'))
        schemas.add(inner)
    }
    return [...schemas].flatMap(({ properties }) => entriesOf(properties))
  }
  const found: DeclaredKey[] = []
  const seen = new Set<unknown>()
  const waiting = membersOf(root).map(([key, member]) => ({ path: [key], member }))
  for (const { path, member } of waiting) {
    const members = membersOf(member)
    found.push({ path, holdsKeys: members.length > 0 })
    if (seen.has(member)) continue
    seen.add(member)
    for (const [key, inner] of members) waiting.push({ path: [...path, key], member: inner })
  }
  return found
}
