import type { JsonObject } from '../base/json.ts'
import { type ToolChange, withBump } from '../schema/compat/changes/change.ts'
import { compareSchemas, isBreakInSchema } from '../schema/compat/changes/schema-changes.ts'
import { sameJson } from '../schema/same-json.ts'
import { validityUnder } from '../schema/validate.ts'
import { quote } from '../schema/wording.ts'
import { findValue, sampleOf } from './find-value.ts'
import { isWithin, parsePath, type Path, writePath } from './path.ts'
import { SchemaDocument } from './schema-document.ts'
import { holding, slotsAt } from './slots.ts'
import { badStep, follow, isBlank, nameStep, subjectOf } from './steps.ts'
import { BridgeFailure, type Fill, missingPath, type Translation } from './translation.ts'

/**
 * Asks whether every value that a translation makes is one that its receiver accepts. The prover compares the
 * translation's image with the receiving schema. The image may allow more than the steps can make, so each witness is
 * traced back and run through the steps, and a break that cannot be shown that way is `unknown`.
 */
export class Proof {
  readonly #translation: Translation
  readonly #sender: JsonObject
  readonly #receiver: JsonObject
  readonly #side: 'input' | 'output'
  #target: SchemaDocument | undefined

  constructor(translation: Translation, sender: JsonObject, receiver: JsonObject) {
    this.#translation = translation
    this.#sender = sender
    this.#receiver = receiver
    this.#side = translation.side === 'arguments' ? 'input' : 'output'
  }

