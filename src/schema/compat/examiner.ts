import { isJsonObject, type JsonObject } from '../../base/json.ts'
import { Budget } from './budget.ts'
import { Contract, type Side } from './contract.ts'
import { NormalForm } from './normal-form.ts'
import { type Failure, type Outcome, unknown } from './outcome.ts'
import { onWhole, type Place, ROOT } from './place.ts'
import { Sameness } from './sameness.ts'
import { satisfies } from './satisfies.ts'
import { Solver } from './solver.ts'
import { Subschema } from './subschema.ts'
import { type Term, Terms } from './terms.ts'
import { judge } from './witness.ts'

/** The old and the new schema for one place. */
export interface Pair {
  readonly before: Subschema
  readonly after: Subschema
  readonly place: Place
}

export type Finding =
  /** `witness` is a whole call or result; `value`, if known, is what it has at the place. */
  | { readonly status: 'found'; readonly witness: unknown; readonly value: unknown }
  /** The fault is possible at the place, but what surrounds the place rules it out. */
  | { readonly status: 'unreachable' }
  | Failure

/** Answers questions about one schema of a tool, with witnesses that the run-time validator has confirmed. */
export class Examiner {
  readonly side: Side
  readonly root: Pair
  readonly terms: Terms
  readonly normal: NormalForm
  readonly contract: Contract
  readonly sameRules: Sameness
  readonly sameRulesAndNotes: Sameness
  /** Whether any question has had a fault at its own place, even one that the surroundings ruled out. */
  hasSeenFault = false
  readonly #solver: Solver
  #judges: Record<'sender' | 'receiver', ReturnType<typeof judge>> | undefined

  constructor(side: Side, before: JsonObject, after: JsonObject) {
    this.side = side
    this.root = { before: Subschema.root(before), after: Subschema.root(after), place: ROOT }
    this.terms = new Terms(new Budget())
    this.normal = new NormalForm(this.terms)
    this.sameRules = new Sameness('rules', this.terms.budget)
    this.sameRulesAndNotes = new Sameness('rules and notes', this.terms.budget)
    this.contract = new Contract(side, this.normal, this.sameRules)
    this.#solver = new Solver(this.terms)
  }

  /** Something in the order in which values travel: from old to new for inputs, from new to old for outputs. */
  inTravelOrder<Value>(before: Value, after: Value): [sender: Value, receiver: Value] {
    return this.side === 'input' ? [before, after] : [after, before]
  }

  /** Looks for a call or a result that has a fault at a place, and breaks because of it. */
  findBreak({ before, after, place }: Pair, fault: () => Term): Finding {
    const { terms } = this
    // This assumes nothing about the place, so "none" holds wherever else the same schemas stand.
    const local = this.#solver.ask(() => terms.all([this.contract.sent(before, after), fault()]))
    if (local.status === 'none') return local
    this.hasSeenFault = true
    if (local.status === 'found') {
      const isWhole = place === ROOT && isJsonObject(local.value)
      const whole = isWhole ? local : this.#findWhole(place, () => terms.among([local.value]), true)
      if (whole.status === 'found') return this.#confirmed(whole.value, local.value)
    }
    const whole = this.#findWhole(place, fault, true)
    if (whole.status === 'found') return this.#confirmed(whole.value, undefined)
    return whole.status === 'none' ? { status: 'unreachable' } : whole
  }

  /** The values that travel through a place. A call's arguments are an object, whatever its schema says. */
  sent({ before, after, place }: Pair): Term {
    const isArguments = this.side === 'input' && place.path === ''
    return this.terms.all([this.contract.sent(before, after), isArguments ? this.terms.is('object') : this.terms.true])
  }

  /** Looks for an old call that leaves out the key at a place. */
  findOmission({ parent, omitted }: Place): Outcome | undefined {
    return parent && omitted && this.#findWhole(parent, omitted, false)
  }

  /** Whether a term is proved to have no value. */
  isEmpty(build: () => Term): boolean {
    return this.#solver.ask(build).status === 'none'
  }

  #findWhole(place: Place, demand: () => Term, mustBreak: boolean): Outcome {
    const { terms, root } = this
    return this.#solver.ask(() => terms.all([this.sent(root), onWhole(place, demand(), terms, mustBreak)]))
  }

  #confirmed(witness: unknown, value: unknown): Finding {
    const { before, after } = this.root
    const { budget } = this.terms
    const [sender, receiver] = this.inTravelOrder(before, after)
    const judges = (this.#judges ??= { sender: judge(sender.written), receiver: judge(receiver.written) })
    return budget.attempt((): Finding => {
      const losesKey = () => !satisfies(witness, this.contract.keeps(before, [after], true), budget)
      const breaks = judges.sender(witness) === 'valid' && (judges.receiver(witness) === 'invalid' || losesKey())
      return breaks ? { status: 'found', witness, value } : unknown(budget.costliest())
    }, unknown)
  }
}
