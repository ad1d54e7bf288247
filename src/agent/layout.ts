import * as z from 'zod'
import { ToolcribError } from '../base/errors.ts'
import { EFFECTS, type Effect, type ToolDefinition } from '../base/tool.ts'
import { DESCRIBE_TOOL } from '../call/meta-tools/describe-tool.ts'
import type { Offer } from '../call/view/offer.ts'
import { resultTokensField } from '../registry/specs/fields.ts'
import type { Format, ShownTool } from './formats/format.ts'
import { FORMAT_NAMES, formatNamed, type FormatName } from './formats/formats.ts'
import { SCHEMA_RULES, type SchemaRules } from './formats/schema-rules.ts'
import { countField, optionsLike } from './options.ts'
import type { SchemaSize } from './projection/strict.ts'
import { tokenCounter, type TokenCounter } from './tokens.ts'

export interface LayoutOptions<Name extends FormatName = FormatName> {
  readonly format: Name
  /** Use the provider's strict mode for each tool whose schema it can express. */
  readonly strict?: boolean
  /** Whether the model gets `search_tools` (the default); `native` uses the provider's own late loading. */
  readonly search?: boolean | 'native'
  /** The most tokens that the definitions may take. Tools that were wanted least recently leave first. */
  readonly maxTokens?: number
  /** The most tools to show, `search_tools` included. It never exceeds the provider's limit. */
  readonly maxTools?: number
  /** Only tools of these effects are shown, found and run, such as `['read']`. */
  readonly effects?: readonly Effect[]
  /** A larger result is kept aside, and the model gets a preview and `read_result`. Default: 8000. */
  readonly maxResultTokens?: number
  /** The model gets `run_code`, and calls the tools that it finds from scripts. */
  readonly code?: boolean
}

export const layoutSpec = z.strictObject(
  {
    format: z.enum(FORMAT_NAMES),
    strict: z.boolean().optional(),
    search: z.union([z.boolean(), z.literal('native')]).optional(),
    maxTokens: countField,
    maxTools: countField,
    maxResultTokens: resultTokensField,
    code: z.boolean().optional(),
    effects: z.array(z.enum(EFFECTS)).readonly().optional(),
  },
  optionsLike("{ format: 'openai-chat' }"),
)

/** A tool that was wanted and is not shown. */
export interface Omission {
  readonly id: string
  readonly reason: 'unavailable' | 'max-tokens' | 'max-tools'
}

export async function createLayout(options: LayoutOptions): Promise<Layout> {
  const format = formatNamed(options.format)
  if (options.search === 'native' && !format.nativeSearch) {
    const message = `The ${options.format} format has no native tool search. Leave "search" out to use search_tools.`
    throw new ToolcribError('invalid', 'invalid_option', message)
  }
  if (options.code && (options.search ?? true) !== true) {
    const message = 'A script can call every tool that search_tools finds. With "code", leave "search" out.'
    throw new ToolcribError('invalid', 'invalid_option', message)
  }
  return new Layout(format, options, options.maxTokens === undefined ? undefined : await tokenCounter())
}

/** How one turn presents tools: in which format, and how many of them. */
export class Layout {
  readonly format: Format
  readonly schemas: SchemaRules
  readonly offersSearch: boolean
  readonly offersCode: boolean
  readonly effects: readonly Effect[] | undefined
  readonly maxResultTokens: number | undefined
  readonly native: Format['nativeSearch']
  readonly #strict: SchemaRules['strict']
  readonly #maxTools: number
  readonly #maxTokens: number
  readonly #count: TokenCounter | undefined

  constructor(format: Format, options: LayoutOptions, count: TokenCounter | undefined) {
    this.format = format
    this.schemas = SCHEMA_RULES[options.format]
    this.offersSearch = options.search !== false
    this.offersCode = options.code === true
    this.effects = options.effects
    this.maxResultTokens = options.maxResultTokens
    this.native = options.search === 'native' ? format.nativeSearch : undefined
    this.#strict = options.strict ? this.schemas.strict : undefined
    this.#maxTools = Math.min(options.maxTools ?? Infinity, this.schemas.maxTools)
    this.#maxTokens = options.maxTokens ?? Infinity
    this.#count = count
  }

  show(definition: ToolDefinition, deferred = false): ShownTool {
    const projection = (this.#strict ?? this.schemas).project(definition.inputSchema)
    return { definition, projection, deferred: deferred && this.native !== undefined }
  }

  /** Of offers ranked by how much they are wanted, those that do not fit beside toolcrib's own tools. */
  overflow(search: ShownTool | undefined, ranked: readonly Offer[], own: readonly ShownTool[] = []): Omission[] {
    let slots = this.#maxTools - (search ? 1 : 0) - own.length
    let tokens = this.#maxTokens - (search ? this.#tokensOf(search) : 0)
    if (tokens < 0) {
      const message = `search_tools alone takes ${this.#maxTokens - tokens} tokens. Raise "maxTokens", or set "search" to false.`
      throw new ToolcribError('invalid', 'invalid_option', message)
    }
    for (const tool of own) tokens -= this.#tokensOf(tool)
    let hasDescribe = false
    return ranked.flatMap(({ id, definition, wholeSchema }): Omission[] => {
      // The first abridged schema brings describe_tool with it.
      const added = wholeSchema && !hasDescribe ? [definition, DESCRIBE_TOOL] : [definition]
      if (slots < added.length) return [{ id, reason: 'max-tools' }]
      const cost = this.#count ? added.reduce((sum, each) => sum + this.#tokensOf(this.show(each, true)), 0) : 0
      if (cost > tokens) return [{ id, reason: 'max-tokens' }]
      tokens -= cost
      slots -= added.length
      hasDescribe ||= added.length > 1
      return []
    })
  }

  /** Whether these keep to `maxTokens`. */
  fits(tools: readonly ShownTool[]): boolean {
    return tools.reduce((sum, tool) => sum + this.#tokensOf(tool), 0) <= this.#maxTokens
  }

  /** The request's `tools`. */
  tools(search: ShownTool | undefined, shown: readonly ShownTool[]): unknown[] {
    const all = this.#withinStrictLimits(search ? [search, ...shown] : shown)
    return this.native && all[0] ? this.native.tools(all[0], all.slice(1)) : this.format.tools(all)
  }

  #tokensOf(tool: ShownTool): number {
    return this.#count?.(this.format.tools([tool])) ?? 0
  }

  /** Earlier tools keep their strict form, so that a newcomer changes nothing before it. */
  #withinStrictLimits(shown: readonly ShownTool[]): readonly ShownTool[] {
    const strict = this.#strict
    if (!strict?.allows) return shown
    const sizes: SchemaSize[] = []
    return shown.map((tool) => {
      const size = tool.projection.strict
      if (!size) return tool
      if (!strict.allows?.([...sizes, size]))
        return { ...tool, projection: this.schemas.project(tool.definition.inputSchema) }
      sizes.push(size)
      return tool
    })
  }
}
