import type { Rules } from '../../access/policies.ts'
import { stringifyJson, type JsonObject } from '../../base/json.ts'
import { EFFECTS, type Effect } from '../../base/tool.ts'
import type { Catalog } from '../../registry/catalog.ts'
import { handleOf } from '../../registry/digest.ts'
import type { Deprecation, ToolVersion } from '../../registry/model.ts'
import { traitsOf, type EffectiveTraits } from '../../registry/traits.ts'
import { abridgeSchema, LEFT_OUT } from '../../schema/abridge.ts'
import { presentableSchema } from '../../schema/loose/read-schema.ts'
import { withoutKeys } from '../../schema/without-keys.ts'
import type { Offer } from './offer.ts'

export const MAX_SCHEMA_TOKENS = 6000
export const CHARACTERS_PER_TOKEN = 4

export interface Presentation {
  readonly offer: Offer
  readonly traits: EffectiveTraits
}

/** Versions as models see them, each made once. Made anew when a source's settings change. */
export class Offers {
  readonly #catalog: Catalog
  readonly #made = new WeakMap<Rules, WeakMap<ToolVersion, Presentation>>()
  readonly #bridged = new WeakMap<Presentation, { to: ToolVersion; presentation: Presentation }>()

  constructor(catalog: Catalog) {
    this.#catalog = catalog
  }

  /** `bridgedTo` is the version that a bridge sends its calls to. */
  of(version: ToolVersion, rules: Rules, bridgedTo?: ToolVersion): Presentation {
    const own = this.#own(version, rules)
    if (!bridgedTo) return own
    let bridged = this.#bridged.get(own)
    if (bridged?.to !== bridgedTo) {
      const presentation = withSafeguardsOf(own, bridgedTo, traitsOf(this.#catalog, bridgedTo).effect)
      this.#bridged.set(own, (bridged = { to: bridgedTo, presentation }))
    }
    return bridged.presentation
  }

  #own(version: ToolVersion, rules: Rules): Presentation {
    let byVersion = this.#made.get(rules)
    if (!byVersion) this.#made.set(rules, (byVersion = new WeakMap<ToolVersion, Presentation>()))
    let presentation = byVersion.get(version)
    if (!presentation)
      byVersion.set(version, (presentation = present(version, rules, traitsOf(this.#catalog, version))))
    return presentation
  }
}

function present(version: ToolVersion, rules: Rules, traits: EffectiveTraits): Presentation {
  const { tool: id, wireName: name, deprecation } = version
  const {
    inputSchema,
    outputSchema,
    description = version.definition.description,
  } = { ...version.definition, ...traits }
  const wholeSchema = shownSchema(inputSchema, rules)
  const abridged = abridgeSchema(wholeSchema, (traits.maxSchemaTokens ?? MAX_SCHEMA_TOKENS) * CHARACTERS_PER_TOKEN)
  const definition = { ...version.definition, name, inputSchema: abridged ?? wholeSchema }
  if (description !== undefined) definition.description = description
  if (abridged) definition.description = `${description ?? ''}\n\n${abridgementNotice(id)}`.trimStart()
  // A client checks results against the schema that it was shown.
  if (traits.validate === false) delete definition.outputSchema
  else if (outputSchema) definition.outputSchema = presentableSchema(outputSchema)
  if (deprecation)
    definition.description = `${deprecationNotice(deprecation)} ${definition.description ?? ''}`.trimEnd()
  return {
    offer: {
      id,
      version: version.version,
      name,
      handle: handleOf(version),
      effect: traits.effect,
      definition,
      ...(abridged && { wholeSchema }),
    },
    traits,
  }
}

/** A bridge keeps the old shapes. What a call does to the world, and what a client must do about it, are the new code's. */
function withSafeguardsOf({ offer, traits }: Presentation, runner: ToolVersion, newEffect: Effect): Presentation {
  const effect = EFFECTS.findLast((each) => each === offer.effect || each === newEffect) ?? newEffect
  const { annotations, _meta } = runner.definition
  return {
    offer: { ...offer, effect, definition: { ...offer.definition, annotations, _meta } },
    traits: { ...traits, effect },
  }
}

function shownSchema(schema: JsonObject, { bind }: Rules): JsonObject {
  const hidden = bind.filter(({ declared }) => declared).map(({ key }) => key)
  const valid = presentableSchema(schema)
  const shown = hidden.length > 0 ? withoutKeys(valid, hidden) : valid
  // Some servers leave the type out, and clients then refuse the whole list.
  return shown.type === 'object' ? shown : { ...shown, type: 'object' }
}

function abridgementNotice(id: string): string {
  const call = stringifyJson({ id, path: 'key.inner_key' })
  return `The parts of the input schema that are marked ${LEFT_OUT} are left out. To read one, call describe_tool with ${call}.`
}

function deprecationNotice({ replacement, sunset, message }: Deprecation): string {
  const parts = [
    `Deprecated${sunset ? `, and ends on ${sunset}` : ''}.`,
    replacement && `Use ${replacement} instead.`,
    message,
  ]
  return parts.filter(Boolean).join(' ')
}
