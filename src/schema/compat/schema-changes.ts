import type { JsonObject } from '../../base/json.ts'
import { typesOf } from '../validator/scalars.ts'
import type { ToolChange } from './change.ts'
import type { Side } from './contract.ts'
import { Examiner, type Pair } from './examiner.ts'
import { compareMembers, pairItems } from './member-changes.ts'
import { unknown } from './outcome.ts'
import { Branch, branchesOf, pairBranches } from './pairing.ts'
import { inBranch } from './place.ts'
import { Report } from './report.ts'
import { differingKeys, isNote, isRule, sameJson, sameRules, sameRulesAndNotes } from './sameness.ts'
import type { Part, Subschema } from './subschema.ts'
import { brief, describeEdits, listed, nameOf } from './wording.ts'

/** Keywords that tie the members of a value to each other, so that they cannot be compared one by one. */
const ENTANGLING = [
  'anyOf',
  'oneOf',
  'not',
  'if',
  'dependencies',
  'dependentRequired',
  'dependentSchemas',
  'patternProperties',
  'unevaluatedItems',
  'unevaluatedProperties',
]

/** Keywords that are compared member by member, item by item, or part by part. */
const NESTING = new Set([
  'properties',
  'required',
  'additionalProperties',
  'items',
  'prefixItems',
  'additionalItems',
  'allOf',
])

/** At how many places a change to one shared definition is listed. */
const MAX_VISITS = 8

/** Every change between two input schemas, or two output schemas, each with its own verdict. */
export function compareSchemas(side: Side, before: JsonObject, after: JsonObject): ToolChange[] {
  return new SchemaComparison(new Examiner(side, before, after)).run()
}

/**
 * Walks both schemas side by side. Where each is a plain list of keywords, a value breaks only by failing one of
 * them, so asking about each that changed is a complete proof. Anywhere else the walk just looks for good
 * descriptions, and one more question, about the schemas as a whole, decides.
 */
class SchemaComparison {
  readonly #examiner: Examiner
  readonly #report: Report
  readonly #visits = new Map<string, number>()
  #skippedSome = false

  constructor(examiner: Examiner) {
    this.#examiner = examiner
    this.#report = new Report(examiner.side)
  }

  run(): ToolChange[] {
    const { root, terms, contract } = this.#examiner
    terms.budget.attempt(
      () => this.#compare(root),
      (keyword) => void this.#report.narrowed('', '', unknown(keyword)),
    )
    if (this.#skippedSome && !this.#report.changes.some(isBreakInSchema)) {
      this.#report.narrowed(
        '',
        '',
        this.#examiner.findBreak(root, () => contract.broken(root.before, root.after, true)),
      )
    }
    // Branches of a union often share a change.
    return [...new Map(this.#report.changes.map((change) => [change.message, change])).values()]
  }

  #compare(pair: Pair): void {
    const { normal, terms } = this.#examiner
    const { before, after } = pair
    if (sameRulesAndNotes(before, after, terms.budget)) return
    const [was, is] = [normal.partsOf(before), normal.partsOf(after)]
    this.#compareNotes(pair, notesOf(was), notesOf(is))

    // Schemas that refer to the same definitions are one pair, wherever they stand.
    const key = `${coreOf(was).id},${coreOf(is).id}`
    const visits = this.#visits.get(key) ?? 0
    if (visits >= MAX_VISITS) return void (this.#skippedSome = true)
    this.#visits.set(key, Infinity)
    terms.budget.enter()
    if (isPlain(was) && isPlain(is)) this.#comparePlain(pair, coreOf(was), coreOf(is))
    else this.#compareEntangled(pair, was, is)
    terms.budget.leave()
    this.#visits.set(key, visits + 1)
  }

  #compareNotes({ place }: Pair, was: JsonObject, is: JsonObject): void {
    const { side } = this.#examiner
    let notes = differingKeys(was, is, isNote)
    // Stating a default where there was none, or no longer spelling out null, changes no promise.
    const promised = was.default !== undefined && (was.default !== null || is.default !== undefined)
    const omission =
      side === 'input' && promised && !sameJson(was.default, is.default) && this.#examiner.findOmission(place)
    if (omission && omission.status !== 'none') {
      notes = notes.filter((note) => note !== 'default')
      const edit =
        is.default === undefined
          ? `is no longer ${brief(was.default)}`
          : `went from ${brief(was.default)} to ${brief(is.default)}`
      const text = `the default of ${nameOf(side, place.path)} ${edit}, which affects calls that leave it out`
      this.#report.behaviour(place.path, text, omission.status === 'found' ? omission.value : undefined)
    }
    if (notes.length > 0) this.#report.notes(place.path, listed(notes))
  }

  #comparePlain(pair: Pair, was: Subschema, is: Subschema): void {
    const examiner = this.#examiner
    const { terms, normal } = examiner
    const isOwn = (keyword: string) => isRule(keyword) && !NESTING.has(keyword)

