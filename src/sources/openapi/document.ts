import { objectOf, type JsonObject } from '../../base/json.ts'
import { listOf } from '../../schema/keywords.ts'
import { fragmentKeys, memberOf } from '../../schema/pointer.ts'

export const METHODS = ['get', 'put', 'post', 'delete', 'patch', 'head', 'options']

const MAX_HOPS = 32

/** A parsed OpenAPI document. Nothing in it is trusted to have the right shape. */
export class OpenApiDocument {
  readonly root: JsonObject
  /** Why each of the files that it refers to could not be used, by the reference to the file. */
  readonly unreadable: ReadonlyMap<string, string>
  /** 3.0 has a schema language of its own; from 3.1 on it is JSON Schema. */
  readonly isVersion30: boolean
  readonly #targets = new Map<string, unknown>()
  #faults: Set<string> | undefined

  constructor(root: JsonObject, unreadable: ReadonlyMap<string, string> = new Map()) {
    this.root = root
    this.unreadable = unreadable
    this.isVersion30 = /^3(?:\.0|$)/.test(String(root.openapi))
  }

  /** Runs `read`, and gives with its result the unusable parts that it came across and went on without. */
  noting<Result>(read: () => Result): { result: Result; faults: string[] } {
    const [outer, faults] = [this.#faults, new Set<string>()]
    this.#faults = faults
    try {
      return { result: read(), faults: [...faults] }
    } finally {
      this.#faults = outer
    }
  }

  noteFault(message: string): void {
    this.#faults?.add(message)
  }

  /** What a reference points at. One that leads nowhere is noted as a fault. */
  target(reference: string): unknown {
    const known = this.#targets.get(reference)
    if (known !== undefined) return known
    const reason = this.unreadable.get(reference.split('/', 3).join('/'))
    const isLocal = reason === undefined && reference.startsWith('#/')
    const target = isLocal ? fragmentKeys(reference.slice(1)).reduce(memberOf, this.root) : undefined
    if (target === undefined) this.noteFault(reason ?? `${JSON.stringify(reference)} is not in the document.`)
    this.#targets.set(reference, target)
    return target
  }

  /** An object with its `$ref` followed and the keys beside that kept; empty if it is no object. */
  follow(value: unknown): JsonObject {
    let object = objectOf(value)
    for (let hops = 0; typeof object.$ref === 'string'; hops++) {
      const { $ref, ...beside } = object
      if (hops === MAX_HOPS) this.noteFault(`${JSON.stringify($ref)} refers to itself.`)
      object = hops === MAX_HOPS ? beside : { ...objectOf(this.target($ref)), ...beside }
    }
    return object
  }

  /** A schema, and after it all that it is made of through `$ref` and `allOf`. */
  partsOf(schema: unknown): JsonObject[] {
    const own = objectOf(schema)
    if (own.$ref === undefined && own.allOf === undefined) return [own]
    const parts = new Set([own])
    for (const { $ref, allOf } of parts) {
      for (const part of listOf(allOf)) parts.add(objectOf(part))
      if (typeof $ref === 'string') parts.add(objectOf(this.target($ref)))
    }
    return [...parts]
  }
}

export function stringOf(value: unknown): string | undefined {
  return typeof value === 'string' && value.trim() !== '' ? value.trim() : undefined
}
