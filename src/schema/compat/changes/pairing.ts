import { differingKeys, sameJson } from '../../same-json.ts'
import { looksInside } from '../contents.ts'
import { isRule } from '../keyword-roles.ts'
import type { Term, TermBuilder } from '../solver/terms.ts'
import type { SchemaPart, Subschema } from '../subschema.ts'
import type { Examiner } from './examiner.ts'

const MAX_RENAME_PAIRS = 2500

/** The parts of a schema that apply together: all that always does, or one branch. */
export class Branch {
  readonly when: Term
  readonly schemas: readonly Subschema[]
  readonly names: ReadonlySet<string>
  readonly required: ReadonlySet<string>
  /** The keys that any branch of the same schema declares. */
  readonly namesInAnyBranch: ReadonlySet<string>

  constructor(when: Term, schemas: readonly Subschema[], namesInAnyBranch?: ReadonlySet<string>) {
    this.when = when
    this.schemas = schemas
    this.names = new Set(schemas.flatMap((schema) => schema.names))
    this.required = new Set(schemas.flatMap((schema) => schema.required))
    this.namesInAnyBranch = namesInAnyBranch ?? this.names
  }

  /** The objects and arrays that it applies to. */
  values(terms: TermBuilder): Term {
    return terms.all([this.when, terms.any([terms.is('object'), terms.is('array')])])
  }

  property(key: string): Subschema | undefined {
    return this.schemas.find((schema) => schema.property(key))?.property(key)
  }

  /** The part that has a keyword, or else the first. */
  with(...keywords: string[]): Subschema {
    return this.schemas.find((schema) => keywords.some((keyword) => keyword in schema.keywords)) ?? this.schemas[0]!
  }

  /** The schema for keys that have none of their own. */
  get additional(): Subschema {
    const holder = this.with('additionalProperties')
    return holder.child(holder.keywords.additionalProperties)
  }
}

/** The branches that say something of what is inside a value. */
export function branchesOf(parts: readonly SchemaPart[]): Branch[] {
  const groups = new Map<Term, Subschema[]>()
  for (const { schema, when, isTest } of parts) {
    if (!isTest) groups.set(when, [...(groups.get(when) ?? []), schema])
  }
  const names = new Set([...groups.values()].flat().flatMap((schema) => schema.names))
  return [...groups]
    .filter(([, schemas]) => schemas.some(looksInside))
    .map(([when, schemas]) => new Branch(when, schemas, names))
}

/** Which new branch each old one became. This only shapes the report: no verdict on the schemas rests on it. */
export function pairBranches(
  before: readonly Branch[],
  after: readonly Branch[],
  examiner: Examiner,
): [Branch, Branch][] {
  return bestPairs(before, after, (was, is) => {
    examiner.terms.budget.spend(1 + was.names.size)
    let likeness = was.when === is.when ? 2 : 0
    if (was.names.size + is.names.size === 0) return likeness + Number(holdsItems(was) === holdsItems(is))
    for (const key of was.names) {
      const [old, now] = [was.property(key)!, is.property(key)]
      if (!now) continue
      const [oldTag, newTag] = [old.soleValue, now.soleValue]
      if (oldTag !== undefined && newTag !== undefined && !sameJson(oldTag, newTag)) return 0
      likeness += examiner.sameRulesAndNotes.holds(old, now) ? 3 : 2
    }
    const unrivalled = before.length === 1 && after.length === 1 && holdsItems(was) === holdsItems(is)
    return Number(unrivalled) + likeness / (was.names.size + is.names.size)
  })
}

function holdsItems(branch: Branch): boolean {
  return branch.schemas.some(({ keywords }) => 'items' in keywords || 'prefixItems' in keywords)
}

/** For each key that went, the like one that came: by its name, by its description, or by being the only one that fits. */
export function guessRenames(before: Branch, after: Branch, examiner: Examiner): Map<string, string> {
  const gone = [...before.names].filter((key) => !after.names.has(key))
  const come = [...after.names].filter((key) => !before.names.has(key))
  if (gone.length * come.length > MAX_RENAME_PAIRS) return new Map()
  const pairs = bestPairs(gone, come, (oldKey, newKey) => {
    examiner.terms.budget.spend(4 + oldKey.length + newKey.length)
    const [was, is] = [before.property(oldKey)!, after.property(newKey)!]
    const alike = examiner.sameRules.holds(was, is)
    const spelling = nameLikeness(oldKey, newKey)
    const described = Boolean(was.written.description) && was.written.description === is.written.description
    const onlyFit = gone.length === 1 && come.length === 1 && before.required.has(oldKey) && after.required.has(newKey)
    const sameType = differingKeys(was.keywords, is.keywords, isRule).every((keyword) => keyword !== 'type')
    const plausible = described || spelling >= (sameType ? 0.5 : 0.75) || (onlyFit && alike)
    return plausible ? 1 + spelling + Number(described) + Number(alike) / 2 : 0
  })
  return new Map(pairs)
}

/** The share of letter pairs that two names have in common, whatever their case and separators. */
function nameLikeness(a: string, b: string): number {
  const [ours, theirs] = [letterPairs(a), letterPairs(b)]
  return (2 * [...ours].filter((pair) => theirs.has(pair)).length) / (ours.size + theirs.size)
}

function letterPairs(name: string): Set<string> {
  const letters = ` ${name.toLowerCase().replace(/[\s_-]/g, '')}`
  return new Set(Array.from({ length: Math.max(1, letters.length - 1) }, (_, index) => letters.slice(index, index + 2)))
}

/** Pairs each item at most once, the most alike first; a likeness of 0 never pairs. */
function bestPairs<Item>(left: readonly Item[], right: readonly Item[], likeness: (a: Item, b: Item) => number) {
  const ranked = left
    .flatMap((a) => right.map((b) => ({ a, b, score: likeness(a, b) })))
    .filter(({ score }) => score > 0)
    .sort((x, y) => y.score - x.score)
  const pairs = new Map<Item, Item>()
  const taken = new Set<Item>()
  for (const { a, b } of ranked) {
    if (pairs.has(a) || taken.has(b)) continue
    pairs.set(a, b)
    taken.add(b)
  }
  return [...pairs]
}
