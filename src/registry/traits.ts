import type { Effect } from '../base/tool.ts'
import type { Catalog } from './catalog.ts'
import type { SourceSettings, ToolVersion } from './model.ts'
import { PatternMap } from './pattern.ts'
import type { Override } from './specs/fields.ts'

export type EffectiveTraits = Override & { readonly effect: Effect }

const compiled = new WeakMap<SourceSettings, PatternMap<Override>>()

/** A version's own traits under its source's overrides, of which the most exact wins. */
export function traitsOf(catalog: Catalog, { binding, definition, traits }: ToolVersion): EffectiveTraits {
  const source = binding.source === undefined ? undefined : catalog.sources.get(binding.source)
  const hinted = source?.trustHints ? hintedEffect(definition.annotations) : undefined
  const layers = source?.overrides ? overridesOf(source).all(definition.name).reverse() : []
  const own = source?.validate === undefined ? traits : { ...traits, validate: source.validate }
  const merged = layers.reduce<Override>((below, { value }) => ({ ...below, ...value }), own)
  return { ...merged, effect: merged.effect ?? hinted ?? 'write' }
}

function overridesOf(source: SourceSettings): PatternMap<Override> {
  let overrides = compiled.get(source)
  if (!overrides) compiled.set(source, (overrides = new PatternMap(Object.entries(source.overrides ?? {}))))
  return overrides
}

export function hintedEffect(hints: ToolVersion['definition']['annotations']): Effect | undefined {
  if (hints?.readOnlyHint === true) return 'read'
  return hints?.destructiveHint === true ? 'destructive' : undefined
}