  /** Throws `invalid_bridge` for a step that leaves a value where the receiver has no place for it, or undoes another. */
  requireTargets(): void {
    const translation = this.#translation
    const { side, steps } = translation
    for (const [index, step] of steps.entries()) {
      const { kind, path } = subjectOf(step)
      if (kind !== 'move' && kind !== 'set' && kind !== 'compute') continue
      const name = nameStep(side, index, step)
      const previous = steps[index - 1]
      if ('move' in step && previous && 'move' in previous && previous.move === step.to && previous.to === step.move)
        throw badStep(name, 'makes a circle: it undoes the step before it.', this.#sampleWith(parsePath(step.to)!))
      const end = follow(translation.steps.slice(index + 1), parsePath('move' in step ? step.to : path)!)
      // Later steps may take an object apart again, so that nothing is left at its place.
      if (!end || (!isBlank(step) && slotsAt(translation.document, translation.image, end).length === 0)) continue
      const problem = missingPath(this.#receiving, this.#receiving.top, end)
      const receiver = side === 'arguments' ? 'the new version takes' : 'the old version returns'
      if (problem) throw badStep(name, `names a missing path: ${receiver} no ${problem}`, this.#sampleWith(end))
    }
  }

  /** What callers experience through the steps. */
  changes(): ToolChange[] {
    const { image } = this.#translation
    const [before, after] = this.#side === 'input' ? [image, this.#receiver] : [this.#receiver, image]
    const computed = this.#computedPaths()
    const isComputed = ({ path }: ToolChange) => computed.some((outer) => isWithin(parsePath(path) ?? [], outer))
    const compared = compareSchemas(this.#side, before, after)
      .map((change) => this.#tracedBack(change))
      .filter((change) => change.verdict === 'breaking' || !isComputed(change))
    const unproved = computed.map((path) =>
      this.#fault(path, `"${writePath(path)}" is computed, which is checked at each call and never proved.`),
    )
    const moved = this.movedDefaults()
      .filter(({ end }) => !compared.some(({ path, verdict }) => verdict === 'breaking' && path === writePath(end)))
      .map(({ path, value }) => {
        const message = `The default of parameter "${writePath(path)}" is no longer ${quote(value)}, which affects calls that leave it out.`
        return withBump({
          class: 'behaviour-changed',
          side: 'input',
          path: writePath(path),
          verdict: 'breaking',
          message,
        })
      })
    return [...this.#failures(), ...compared, ...moved, ...unproved]
  }

  /**
   * The keys with a default that move to a place with another default. The comparison misses one that goes into a new
   * object, since a call that leaves the key out has no such object either.
   */
  movedDefaults(): (Fill & { readonly end: Path; readonly value: unknown })[] {
    const translation = this.#translation
    const defaultAt = (document: SchemaDocument, schema: JsonObject, path: Path) =>
      slotsAt(document, schema, path).map((slot) => document.notesOf(slot.schema).default)[0]
    return translation.steps.flatMap((step, index) => {
      if (this.#side === 'output' || !('move' in step)) return []
      const [path, end] = [parsePath(step.move)!, follow(translation.steps.slice(index + 1), parsePath(step.to)!)]
      const stage = translation.stages.find((each) => each.step === nameStep('arguments', index, step))!
      const mayBeLeftOut = slotsAt(translation.document, stage.before, path).some(({ required }) => !required)
      if (!end || !mayBeLeftOut || end.length < 2) return []
      const value = defaultAt(translation.document, translation.image, end)
      const isKept = sameJson(value, defaultAt(this.#receiving, this.#receiving.top, end))
      const isFilled = findValue(translation.image, { not: holding(end, true) }).status === 'none'
      return value === undefined || value === null || isKept || isFilled ? [] : [{ before: index, path, end, value }]
    })
  }

  get #receiving(): SchemaDocument {
    return (this.#target ??= new SchemaDocument(this.#receiver))
  }

  #computedPaths(): Path[] {
    const translation = this.#translation
    return translation.steps.flatMap((step, index) => {
      const end = 'compute' in step && follow(translation.steps.slice(index + 1), parsePath(step.compute)!)
      return end ? [end] : []
    })
  }

  #sampleWith(path: Path): unknown {
    const sample = sampleOf(this.#translation.image, holding(path, true))
    return sample === undefined ? undefined : this.#translation.traceBack(sample)
  }

  /** The values on which a step itself fails. */
  #failures(): ToolChange[] {
    const translation = this.#translation
    return translation.stages.flatMap(({ step, action, before }, index) => {
      if (action.failsOn === undefined) return []
      const search = findValue(translation.document.whole(before), holding(action.path, action.failsOn), this.#side)
      if (search.status === 'none') return []
      const witness = search.status === 'found' ? translation.traceBack(search.value, index) : undefined
      const outcome = this.#run(witness)
      if (outcome instanceof BridgeFailure) return [this.#fault(action.path, outcome.message, witness)]
      return [this.#fault(action.path, `Whether the step ${step} can fail could not be decided.`)]
    })
  }

  #tracedBack(change: ToolChange): ToolChange {
    if (change.witness === undefined) return change
    const { witness: translated, ...rest } = change
    const witness = this.#translation.traceBack(translated)
    const outcome = this.#run(witness)
    if (!isBreakInSchema(change)) return outcome === undefined ? rest : { ...rest, witness }
    const isShown =
      outcome !== undefined &&
      !(outcome instanceof BridgeFailure) &&
      (sameJson(outcome, translated) || validityUnder(this.#receiver)(outcome) === 'invalid')
    if (isShown) return { ...rest, witness }
    const message = `${change.message} Whether the bridge ever gives such a value could not be decided.`
    return { ...rest, verdict: 'unknown', message }
  }

  /** What the steps make of a value. Undefined if nobody can send that value. */
  #run(value: unknown): unknown {
    const isSent = value !== undefined && validityUnder(this.#sender)(value) === 'valid'
    return isSent ? this.#translation.run(value) : undefined
  }

  /** A break if there is a witness, and else a doubt. */
  #fault(path: Path, message: string, witness?: unknown): ToolChange {
    const shown =
      witness === undefined ? ({ verdict: 'unknown' } as const) : ({ verdict: 'breaking', witness } as const)
    return withBump({ class: 'constraint-changed', side: this.#side, path: writePath(path), message, ...shown })
  }
}
