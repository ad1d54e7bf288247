import type * as Refa from 'refa'
import type { RefaLibrary } from '#packages'
import type { ProofBudget } from './budget.ts'

const LAST_CHARACTER = 0x10ffff
const PLAINEST = Array.from('a1', (character) => character.charCodeAt(0))
const SURROGATES = { min: 0xd800, max: 0xdfff }
const ASTRAL = { min: 0x10000, max: LAST_CHARACTER }

/** What the rest of a text must be, given the character before it (none at the start). */
type Rest = (previous: number | undefined) => TextState

type Shape =
  | { readonly op: 'read'; readonly characters: Refa.CharSet; readonly next: Rest }
  | { readonly op: 'all'; readonly states: readonly TextState[] }
  | { readonly op: 'not'; readonly state: TextState }

/** A condition on the rest of a text: a Boolean formula over "the next character is one of these, and then …". */
export type TextState = Shape & { readonly id: number }

interface Step {
  readonly character: number
  readonly state: TextState
}

type Alternatives = readonly Refa.Concatenation[]

/**
 * An alternating automaton, built only as far as it is explored. Look-aheads, complement and intersection are all
 * just `all` and `not`, so none of them multiplies states in advance.
 */
export class TextAutomaton {
  readonly #refa: RefaLibrary
  readonly #budget: ProofBudget
  readonly #known = new Map<string, TextState>()
  readonly #steps = new Map<TextState, readonly Step[]>()
  /** Sets that matter although no state reads them, as those that look-behinds test. */
  readonly #alwaysApart: Refa.CharSet[] = []
  readonly #anything: Refa.CharSet
  readonly #true: TextState
  readonly #false: TextState
  readonly #more: TextState
  #count = 0

  constructor(refa: RefaLibrary, budget: ProofBudget) {
    this.#refa = refa
    this.#budget = budget
    this.#anything = refa.CharSet.all(LAST_CHARACTER)
    this.#true = this.#create({ op: 'all', states: [] })
    this.#false = this.not(this.#true)
    this.#more = this.#read(this.#anything, () => this.#true)
  }

  not(state: TextState): TextState {
    return state.op === 'not' ? state.state : this.#intern(`!${state.id}`, { op: 'not', state })
  }