    const edited = differingKeys(was.keywords, is.keywords, isOwn)
    const refers = ['contains', 'propertyNames'].some(
      (keyword) => !sameRules(was.child(was.keywords[keyword]), is.child(is.keywords[keyword]), terms.budget),
    )
    if (edited.length > 0 || refers) {
      const own = (schema: Subschema) => normal.ofKeywords(schema, Object.keys(schema.keywords).filter(isOwn))
      const [sender, receiver] = examiner.inTravelOrder(was, is)
      const edits = describeEdits(was.keywords, is.keywords, edited)
      if (
        !this.#report.narrowed(
          pair.place.path,
          edits,
          examiner.findBreak(pair, () => terms.not(own(receiver))),
        )
      ) {
        this.#reportHarmless(
          pair,
          edits,
          examiner.isEmpty(() => terms.all([normal.of(receiver), terms.not(own(sender))])),
        )
      }
    }
    this.#compareInside(pair, new Branch(terms.true, [was]), new Branch(terms.true, [is]))
  }

  #compareInside(pair: Pair, was: Branch, is: Branch): void {
    const bothAllow = (type: string) =>
      [...was.schemas, ...is.schemas].every(({ keywords }) => typesOf(keywords)?.includes(type) ?? true)
    const members = bothAllow('object') ? compareMembers(pair, was, is, this.#examiner, this.#report) : []
    const items = bothAllow('array') ? pairItems(pair, was, is, this.#examiner) : []
    for (const inner of [...members, ...items]) this.#compare(inner)
  }

  #compareEntangled(pair: Pair, was: readonly Part[], is: readonly Part[]): void {
    const examiner = this.#examiner
    const report = this.#report
    const { terms, contract } = examiner
    const { before, after, place } = pair
    const broken = () => contract.broken(before, after, place.path === '')
    const start = report.changes.length
    for (const [old, now] of pairBranches(branchesOf(was), branchesOf(is), terms.budget)) {
      const [sender] = examiner.inTravelOrder(old, now)
      const branch = { before, after, place: inBranch(place, sender.when, broken, terms) }
      this.#compareInside(branch, old, now)
    }
    const described = report.changes.splice(start)
    const aboutMeaning = ({ class: kind }: ToolChange) => kind !== 'documentation' && kind !== 'behaviour-changed'
    const keep = (changes: readonly ToolChange[]) => changes.forEach((change) => report.changes.push(change))
    if (described.some(isBreakInSchema)) return keep(described)
    if (sameRules(before, after, terms.budget)) return keep(described.filter((change) => !aboutMeaning(change)))

    const edits = describeRules(was, is)
    const finding = examiner.findBreak(pair, broken)
    if (finding.status === 'found' || finding.status === 'unknown') {
      const doubted = finding.status === 'unknown' && described.some(({ verdict }) => verdict === 'unknown')
      keep(described)
      return void (doubted || report.narrowed(place.path, edits, finding))
    }
    const reverse = () => terms.all([contract.sent(after, before), contract.broken(after, before, place.path === '')])
    const equivalent = examiner.isEmpty(reverse)
    const kept = described.filter((change) => (equivalent ? !aboutMeaning(change) : change.verdict !== 'unknown'))
    keep(kept)
    if (!kept.some(aboutMeaning)) this.#reportHarmless(pair, edits, equivalent)
  }

  #reportHarmless({ place }: Pair, edits: string, equivalent: boolean): void {
    const widened = this.#examiner.side === 'input' ? 'accepts more than before' : 'is narrower than before'
    if (equivalent) this.#report.harmless('documentation', place.path, 'was rewritten, and means the same')
    else this.#report.harmless('constraint-changed', place.path, `${widened}${edits && `: ${edits}`}`)
  }
}

/** A break that the schemas show by themselves, as opposed to a change in behaviour. */
export function isBreakInSchema(change: ToolChange): boolean {
  return change.verdict === 'breaking' && change.class !== 'behaviour-changed'
}

function hasRules({ schema }: Part): boolean {
  return Object.keys(schema.keywords).some((keyword) => isRule(keyword) && keyword !== 'allOf')
}

/** The first part with rules of its own, past any that only refer to it. */
function coreOf(parts: readonly Part[]): Subschema {
  return (parts.find(hasRules) ?? parts[0]!).schema
}

function isPlain(parts: readonly Part[]): boolean {
  const { keywords } = coreOf(parts)
  return parts.filter(hasRules).length <= 1 && !ENTANGLING.some((keyword) => keyword in keywords)
}

/** The annotations that always apply; those beside a `$ref` come before its target's. */
function notesOf(parts: readonly Part[]): JsonObject {
  const always = parts.filter(({ when }) => when === parts[0]!.when)
  return always.length === 1
    ? parts[0]!.schema.written
    : always.reduceRight((notes, { schema }) => ({ ...notes, ...schema.written }), {})
}

/** The edits to the keywords that matter most. "This or null" reads as this, with one more type. */
function describeRules(was: readonly Part[], is: readonly Part[]): string {
  const [before = {}, after = {}] = [was, is].map((parts): JsonObject => {
    const core = coreOf(parts)
    if (core.forbids) return { type: ['nothing'] }
    const branches = [...core.children('anyOf'), ...core.children('oneOf')].map((branch) => branch.targets[0] ?? branch)
    const types = branches.map(({ keywords }) => typesOf(keywords) ?? [])
    if (types.length === 0 || types.some(({ length }) => length === 0)) return core.keywords
    const [main, ...others] = branches.filter(({ keywords }) => keywords.type !== 'null')
    return { ...(main && others.length === 0 ? main : core).keywords, type: [...new Set(types.flat())] }
  })
  return describeEdits(
    before,
    after,
    differingKeys(before, after, (keyword) => isRule(keyword) && !NESTING.has(keyword)),
  )
}
