import { isDeepStrictEqual } from 'node:util'
import { canonicalJson, isJsonObject, isNestedDeeperThan, parseJson } from '../../base/json.ts'
import type { ContentBlock, ToolResult } from '../../base/tool.ts'
import type { EqualitySpec } from '../../registry/specs/rollout.ts'
import { kindOf } from '../../schema/keywords.ts'
import { pathLabel, PathSet, type ValuePath } from './paths.ts'

export interface Difference {
  /** Such as `$.items[].price`. `$` is the result's data, and `$2`, `$3` are its further blocks of content. */
  readonly label: string
  readonly path: ValuePath
  readonly baseline: unknown
  readonly candidate: unknown
}

export type ResultContent = Pick<ToolResult, 'content' | 'structuredContent'>

export interface EqualityRules {
  readonly ignore: PathSet
  readonly unordered: PathSet
  readonly tolerance: number
  /** For an answer from a sandbox, whose data is its own: only fields and types are compared. */
  readonly shapeOnly?: boolean
}

/** Comparing runs on the thread that serves calls. */
const MOST_VISITS = 20_000
const DEEPEST = 128

export function rulesOf({ ignore, unordered, tolerance = 0 }: EqualitySpec): EqualityRules {
  return { ignore: new PathSet(ignore), unordered: new PathSet(unordered), tolerance }
}

/** The first difference under each label, in as much of the results as is looked at. What the candidate adds is none. */
export function differencesOf(baseline: ResultContent, candidate: ResultContent, rules: EqualityRules): Difference[] {
  const isStructured = baseline.structuredContent !== undefined
  const theirs = partsOf(candidate, isStructured)
  const walk = new Walk(rules)
  const found = new Map<string, Difference>()
  for (const [index, part] of partsOf(baseline, isStructured).entries()) {
    for (const { suffix = '', ...at } of walk.compare(part, theirs[index], [])) {
      const label = `$${index === 0 ? '' : index + 1}${pathLabel(at.path)}${suffix}`
      if (!found.has(label)) found.set(label, { label, ...at })
    }
  }
  return [...found.values()]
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

type Mismatch = Omit<Difference, 'label'> & { readonly suffix?: string }

class Walk {
  readonly #rules: EqualityRules
  #visits = 0

  constructor(rules: EqualityRules) {
    this.#rules = rules
  }

  compare(baseline: unknown, candidate: unknown, path: ValuePath): Mismatch[] {
    if (baseline === candidate || ++this.#visits > MOST_VISITS || this.#rules.ignore.covers(path)) return []
    if (Array.isArray(baseline) && Array.isArray(candidate)) return this.#arrays(baseline, candidate, path)
    if (isJsonObject(baseline) && isJsonObject(candidate)) {
      return Object.keys(baseline).flatMap((key) =>
        this.compare(baseline[key], Object.hasOwn(candidate, key) ? candidate[key] : undefined, [...path, key]),
      )
    }
    return this.#isAlike(baseline, candidate) ? [] : [{ path, baseline, candidate }]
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
