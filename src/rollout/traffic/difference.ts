import { isDeepStrictEqual } from 'node:util'
import { canonicalJson, isJsonObject, isNestedDeeperThan, parseJson } from '../../base/json.ts'
import type { ContentBlock, ToolResult } from '../../base/tool.ts'
import type { EqualitySpec } from '../../registry/specs/rollout.ts'
import { kindOf } from '../../schema/keywords.ts'
import { pathLabel, PathSet, type ValuePath } from './paths.ts'
import { compareText } from './text-parts.ts'

export interface Difference {
  /** Such as `$.items[].price`. `$` is the result's data, and `$2`, `$3` are its further blocks of content. */
  readonly label: string
  /** The label, and for a text `~` and the name of the place in it. Noise is told from a fault for each key apart. */
  readonly key: string
  readonly path: ValuePath
  readonly baseline: unknown
  readonly candidate: unknown
}

export type ResultContent = Pick<ToolResult, 'content' | 'structuredContent'>

export interface EqualityRules {
  readonly ignore: PathSet
  readonly unordered: PathSet
  readonly tolerance: number
  /** For a sandbox's answer beside a live one, whose data is other: only fields and types are compared. */
  readonly shapeOnly?: boolean
}

/** Comparing runs on the thread that serves calls. */
const MOST_VISITS = 20_000
const DEEPEST = 128

export function rulesOf({ ignore, unordered, tolerance = 0 }: EqualitySpec): EqualityRules {
  return { ignore: new PathSet(ignore), unordered: new PathSet(unordered), tolerance }
}

export interface ResultComparison {
  /** The first under each key. What the candidate adds is none. */
  readonly differences: Difference[]
  /** How many values, and words of texts, are the same in both. */
  readonly agreed: number
  /** False if the results have more values than are looked at. */
  readonly isWhole: boolean
}

export function compareResults(
  baseline: ResultContent,
  candidate: ResultContent,
  rules: EqualityRules,
): ResultComparison {
  const isStructured = baseline.structuredContent !== undefined
  const theirs = partsOf(candidate, isStructured)
  const walk = new Walk(rules)
  const found = new Map<string, Difference>()
  for (const [index, part] of partsOf(baseline, isStructured).entries()) {
    for (const { suffix = '', place, ...at } of walk.compare(part, theirs[index], [])) {
      const label = `$${index === 0 ? '' : index + 1}${pathLabel(at.path)}${suffix}`
      const key = place === undefined ? label : `${label}~${place}`
      if (!found.has(key)) found.set(key, { label, key, ...at })
    }
  }
  return { differences: [...found.values()], agreed: walk.agreed, isWhole: walk.visits <= MOST_VISITS }
}

export function labelOfKey(key: string): string {
  return key.replace(/~.*/, '')
}

/** The structured data, then each block that is no mere copy of it. */
function partsOf({ content, structuredContent }: ResultContent, structured: boolean): unknown[] {
  const blocks = content.map(readBlock)
  if (!structured) return blocks
  const data = structuredContent === undefined ? blocks[0] : structuredContent
  return [data, ...blocks.filter((block) => !isDeepStrictEqual(block, data))]
}

function readBlock(block: ContentBlock): unknown {
  const { text } = block.type === 'resource' && isJsonObject(block.resource) ? block.resource : block
  if (typeof text !== 'string') return block
  try {
    const value = parseJson(text)
    return isNestedDeeperThan(DEEPEST, value) ? text : value
  } catch {
    return text
  }
}

type Mismatch = Omit<Difference, 'label' | 'key'> & { readonly suffix?: string; readonly place?: string }

class Walk {
  readonly #rules: EqualityRules
  visits = 0
  agreed = 0

  constructor(rules: EqualityRules) {
    this.#rules = rules
  }

