import { canonicalJson, isJsonObject, type JsonObject } from '../../base/json.ts'
import { isSchema, SHAPES } from '../keywords.ts'
import { memberOf } from '../pointer.ts'
import { REFERENCE_KEYWORDS } from '../references.ts'
import type { Budget } from './budget.ts'
import type { Subschema } from './subschema.ts'

/** Keywords that only say where things are; what they lead to is compared instead. */
const PLUMBING = new Set([
  ...REFERENCE_KEYWORDS,
  '$anchor',
  '$defs',
  '$dynamicAnchor',
  '$id',
  '$recursiveAnchor',
  '$schema',
  'definitions',
])

/** Whether a keyword limits values. */
export function isRule(keyword: string): boolean {
  return (SHAPES.has(keyword) && !PLUMBING.has(keyword)) || keyword === 'const' || keyword === 'nullable'
}

/** Whether a keyword only describes, as `description`, `default`, `format` and unknown ones do. */
export function isNote(keyword: string): boolean {
  return !isRule(keyword) && !PLUMBING.has(keyword)
}

export function sameJson(a: unknown, b: unknown): boolean {
  return a === b || (typeof a === 'object' && typeof b === 'object' && canonicalJson(a) === canonicalJson(b))
}

/** The keys of either object, under which the two differ. */
export function differingKeys(a: JsonObject, b: JsonObject, matters: (key: string) => boolean): string[] {
  const keys = Object.keys(a).filter((key) => matters(key) && !sameJson(a[key], memberOf(b, key)))
  for (const key in b) if (!Object.hasOwn(a, key) && b[key] !== undefined && matters(key)) keys.push(key)
  return keys
}

/** Whether two schemas have the same rules, keyword for keyword and through every reference. */
export function sameRules(a: Subschema, b: Subschema, budget: Budget): boolean {
  return isMirrored(a, b, budget, false)
}

/** Whether they have the same annotations too. */
export function sameRulesAndNotes(a: Subschema, b: Subschema, budget: Budget): boolean {
  return isMirrored(a, b, budget, true)
}

function isMirrored(first: Subschema, second: Subschema, budget: Budget, withNotes: boolean): boolean {
  const pairs: [Subschema, Subschema][] = [[first, second]]
  let referred: Set<string> | undefined
  for (const [a, b] of pairs) {
    budget.spend(1)
    if (withNotes && differingKeys(a.written, b.written, isNote).length > 0) return false
    const mirrors = (x: unknown, y: unknown): boolean => {
      if (isSchema(x) && isSchema(y)) return pairs.push([a.child(x), b.child(y)]) > 0
      if (!Array.isArray(x) || !Array.isArray(y)) return x === y
      return x.length === y.length && x.every((member, index) => mirrors(member, y[index]))
    }
    for (const keyword in b.keywords) if (!(keyword in a.keywords) && isRule(keyword)) return false
    for (const keyword in a.keywords) {
      if (!isRule(keyword)) continue
      const [x, y] = [a.keywords[keyword], b.keywords[keyword]]
      const shape = SHAPES.get(keyword)
      if (!shape?.startsWith('schema')) {
        if (!sameJson(x, y)) return false
      } else if (shape.endsWith('Map') && isJsonObject(x) && isJsonObject(y)) {
        const keys = Object.keys(x)
        if (keys.length !== Object.keys(y).length || !keys.every((key) => mirrors(x[key], memberOf(y, key))))
          return false
      } else if (!mirrors(x, y)) return false
    }

    const [ours, theirs] = [a.targets, b.targets]
    if (ours.length !== theirs.length) return false
    for (const [index, target] of ours.entries()) {
      const pair = `${target.id},${theirs[index]!.id}`
      if (!(referred ??= new Set()).has(pair)) pairs.push([target, theirs[index]!])
      referred.add(pair)
    }
  }
  return true
}
