import { isJsonObject, objectOf, stringifyJson, type JsonObject } from '../base/json.ts'
import { entriesOf, forbidsAll, itemSchemas, listOf, typesOf, valuesOf } from './keywords.ts'
import { References } from './references.ts'

const SCALARS: Readonly<Record<string, string>> = {
  string: 'string',
  number: 'number',
  integer: 'number',
  boolean: 'boolean',
  null: 'null',
}

/**
 * Writes JSON Schemas as TypeScript types. A keyword that types cannot express, such as a bound or a pattern, is left
 * out. An object that lists its keys takes only those, unless it says otherwise, so that a misspelt key does not compile.
 */
export class TypeWriter {
  /** A declaration for each schema that a `$ref` leads to. It needs a name, since it may refer to itself. */
  readonly aliases: string[] = []
  readonly #names = new Map<unknown, string>()
  readonly #taken = new Set<string>()

  /** The type of a whole schema. Lines after the first start with `indent`. */
  write(root: JsonObject, indent = ''): string {
    const references = new References(root)
    const pending: [name: string, schema: unknown][] = []
    const named = (reference: string, from: JsonObject): string => {
      const target = references.resolve(reference, from)
      if (!isJsonObject(target)) return target === false ? 'never' : 'unknown'
      if (!this.#names.has(target)) pending.push([this.#name(target, reference), target])
      return this.#names.get(target) as string
    }
    const type = typeOf(root, indent, named)
    // Writing one may add more, which this loop then reaches too.
    for (const [name, schema] of pending) this.aliases.push(`type ${name} = ${typeOf(schema, '', named)}`)
    return type
  }

  #name(target: JsonObject, reference: string): string {
    // The suffix keeps a definition that is called Record or string from hiding TypeScript's own.
    const stem = `${(/[A-Za-z]\w*(?=\W*$)/.exec(reference)?.[0] ?? 'Root').slice(0, 60)}Schema`
    let name = stem
    for (let number = 2; this.#taken.has(name); number++) name = `${stem}${number}`
    this.#taken.add(name)
    this.#names.set(target, name)
    return name
  }
}

type Named = (reference: string, from: JsonObject) => string

function typeOf(schema: unknown, indent: string, named: Named): string {
  if (forbidsAll(schema)) return 'never'
  if (!isJsonObject(schema)) return 'unknown'
  const inner = (member: unknown): string => typeOf(member, indent, named)
  const values = valuesOf(schema)
  if (values) return union(values.map((value) => stringifyJson(value)))
  const types = typesOf(schema) ?? (schema.properties ? ['object'] : schema.items ? ['array'] : [])
  const others = [
    ...(typeof schema.$ref === 'string' ? [named(schema.$ref, schema)] : []),
    ...listOf(schema.allOf).map(inner),
    ...[schema.anyOf, schema.oneOf].filter(Array.isArray).map((branches) => union(branches.map(inner))),
  ].filter((part) => part !== 'unknown')
  const own = types.map((type) => {
    if (type === 'array') return arrayOf(schema, inner)
    // Where other parts list the keys, an open object beside them would let any key pass.
    if (type === 'object') return objectType(schema, indent, named, others.length > 0 ? 'object' : OPEN_OBJECT)
    return SCALARS[type] ?? 'unknown'
  })
  const parts = own.length > 0 ? [union(own), ...others] : others
  return parts.length > 1 ? parts.map((part) => `(${part})`).join(' & ') : (parts[0] ?? 'unknown')
}

function union(members: readonly string[]): string {
  return [...new Set(members)].join(' | ') || 'never'
}

function arrayOf(schema: JsonObject, inner: (member: unknown) => string): string {
  const { prefix, rest } = itemSchemas(schema)
  const items = `${grouped(inner(rest))}[]`
  if (prefix.length === 0) return `readonly ${items}`
  const least = Number(schema.minItems ?? 0)
  const first = prefix.map((item, index) => (index < least ? inner(item) : `${grouped(inner(item))}?`))
  return `readonly [${[...first, ...(rest === false ? [] : [`...${items}`])].join(', ')}]`
}

function grouped(type: string): string {
  return /^\w+$/.test(type) ? type : `(${type})`
}

const OPEN_OBJECT = '{ [key: string]: unknown }'

function objectType(schema: JsonObject, indent: string, named: Named, unlisted: string): string {
  const deeper = `${indent}  `
  const required = listOf(schema.required)
  const lines = entriesOf(schema.properties).map(([key, member]) => {
    const name = `${/^[A-Za-z_$][\w$]*$/.test(key) ? key : JSON.stringify(key)}${required.includes(key) ? '' : '?'}`
    return `${docComment(objectOf(member).description, deeper)}${deeper}${name}: ${typeOf(member, deeper, named)}`
  })
  const { additionalProperties: more, patternProperties } = schema
  if (patternProperties || (more !== undefined && more !== false)) {
    // TypeScript holds the listed keys to this type as well.
    const type = lines.length > 0 || patternProperties ? 'unknown' : typeOf(more, deeper, named)
    lines.push(`${deeper}[key: string]: ${type}`)
  }
  if (lines.length > 0) return `{\n${lines.join('\n')}\n${indent}}`
  return more === false ? '{ [key: string]: never }' : unlisted
}

/** A description as a comment on a line of its own. It is someone else's text, and cannot end the comment. */
export function docComment(text: unknown, indent: string): string {
  if (typeof text !== 'string' || text.trim() === '') return ''
  return `${indent}/** ${text
    .trim()
    .replaceAll('*/', '*\\/')
    .replace(/[\s\p{Cc}]+/gu, ' ')} */\n`
}
