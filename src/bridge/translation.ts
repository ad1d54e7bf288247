import { messageOf } from '../base/errors.ts'
import { isJsonObject, type JsonObject } from '../base/json.ts'
import { didYouMean } from '../base/problems.ts'
import { sameJson } from '../schema/same-json.ts'
import { type Action, attempt, Unfit } from './actions/action.ts'
import { compute } from './actions/compute.ts'
import { drop, dropIfEmpty, fillDefault, set } from './actions/keys.ts'
import { moveAcross, moveInward, moveOutward } from './actions/move.ts'
import { convert, map, scale, unwrap, wrap } from './actions/values.ts'
import { findValue, sampleOf } from './find-value.ts'
import { editAt, isKeys, parsePath, type Path, sharedStart, withMember, writePath } from './path.ts'
import { SchemaDocument } from './schema-document.ts'
import { editSlots, holding, keysAt, slotsAt } from './slots.ts'
import { badStep, type BridgeSide, isBlank, nameStep, type Step, type StepKind, subjectOf } from './steps.ts'

/** A value that did not get through a bridge. */
export class BridgeFailure {
  /** A whole sentence or two, for the model and for the call's record. */
  readonly message: string
  /** Such as `arguments[0] { unwrap: files }`. Undefined if the fault is that no step deals with a key. */
  readonly step: string | undefined

  constructor(message: string, step?: string) {
    this.message = message
    this.step = step
  }
}

/** Which top-level keys a step touches, so that a policy can be held on both sides of it. */
export interface StepKeys {
  readonly step: string
  readonly kind: StepKind
  readonly reads: readonly string[]
  readonly writes: readonly string[]
}

/** An action, with the step that it came from and the schema of the values that reach it. */
export interface Stage {
  readonly step: string
  readonly action: Action
  readonly before: JsonObject
}

/** A default to fill in, before the step with this index runs, or after the last. */
export interface Fill {
  readonly before: number
  readonly path: Path
}

/** The steps for one direction, made ready for the schema that values start from. */
export class Translation {
  readonly side: BridgeSide
  readonly steps: readonly Step[]
  readonly document: SchemaDocument
  readonly stages: Stage[] = []
  readonly keys: StepKeys[] = []
  #schema: JsonObject

