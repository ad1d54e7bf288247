import { isJsonObject, type JsonObject } from '../../../base/json.ts'
import { validityUnder } from '../../validate.ts'
import { NormalForm } from '../normal-form.ts'
import { Sameness } from '../sameness.ts'
import { ProofBudget } from '../solver/budget.ts'
import { satisfies } from '../solver/satisfies.ts'
import { type Failure, type Solution, unknown } from '../solver/solution.ts'
import { Solver } from '../solver/solver.ts'
import { type Term, TermBuilder } from '../solver/terms.ts'
import { Subschema } from '../subschema.ts'
import { Traffic, type SchemaSide } from '../traffic.ts'
import { onWhole, type ValuePlace, WHOLE } from './place.ts'

/** The old and the new schema for one place. */
export interface SchemaPair {
  readonly before: Subschema
  readonly after: Subschema
  readonly place: ValuePlace
}

/** What came of looking for a break. */
export type BreakSearch =
  | {
      readonly status: 'found'
      /** A whole call or result. */
      readonly witness: unknown
      /** What the witness has at the place, if that is known. */
      readonly value: unknown
      /** If not, the witness is valid under both schemas, and loses a key. */
      readonly isRejected: boolean
    }
  /** The fault is possible at the place, but what surrounds the place rules it out. */
  | { readonly status: 'unreachable' }
  | Failure

/** Answers questions about one schema of a tool, with witnesses that the run-time validator has confirmed. */
export class Examiner {
  readonly side: SchemaSide
  readonly root: SchemaPair
  readonly terms: TermBuilder
  readonly normal: NormalForm
  readonly traffic: Traffic
  readonly sameRules: Sameness
  readonly sameRulesAndNotes: Sameness
  /** Whether any question has had a fault at its own place, even one that the surroundings ruled out. */
  hasSeenFault = false
  readonly #solver: Solver
  #validity: Record<'sender' | 'receiver', ReturnType<typeof validityUnder>> | undefined

  constructor(side: SchemaSide, before: JsonObject, after: JsonObject) {
    this.side = side
    this.root = { before: Subschema.root(before), after: Subschema.root(after), place: WHOLE }
    this.terms = new TermBuilder(new ProofBudget())
    this.normal = new NormalForm(this.terms)
    this.sameRules = new Sameness('rules', this.terms.budget)
    this.sameRulesAndNotes = new Sameness('rules and notes', this.terms.budget)
    this.traffic = new Traffic(side, this.normal, this.sameRules)
    this.#solver = new Solver(this.terms)
  }

  /** Something in the order in which values travel: from old to new for inputs, from new to old for outputs. */
  inTravelOrder<Value>(before: Value, after: Value): [sender: Value, receiver: Value] {
    return this.side === 'input' ? [before, after] : [after, before]
  }

  /** Looks for a call or a result that has a fault at a place, and breaks because of it. */
  findBreak({ before, after, place }: SchemaPair, fault: () => Term): BreakSearch {
    const { terms } = this
    // This assumes nothing about the place, so "none" holds wherever else the same schemas stand.
    const local = this.#solver.ask(() => terms.all([this.traffic.sent(before, after), fault()]))
    if (local.status === 'none') return local
    this.hasSeenFault = true
    if (local.status === 'found') {
      // The value just found makes the plainest message, if its surroundings allow it.
      const isWhole = place === WHOLE && isJsonObject(local.value)
      const whole = isWhole ? local : this.#findWhole(place, () => terms.among([local.value]), true)
      if (whole.status === 'found') return this.#confirmed(whole.value, local.value)
    }
    const whole = this.#findWhole(place, fault, true)
    if (whole.status === 'found') return this.#confirmed(whole.value, undefined)
    return whole.status === 'none' ? { status: 'unreachable' } : whole
  }

  /** The values that travel through a place. A call's arguments are an object, whatever its schema says. */
  sent({ before, after, place }: SchemaPair): Term {
    const isArguments = this.side === 'input' && place.path === ''
    return this.terms.all([this.traffic.sent(before, after), isArguments ? this.terms.is('object') : this.terms.true])
  }

  /** Looks for an old call that leaves out the key at a place. */
  findOmission({ parent, omitted }: ValuePlace): Solution | undefined {
    return parent && omitted && this.#findWhole(parent, omitted, false)
  }

  /** Whether a term is proved to have no value. */
  isEmpty(build: () => Term): boolean {
    return this.#solver.ask(build).status === 'none'
  }

  /** A whole call or result whose value at a place meets a demand. */
  #findWhole(place: ValuePlace, demand: () => Term, mustBreak: boolean): Solution {
    const { terms, root } = this
    return this.#solver.ask(() => terms.all([this.sent(root), onWhole(place, demand(), terms, mustBreak)]))
  }

  #confirmed(witness: unknown, value: unknown): BreakSearch {
    const { before, after } = this.root
    const { budget } = this.terms
    const [sender, receiver] = this.inTravelOrder(before, after)
    const validity = (this.#validity ??= {
      sender: validityUnder(sender.written),
      receiver: validityUnder(receiver.written),
    })
    return budget.attempt((): BreakSearch => {
      const losesKey = () => !satisfies(witness, this.traffic.keepsKeys(before, [after], true), budget)
      const isRejected = validity.receiver(witness) === 'invalid'
      const breaks = validity.sender(witness) === 'valid' && (isRejected || losesKey())
      return breaks ? { status: 'found', witness, value, isRejected } : unknown(budget.costliest())
    }, unknown)
  }
}
