import { isJsonObject, type JsonObject } from '../../base/json.ts'
import { forEachSubschema, isSchema, type Schema } from '../keywords.ts'
import { fragmentKeys, memberOf } from '../pointer.ts'
import { References, splitFragment } from '../references.ts'

/**
 * Also resolves the references of generators that make each parameter's schema by itself, and then put it under
 * `properties` as it is. Spring AI and Quarkus do so, which leaves `#/$defs/Address` relative to the parameter.
 */
export class LooseReferences extends References {
  #layout: { parents: Map<JsonObject, JsonObject>; definitions: Map<string, unknown> } | undefined

  override resolve(reference: string, holder: JsonObject): Schema | undefined {
    const exact = super.resolve(reference, holder)
    const [address, fragment] = splitFragment(reference)
    if (exact !== undefined || address) return exact
    const { parents, definitions } = (this.#layout ??= layoutOf(this.root))
    const keys = fragmentKeys(fragment)
    if (keys.length === 0) return undefined
    for (let around: JsonObject | undefined = holder; around; around = parents.get(around)) {
      const target = keys.reduce<unknown>(memberOf, around)
      if (isSchema(target)) return target
    }
    // The definition may be under another parameter, or under `definitions` where the reference says `$defs`.
    const named = definitions.get(keys.at(-1)!)
    return isSchema(named) ? named : undefined
  }
}

function layoutOf(root: Schema) {
  const parents = new Map<JsonObject, JsonObject>()
  const definitions = new Map<string, unknown>()
  const visit = (schema: JsonObject): void =>
    forEachSubschema(schema, (subschema, keyword, key) => {
      if ((keyword === '$defs' || keyword === 'definitions') && !definitions.has(key!)) definitions.set(key!, subschema)
      parents.set(subschema, schema)
      visit(subschema)
    })
  if (isJsonObject(root)) visit(root)
  return { parents, definitions }
}
