// The shape of a value: its keys and types, merged over all the items of each list, and none of its values.
import { isJsonObject, type JsonObject } from '../base/json.ts'

const MOST_DEPTH = 8
/** An object with more keys than this is a table, whose keys are data. */
const MOST_KEYS = 64
/** What a programmer would name a field. An id, a date, a path or an address is data. */
const FIELD_NAME = /^[$@_]*[a-z][a-z_-]{0,39}\d{0,3}[a-z_]{0,20}$/i

export class Shape {
  readonly #scalars = new Set<string>()
  /** Present once a list has been seen here. */
  #items: Shape | undefined
  readonly #fields = new Map<string, { readonly shape: Shape; count: number }>()
  /** The members under keys that look like data. */
  #members: Shape | undefined
  #objects = 0

  add(value: unknown, depth = 0): this {
    if (typeof value !== 'object' || value === null) this.#scalars.add(scalarTypeOf(value))
    else if (depth >= MOST_DEPTH) this.#scalars.add('unknown')
    else if (isJsonObject(value)) this.#addObject(value, depth)
    else {
      this.#items ??= new Shape()
      for (const item of value as unknown[]) this.#items.add(item, depth + 1)
    }
    return this
  }

  /** As a TypeScript type. Objects below `depth` are only named as such. */
  write(depth = MOST_DEPTH): string {
    const forms = [...this.#scalars]
    if (this.#objects > 0) forms.push(depth > 0 ? this.#writeObject(depth - 1) : 'object')
    if (this.#items) {
      const item = this.#items.write(depth)
      forms.push(item.includes('|') && !/^\{.*\}$/.test(item) ? `(${item})[]` : `${item}[]`)
    }
    return forms.join(' | ') || 'unknown'
  }

  /** The deepest form that is no longer than this. */
  writeWithin(characters: number): string {
    for (let depth = MOST_DEPTH; depth > 0; depth--) {
      const text = this.write(depth)
      if (text.length <= characters) return text
    }
    return this.write(0)
  }

  #addObject(object: JsonObject, depth: number): void {
    this.#objects++
    const keys = Object.keys(object)
    const isTable = keys.length > MOST_KEYS || holdsRows(object)
    for (const key of keys) {
      let field = this.#fields.get(key)
      if (!field && !isTable && this.#fields.size < MOST_KEYS && FIELD_NAME.test(key))
        this.#fields.set(key, (field = { shape: new Shape(), count: 0 }))
      if (field) field.count++
      ;(field?.shape ?? (this.#members ??= new Shape())).add(object[key], depth + 1)
    }
  }

  #writeObject(depth: number): string {
    const fields = Array.from(this.#fields, ([key, { shape, count }]) => {
      const name = /^[\w$]+$/.test(key) ? key : JSON.stringify(key)
      return `${name}${count < this.#objects ? '?' : ''}: ${shape.write(depth)}`
    })
    if (this.#members) fields.push(`[key: string]: ${this.#members.write(depth)}`)
    return `{ ${fields.join('; ')} }`
  }
}

/** Several objects with the same keys are the rows of a table, even under keys that could be names of fields. */
function holdsRows(object: JsonObject): boolean {
  const members = Object.values(object)
  if (members.length < 3 || !members.every(isJsonObject)) return false
  return new Set(members.map((member) => Object.keys(member).join())).size === 1
}

function scalarTypeOf(value: unknown): string {
  return value === null || value === undefined ? 'null' : typeof value === 'bigint' ? 'number' : typeof value
}