  compare(baseline: unknown, candidate: unknown, path: ValuePath): Mismatch[] {
    if (baseline === candidate) return this.#agree(1)
    if (++this.visits > MOST_VISITS || this.#rules.ignore.covers(path)) return []
    if (Array.isArray(baseline) && Array.isArray(candidate)) return this.#arrays(baseline, candidate, path)
    if (isJsonObject(baseline) && isJsonObject(candidate)) {
      return Object.keys(baseline).flatMap((key) =>
        this.compare(baseline[key], Object.hasOwn(candidate, key) ? candidate[key] : undefined, [...path, key]),
      )
    }
    if (this.#isAlike(baseline, candidate)) return this.#agree(1)
    const areTexts = typeof baseline === 'string' && typeof candidate === 'string'
    return areTexts ? this.#texts(baseline, candidate, path) : [{ path, baseline, candidate }]
  }

  #agree(values: number): Mismatch[] {
    this.agreed += values
    return []
  }

  #texts(baseline: string, candidate: string, path: ValuePath): Mismatch[] {
    const { tolerance } = this.#rules
    const isAlike = (ours: string, theirs: string): boolean =>
      ours === theirs || (tolerance > 0 && this.#isAlike(Number(ours), Number(theirs)))
    const text = compareText(baseline, candidate, isAlike)
    // With every part the same, the texts differ in their spacing.
    if (!text || (text.places.length === 0 && tolerance === 0)) return [{ path, baseline, candidate }]
    this.agreed += text.agreed
    return text.places.map((place) => ({ path, place, baseline, candidate }))
  }

  #isAlike(baseline: unknown, candidate: unknown): boolean {
    const [kind, other] = [kindOf(baseline), kindOf(candidate)]
    if (this.#rules.shapeOnly)
      return kind === other || (candidate !== undefined && (baseline === null || candidate === null))
    if (kind !== 'number' || other !== 'number') return false
    const gap =
      typeof baseline === 'bigint' && typeof candidate === 'bigint'
        ? Number(baseline - candidate)
        : Number(baseline) - Number(candidate)
    // 1.01 - 1 is a little more than 0.01.
    return Math.abs(gap) <= this.#rules.tolerance * (1 + 1e-9)
  }

  #arrays(baseline: readonly unknown[], candidate: readonly unknown[], path: ValuePath): Mismatch[] {
    const { shapeOnly, unordered } = this.#rules
    if (baseline.length === 0 && candidate.length === 0) return this.#agree(1)
    const found = unordered.has(path)
      ? this.#inAnyOrder(baseline, candidate, path)
      : baseline
          .slice(0, candidate.length)
          .flatMap((item, index) => this.compare(item, candidate[index], [...path, index]))
    if (shapeOnly || baseline.length === candidate.length) return found
    return [{ path, suffix: '.length', baseline: baseline.length, candidate: candidate.length }, ...found]
  }

  /** Pairs equal items first, and then each that is left with its nearest. */
  #inAnyOrder(baseline: readonly unknown[], candidate: readonly unknown[], path: ValuePath): Mismatch[] {
    const unpaired = new Map<string, unknown[]>()
    for (const item of candidate) {
      const key = canonicalJson(item)
      if (!unpaired.get(key)?.push(item)) unpaired.set(key, [item])
    }
    const left = baseline.filter((item) => unpaired.get(canonicalJson(item))?.pop() === undefined)
    this.agreed += baseline.length - left.length
    const others = [...unpaired.values()].flat()
    return left.flatMap((item, position) => {
      let nearest: { index: number; found: Mismatch[] } | undefined
      for (const [index, other] of others.entries()) {
        const found = this.compare(item, other, [...path, position])
        if (!nearest || found.length < nearest.found.length) nearest = { index, found }
        if (found.length === 0) break
      }
      if (nearest) others.splice(nearest.index, 1)
      return nearest?.found ?? []
    })
  }
}

/** Whether a value went missing or changed its type. */
export function isReshaped({ baseline, candidate }: Difference): boolean {
  return kindOf(baseline) !== kindOf(candidate)
}
