import { ToolcribError } from '../../base/errors.ts'
import { canonicalJson, type JsonObject } from '../../base/json.ts'
import { sameJson } from '../../schema/same-json.ts'
import { writePath } from '../path.ts'
import { type BridgeSide, MOST_STEPS, type Step } from '../steps.ts'
import { Translation } from '../translation.ts'
import { type Field, fieldsOf, isKeyField, isOnly } from './fields.ts'
import { findRenames, type Rename, unmatched } from './renames.ts'
import { valueStep } from './value-steps.ts'
import { unitIn, wordsOf } from './words.ts'

/** Writes the steps for one direction. It takes one step at a time, and then looks again at what is left to do. */
export class StepWriter {
  readonly steps: Step[] = []
  readonly warnings: string[] = []
  readonly #side: BridgeSide
  readonly #receiver: ReadonlyMap<string, Field>
  readonly #taken = new Set<string>()
  #image: JsonObject
  #fields: ReadonlyMap<string, Field>

  constructor(side: BridgeSide, sender: JsonObject, receiver: JsonObject) {
    this.#side = side
    this.#image = sender
    this.#fields = fieldsOf(sender)
    this.#receiver = fieldsOf(receiver)
    while (this.#changeValue() || this.#rename());
    this.#warnOfDescriptions()
    this.#dropWhatIsGone()
    this.#setWhatIsNeeded(this.#receiver.get('')!)
  }

  /** Adds a step unless it was taken before, or would be refused. */
  #take(step: Step): boolean {
    const text = canonicalJson(step)
    if (this.#taken.has(text) || this.steps.length === MOST_STEPS) return false
    try {
      this.#image = new Translation(this.#side, this.#image, [step]).image
    } catch (error) {
      if (error instanceof ToolcribError) return false
      throw error
    }
    this.#taken.add(text)
    this.#fields = fieldsOf(this.#image)
    this.steps.push(step)
    return true
  }

  *#pairs(): Iterable<[path: string, from: Field, to: Field]> {
    for (const [path, from] of this.#fields) {
      const to = this.#receiver.get(path)
      if (to && path !== '') yield [path, from, to]
    }
  }

  #changeValue(): boolean {
    for (const [path, from, to] of this.#pairs()) {
      const step = valueStep(from, to)
      if (!step || !this.#take(step)) continue
      const isRespelled = ([was, is]: [string, unknown]) => wordsOf(was).join('') === wordsOf(String(is)).join('')
      if ('map' in step && !Object.entries(step.values).every(isRespelled))
        this.warnings.push(`The new values of "${path}" are a guess. Check that they mean the same.`)
      return true
    }
    return false
  }

  #rename(): boolean {
    return findRenames(this.#fields, this.#receiver).some((rename) => this.#move(rename))
  }

  #move({ from, to, isRespelled }: Rename): boolean {
    const [source, target] = [writePath(from.path), writePath(to.path)]
    // A call that leaves the key out makes no object for it, in which a later `set` could put the old default.
    if (this.#side === 'arguments' && to.path.length > from.path.length && this.#losesDefault(from, to))
      this.#take({ set: source, value: from.default })
    if (!this.#take({ move: source, to: target })) return false
    if (!isRespelled) this.warnings.push(`That "${source}" is "${target}" is a guess. Check that they mean the same.`)

    const [was, is] = [from, to].map(({ path }) => unitIn(wordsOf(path.at(-1) as string)))
    if (was?.word === is?.word || (was?.size !== undefined && was.kind === is?.kind && was.size === is?.size))
      return true
    const factor =
      was?.size && is?.size && was.kind === is.kind ? Number((was.size / is.size).toPrecision(12)) : undefined
    // A factor such as 1/60 has no exact decimal.
    const isScaled = factor !== undefined && String(factor).length < 12 && this.#take({ scale: target, by: factor })
    const advice = isScaled ? 'Check the factor of the scale step.' : 'If the unit changed, add a scale step.'
    this.warnings.push(`The name "${is ? target : source}" hints at a unit. ${advice}`)
    return true
  }

  #warnOfDescriptions(): void {
    for (const [path, from, to] of this.#pairs()) {
      if (from.description === to.description || !isKeyField(from)) continue
      const [was, is] = [from, to].map(
        ({ description }) => unitIn(wordsOf(description).filter((word) => word.length > 1))?.word,
      )
      const advice =
        was === is ? 'Check that it means the same.' : 'It speaks of another unit, so a scale step may be needed.'
      this.warnings.push(`The description of "${path}" changed. ${advice}`)
    }
  }

  #dropWhatIsGone(): void {
    const gone = unmatched(this.#fields, this.#receiver).filter(({ path }) => !this.#receiver.has(writePath(path)))
    for (const field of gone) {
      const holder = this.#receiver.get(writePath(field.parent!.path))
      // Old callers can overlook a new field in a result, unless their schema forbids it.
      if (holder?.children.some(isKeyField) || holder?.isClosed || holder?.path.length === 0)
        if (this.#side === 'arguments' || holder.isClosed) this.#drop(field)
    }
  }

  #drop(field: Field): void {
    const path = writePath(field.path)
    if (this.#take({ drop: path }) && this.#side === 'arguments')
      this.warnings.push(`To drop "${path}" is lossy: a call that sends it runs without it.`)
  }

  #losesDefault(from: Field, to: Field): boolean {
    if (from.required || from.default === undefined || !from.isInEveryForm) return false
    return to.required ? to.accepts(from.default) : from.default !== null && !sameJson(from.default, to.default)
  }

  #setWhatIsNeeded(holder: Field): void {
    for (const to of holder.children) {
      const path = writePath(to.path)
      const from = this.#fields.get(path)
      const isMissing = to.required && !from?.required && isKeyField(to)
      const isMadeOfParts = isOnly(to, 'object') && !from && to.children.some(({ required }) => required)
      if (from && this.#side === 'arguments' && this.#losesDefault(from, to))
        this.#take({ set: path, value: from.default })
      else if (isMissing && !isMadeOfParts) this.#setRequired(path, to)
      const isThere = from
        ? !from.types || from.types.some((type) => type === 'object' || type === 'array')
        : isMadeOfParts && isMissing
      if (isThere) this.#setWhatIsNeeded(to)
    }
  }

  #setRequired(path: string, to: Field): void {
    const only = to.values.length === 1 ? to.values[0] : isOnly(to, 'object') && to.children.length > 0 ? {} : undefined
    const value = [to.default, only].find((each) => each !== undefined && to.accepts(each))
    if (value !== undefined) this.#take({ set: path, value })
    else if (this.#take({ set: path }))
      this.warnings.push(`"${path}" needs a value, which only a person knows. Fill in the set step.`)
  }
}