  all(members: readonly TextState[]): TextState {
    const flat = new Set(members.flatMap((member) => (member.op === 'all' ? member.states : [member])))
    this.#budget.spend(flat.size)
    const states = [...flat].sort((a, b) => a.id - b.id)
    if (flat.has(this.#false) || states.some((state) => state.op === 'not' && flat.has(state.state))) return this.#false
    if (states.length < 2) return states[0] ?? this.#true
    return this.#intern(states.map((state) => state.id).join(), { op: 'all', states })
  }

  /** This text and no other. */
  exactly(text: string): TextState {
    const characters = this.#refa.Words.fromStringToUnicode(text)
    const from = (index: number): TextState => {
      if (index === characters.length) return this.not(this.#more)
      let next: TextState | undefined
      const character = this.#refa.CharSet.fromCharacter(LAST_CHARACTER, characters[index]!)
      return this.#read(character, () => (next ??= from(index + 1)))
    }
    return from(0)
  }

  /** The texts that have a match somewhere; undefined if the expression is beyond an automaton. */
  searching(expression: Refa.Expression, isUnicode: boolean): TextState | undefined {
    if (!this.#admit(expression)) return undefined
    const here = this.#choice(expression.alternatives, () => this.#true)
    const anywhere: Rest = (previous) => this.#any([here(previous), later])
    if (!isUnicode) this.#alwaysApart.push(this.#anything.intersect(ASTRAL))
    const later = isUnicode ? this.#read(this.#anything, anywhere) : this.#readUnit(this.#anything, anywhere)
    return this.#startsAnchored(expression) ? here(undefined) : anywhere(undefined)
  }

  /** Whether the text may end here. */
  accepts(state: TextState): boolean {
    this.#budget.spend(1)
    if (state.op === 'read') return false
    return state.op === 'not' ? !this.accepts(state.state) : state.states.every((member) => this.accepts(member))
  }

  /** One step for each class of characters that the state tells apart, the most readable first. */
  stepsFrom(state: TextState): readonly Step[] {
    let steps = this.#steps.get(state)
    if (!steps) {
      let classes = [this.#anything]
      for (const set of this.#setsIn(state, new Set(this.#alwaysApart))) {
        this.#budget.spend(classes.length * (2 + (set.ranges.length >> 3)))
        classes = classes.flatMap((each) => [each.intersect(set), each.without(set)]).filter((each) => !each.isEmpty)
      }
      steps = classes
        .map((each) => PLAINEST.find((plain) => each.has(plain)) ?? this.#refa.Words.pickMostReadableCharacter(each)!)
        .sort((a, b) => oddness(a) - oddness(b) || a - b)
        .map((character) => ({ character, state: this.#after(state, character) }))
        .filter((step) => step.state !== this.#false)
      this.#steps.set(state, steps)
    }
    return steps
  }

  #setsIn(state: TextState, sets: Set<Refa.CharSet>): Set<Refa.CharSet> {
    this.#budget.spend(1)
    if (state.op === 'read') sets.add(state.characters)
    else for (const member of state.op === 'not' ? [state.state] : state.states) this.#setsIn(member, sets)
    return sets
  }

  #after(state: TextState, character: number): TextState {
    if (state.op === 'read') return state.characters.has(character) ? state.next(character) : this.#false
    if (state.op === 'not') return this.not(this.#after(state.state, character))
    this.#budget.enter()
    const next = this.all(state.states.map((member) => this.#after(member, character)))
    this.#budget.leave()
    return next
  }

  /** Notes the look-behinds. False for a back-reference, a longer look-behind, or a set of only some surrogates. */
  #admit(expression: Refa.Expression): boolean {
    let fits = true
    this.#refa.visitAst(expression, {
      onUnknownEnter: () => void (fits = false),
      onAssertionEnter: (assertion: Refa.Assertion) => {
        if (assertion.kind === 'ahead') return
        const set = this.#soleCharacter(assertion)
        if (set) this.#alwaysApart.push(set.resize(LAST_CHARACTER))
        else fits = false
      },
      onCharacterClassEnter: ({ characters }: Refa.CharacterClass) => {
        const splitsSurrogates = !characters.isDisjointWith(SURROGATES) && !characters.isSupersetOf(SURROGATES)
        if (characters.maximum !== LAST_CHARACTER && splitsSurrogates) fits = false
      },
    })
    return fits
  }

  #soleCharacter({ alternatives: [first, ...others] }: Refa.Assertion): Refa.CharSet | undefined {
    const element = others.length === 0 && first?.elements.length === 1 ? first.elements[0] : undefined
    return element?.type === 'CharacterClass' ? element.characters : undefined
  }

  #startsAnchored({ alternatives }: Refa.Expression): boolean {
    return alternatives.every(
      ({ elements: [first] }) =>
        first?.type === 'Assertion' && first.kind === 'behind' && first.negate && this.#soleCharacter(first)!.isAll,
    )
  }

  #choice(alternatives: Alternatives, next: Rest): Rest {
    const options = alternatives.map(({ elements }) =>
      elements.reduceRight((rest, element) => this.#element(element, rest), next),
    )
    return (previous) => {
      this.#budget.enter()
      const state = this.#any(options.map((option) => option(previous)))
      this.#budget.leave()
      return state
    }
  }

  #element(element: Refa.Element, next: Rest): Rest {
    this.#budget.enter()
    const rest = this.#compile(element, next)
    this.#budget.leave()
    return rest
  }

  #compile(element: Refa.Element, next: Rest): Rest {
    switch (element.type) {
      case 'CharacterClass': {
        const { characters } = element
        const state =
          characters.maximum === LAST_CHARACTER ? this.#read(characters, next) : this.#readUnit(characters, next)
        return () => state
      }
      case 'Quantifier':
        return this.#repeat(element, 0, next)
      case 'Assertion': {
        const behind = element.kind === 'behind' ? this.#soleCharacter(element) : undefined
        const test: Rest = behind
          ? (previous) => (previous !== undefined && behind.has(previous) ? this.#true : this.#false)
          : this.#choice(element.alternatives, () => this.#true)
        return (previous) => this.all([element.negate ? this.not(test(previous)) : test(previous), next(previous)])
      }
      default:
        return this.#choice((element as Refa.Alternation).alternatives, next)
    }
  }

  /** The quantifier after `done` rounds. Later rounds are compiled when a text gets to them. */
  #repeat(quantifier: Refa.Quantifier, done: number, next: Rest): Rest {
    if (done >= quantifier.max) return next
    const optional = done >= quantifier.min
    let round: Rest | undefined
    let inside = false
    const rest: Rest = (previous) => {
      // A round that reads nothing comes back here, and adds no text.
      if (inside) return this.#false
      const loops = optional && quantifier.max === Infinity
      round ??= this.#choice(quantifier.alternatives, loops ? rest : this.#repeat(quantifier, done + 1, next))
      inside = loops
      const again = round(previous)
      inside = false
      return optional ? this.#any([again, next(previous)]) : again
    }
    return rest
  }

  #any(members: readonly TextState[]): TextState {
    return this.not(this.all(members.map((member) => this.not(member))))
  }

  #read(characters: Refa.CharSet, next: Rest): TextState {
    return this.#create({ op: 'read', characters, next })
  }

  /** Without the Unicode flag a pattern reads UTF-16 units, so an astral character takes it two steps on. */
  #readUnit(units: Refa.CharSet, next: Rest): TextState {
    const characters = units.resize(LAST_CHARACTER)
    return this.#read(units.isDisjointWith(SURROGATES) ? characters : characters.union([ASTRAL]), (character) =>
      character! < ASTRAL.min ? next(character) : this.#after(next(SURROGATES.min), SURROGATES.max),
    )
  }

  #intern(key: string, shape: Shape): TextState {
    let state = this.#known.get(key)
    if (!state) this.#known.set(key, (state = this.#create(shape)))
    return state
  }

  #create(shape: Shape): TextState {
    this.#budget.spend(8)
    return { ...shape, id: this.#count++ }
  }
}

function oddness(character: number): number {
  return [/[a-z]/, /\d/, /[A-Z]/, /[!-~]/, /[^]/].findIndex((group) => group.test(String.fromCodePoint(character)))
}
