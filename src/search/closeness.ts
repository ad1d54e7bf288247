import { saturate, type Headline } from './fields.ts'
import type { Query } from './query.ts'

const FORM_WEIGHT = 0.2
const ROOT_WEIGHT = 0.3
const PHRASE_WEIGHT = 0.25

interface Feature {
  readonly value: number
  readonly clause: number
  frequency: number
}

/**
 * Credits what stems alone miss: the very form that the request used, a related word, and two words side by side.
 * These would triple the index, so they are read from the headlines of the best candidates only.
 */
export function closenessTo(query: Query, rarityOf: (stem: string) => number) {
  const weights = new Map(query.terms.map(({ term, weight }) => [term, weight]))
  const forms = new Map<string, Feature>()
  const roots = new Map<string, Feature>()
  const phrases = new Map<string, Map<string, Feature>>()
  query.clauses.forEach((words, clause) => {
    const feature = (value: number): Feature => ({ value, clause, frequency: 0 })
    let previous: { stem: string; value: number } | undefined
    for (const { form, stem, root, kind, length } of words) {
      if (kind === 'particle' || length < 1) continue
      const value = (weights.get(stem) ?? 0) * rarityOf(stem)
      forms.set(form, feature(FORM_WEIGHT * value))
      if (root) roots.set(root, feature(ROOT_WEIGHT * value))
      if (previous) {
        const followers = phrases.get(previous.stem) ?? new Map<string, Feature>()
        phrases.set(previous.stem, followers.set(stem, feature(PHRASE_WEIGHT * (previous.value + value))))
      }
      previous = { stem, value }
    }
  })

  const met: Feature[] = []
  const meet = (feature: Feature | undefined, unit: number) => {
    if (!feature) return
    if (feature.frequency === 0) met.push(feature)
    feature.frequency += unit
  }

  /** Adds a tool's credit to its score for each clause. */
  return ({ words, nameWords, nameUnit, descriptionUnit }: Headline, scores: number[]): void => {
    let followers: Map<string, Feature> | undefined
    for (let at = 0; at < words.length; at++) {
      const { form, stem, root, length } = words[at]!
      if (length < 1) continue
      const unit = at < nameWords ? nameUnit : descriptionUnit
      meet(forms.get(form), unit)
      if (root) meet(roots.get(root), unit)
      meet(followers?.get(stem), unit)
      followers = phrases.get(stem)
    }
    for (const feature of met.splice(0)) {
      scores[feature.clause]! += feature.value * saturate(feature.frequency)
      feature.frequency = 0
    }
  }
}