  /** Throws `invalid_bridge` for a step that names a missing path, or that would overwrite a value. */
  constructor(side: BridgeSide, source: JsonObject, steps: readonly Step[], fills: readonly Fill[] = []) {
    this.side = side
    this.steps = steps
    // Arguments are an object, whatever their schema says.
    this.document = new SchemaDocument(side === 'arguments' ? { type: 'object', ...source } : source)
    this.#schema = this.document.top
    for (let index = 0; index <= steps.length; index++) {
      for (const { path } of fills.filter(({ before }) => before === index)) {
        const action = fillDefault(this.document, this.#schema, path.slice(0, -1), path.at(-1) as string)
        this.#add(`that fills in the old default of "${writePath(path)}"`, action)
      }
      const step = steps[index]
      if (step && !isBlank(step)) this.#addStep(nameStep(side, index, step), step)
    }
  }

  /** A schema for all that the steps can make of a valid value. */
  get image(): JsonObject {
    return this.document.whole(this.#schema)
  }

  /** The translated value. The given one is never changed. */
  run(value: unknown): unknown {
    for (const { step, action } of this.stages) {
      try {
        value = editAt(value, action.path, action.edit)
      } catch (error) {
        if (!(error instanceof Unfit)) throw error
        return new BridgeFailure(`The bridge's step ${step} ${error.message}.`, step)
      }
    }
    return value
  }

  /** A guess at the value that the first few stages turn into this one. */
  traceBack(value: unknown, stages = this.stages.length): unknown {
    return this.stages.slice(0, stages).reduceRight((after, { action, before }) => {
      const guesses = [editAt(after, action.path, action.undo), after]
      const valid = guesses.filter(this.document.tester(before))
      const leadsThere = (guess: unknown) =>
        sameJson(
          attempt((each) => editAt(each, action.path, action.edit), guess),
          after,
        )
      return valid.find(leadsThere) ?? valid[0] ?? guesses[0]
    }, value)
  }

  #addStep(name: string, step: Step): void {
    const { kind, path: text } = subjectOf(step)
    const path = parsePath(text)!
    const topKeys = (at: Path) => (typeof at[0] === 'string' ? [at[0]] : keysAt(this.document, this.#schema, []))
    if (['set', 'drop', 'compute'].includes(kind) && typeof path.at(-1) !== 'string')
      throw badStep(name, 'needs a path that ends in a key.')
    if (kind !== 'set' && kind !== 'compute') this.#requirePath(name, path)
    let reads: readonly string[] = kind === 'set' ? [] : topKeys(path)

    if ('move' in step) this.#addMove(name, path, parsePath(step.to)!)
    else if ('compute' in step) reads = this.#addCompute(name, path, step.cel)
    else {
      if (kind === 'set') this.#addParents(name, path)
      this.#add(name, this.#actionOf(step, path))
    }
    const writes = kind === 'drop' && path.length === 1 ? [] : topKeys('move' in step ? parsePath(step.to)! : path)
    this.keys.push({ step: name, kind, reads, writes })
  }

  #actionOf(step: Exclude<Step, { move: string } | { compute: string }>, path: Path): Action {
    const { document } = this
    if ('scale' in step) return scale(document, path, step.by)
    if ('set' in step) return set(document, path, step.value)
    if ('map' in step) return map(document, path, step.values)
    if ('wrap' in step) return wrap(document, path)
    if ('unwrap' in step) return unwrap(document, path)
    if ('convert' in step) return convert(document, path, step.to)
    return drop(document, path)
  }

  #addMove(name: string, from: Path, to: Path): void {
    const { document } = this
    const shared = sharedStart(from, to)
    const [source, target] = [from.slice(shared.length), to.slice(shared.length)]
    if (!isKeys(source) || !isKeys(target))
      throw badStep(name, 'moves a value into or out of a list. Both paths must go through the same lists.')
    const inTheWay = this.side === 'arguments' ? 'fails' : 'gives way'
    if (source.length === 0 && target.length === 0)
      throw badStep(name, 'makes a circle: it leads to where it starts.', this.#witness(holding(from, true)))
    if (source.length === 0) return this.#add(name, moveInward(document, shared, target))
    const action =
      target.length === 0
        ? moveOutward(document, shared, source, inTheWay)
        : moveAcross(document, shared, source, target, inTheWay)
    const others = source.flatMap((key, depth) =>
      keysAt(document, this.#schema, [...shared, ...source.slice(0, depth)]).filter((other) => other !== key),
    )
    if (target.length === 0 ? others.length > 0 : this.#lists(to)) this.#refuseOverwriting(name, action, to)
    this.#add(name, action)
    for (let length = from.length - 1; target.length > 0 && length > shared.length; length--) {
      const parent = from.slice(0, length)
      const isEmptied = findValue(this.image, holding(parent, { type: 'object', minProperties: 1 })).status === 'none'
      if (isEmptied) this.#add(name, dropIfEmpty(document, parent))
    }
  }

  #addCompute(name: string, path: Path, text: string): readonly string[] {
    if (!isKeys(path)) throw badStep(name, 'needs a path that goes through no list.')
    let action
    try {
      action = compute(this.document, path, text, this.side === 'arguments' ? 'args' : 'result')
    } catch (error) {
      throw badStep(name, `is not valid CEL: ${messageOf(error)}`)
    }
    for (const key of action.reads) this.#requirePath(name, [key])
    if (this.#lists(path)) this.#refuseOverwriting(name, action, path)
    this.#addParents(name, path)
    this.#add(name, action)
    return action.reads
  }

  /** An object that the old schema lacks is made. One that a caller merely left out stays out. */
  #addParents(name: string, path: Path): void {
    for (let length = 1; length < path.length; length++) {
      const parent = path.slice(0, length)
      if (!isKeys(path.slice(length - 1)) || this.#lists(parent)) this.#requirePath(name, parent)
      else this.#add(name, set(this.document, parent, {}))
    }
  }

  #add(step: string, action: Action): void {
    const { document } = this
    this.stages.push({ step, action, before: this.#schema })
    let top = editSlots(document, { schema: this.#schema, required: true }, action.path, (slot) => action.image(slot))
    // A default is a value too. That of each object on the way holds the edited place.
    for (let length = 1; length <= action.path.length; length++) {
      const [holder, rest] = [action.path.slice(0, length), action.path.slice(length)]
      if (!slotsAt(document, top.schema, holder).some(({ schema }) => 'default' in document.notesOf(schema))) continue
      top = editSlots(document, top, holder, (slot) => {
        const { default: value } = document.notesOf(slot.schema)
        if (value === undefined || !isJsonObject(slot.schema)) return slot
        const edited = attempt((each) => editAt(each, rest, action.edit), value)
        return { ...slot, schema: withMember(slot.schema, 'default', edited) }
      })
    }
    this.#schema = isJsonObject(top.schema) ? top.schema : { not: {} }
  }

  /** Whether the schema has the last key of a path by name. */
  #lists(path: Path): boolean {
    return keysAt(this.document, this.#schema, path.slice(0, -1)).includes(path.at(-1) as string)
  }

  #requirePath(name: string, path: Path): void {
    const holder = this.side === 'arguments' ? 'no old call' : 'no new result'
    const problem = missingPath(this.document, this.#schema, path)
    if (problem)
      throw badStep(name, `names a missing path: at this step, ${holder} has ${problem}`, this.#witness(true))
  }

  #refuseOverwriting(name: string, action: Action, target: Path): void {
    for (const condition of action.overwrites ?? []) {
      const witness = this.#witness(holding(action.path, condition))
      if (witness === undefined) continue
      throw badStep(name, `would overwrite a value at "${writePath(target)}". Move or drop that value first.`, witness)
    }
  }

  /** A value at the start which, at the present stage, fits a condition. */
  #witness(condition: JsonObject | boolean): unknown {
    const sample = sampleOf(this.image, condition)
    return sample === undefined ? undefined : this.traceBack(sample)
  }
}

/** If a schema lacks a path: the part that it lacks, in quotes, and what it has in its place. */
export function missingPath(document: SchemaDocument, schema: JsonObject, path: Path): string | undefined {
  const known = path.findIndex((_, index) => slotsAt(document, schema, path.slice(0, index + 1)).length === 0)
  if (known < 0) return undefined
  const key = path[known]
  const hint = typeof key === 'string' ? didYouMean(key, keysAt(document, schema, path.slice(0, known))) : ''
  return `"${writePath(path.slice(0, known + 1))}".${hint}`
}
