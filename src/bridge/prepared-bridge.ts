import type { JsonObject } from '../base/json.ts'
import {
  type ComparableTool,
  comparisonOf,
  outputChanges,
  type ToolChange,
  type ToolComparison,
} from '../schema/compare-tools.ts'
import { withBump } from '../schema/compat/changes/change.ts'
import { lostPath } from '../schema/declared-keys.ts'
import { withReadSchemas } from '../schema/loose/read-tool.ts'
import { parsePath } from './path.ts'
import { Proof } from './proof.ts'
import { slotsAt } from './slots.ts'
import { type BridgeSide, type BridgeSteps, follow } from './steps.ts'
import { BridgeFailure, type Fill, type StepKeys, Translation } from './translation.ts'

/** Which calls and results get through a bridge. */
export interface Coverage {
  /** `proved` is all of them, `partial` has a witness that does not, and `unproved` is neither. */
  readonly extent: 'proved' | 'partial' | 'unproved'
  /** Whether a step drops a key of the arguments. */
  readonly lossy: boolean
  /** Unless it is proved: why not, for each place. */
  readonly gaps: readonly { readonly side: BridgeSide; readonly message: string; readonly witness?: unknown }[]
}

/**
 * Steps that are made ready, and proved, for one old definition and one new one. With no steps it still serves a call that
 * fits both: it fills in each old default that the new version would not apply, and lets no key be lost.
 */
export class PreparedBridge {
  /** The verdict on the steps as they are written, without the defaults that are filled in. */
  readonly comparison: ToolComparison
  readonly coverage: Coverage
  readonly #arguments: Translation
  readonly #result: Translation
  /** The two schemas between which a key can be lost. Undefined where it is proved that none is. */
  readonly #leaks: readonly [image: JsonObject, target: JsonObject] | undefined

  /** Throws `invalid_bridge` if a step names a missing path, would overwrite a value, or makes a circle. */
  constructor(before: ComparableTool, after: ComparableTool, steps: BridgeSteps = {}) {
    const [oldTool, newTool] = [withReadSchemas(before), withReadSchemas(after)]
    const [source, target] = [oldTool.inputSchema, newTool.inputSchema]
    const written = new Translation('arguments', source, steps.arguments ?? [])
    const proof = new Proof(written, source, target)
    proof.requireTargets()
    const input = proof.changes()
    this.#result = new Translation('result', newTool.outputSchema ?? {}, steps.result ?? [])
    const output = resultChanges(this.#result, oldTool.outputSchema, newTool.outputSchema)
    this.comparison = comparisonOf(oldTool, newTool, input, output)

    const fills = [...proof.movedDefaults(), ...defaultsToFill(written, input)]
    this.#arguments = fills.length > 0 ? new Translation('arguments', source, written.steps, fills) : written
    const served = fills.length > 0 ? new Proof(this.#arguments, source, target).changes() : input
    this.coverage = coverageOf([...served, ...output], steps)
    this.#leaks = served.some(isGap) ? [this.#arguments.image, target] : undefined
  }

  /** The top-level keys that each step for the arguments reads and writes, in order. */
  get keys(): readonly StepKeys[] {
    return this.#arguments.keys
  }

  /** A schema for what the steps make of an old call. */
  get image(): JsonObject {
    return this.#arguments.image
  }

  /** The top-level key that holds, in a new call, what an old call has under this one. Undefined if it is dropped. */
  keyAfter(key: string): string | undefined {
    return follow(this.#arguments.steps, [key])?.[0] as string | undefined
  }

  get changesResults(): boolean {
    return this.#result.stages.length > 0
  }

  /**
   * The new arguments for a valid old call, which is left as it is. No value is overwritten, and no key is lost but by
   * `drop`. The caller still validates what this gives, after it has bound the arguments that policies set.
   */
  arguments(args: JsonObject): JsonObject | BridgeFailure {
    const translated = this.#arguments.run(args) as JsonObject | BridgeFailure
    if (translated instanceof BridgeFailure || !this.#leaks) return translated
    const lost = lostPath(...this.#leaks, translated)
    return lost ? new BridgeFailure(`The tool no longer takes "${lost.join('.')}".`) : translated
  }

  /** The data of a new result in the old shape, or a `BridgeFailure`. The given value is left as it is. */
  result(value: unknown): unknown {
    return this.#result.run(value)
  }
}

function resultChanges(translation: Translation, before?: JsonObject, after?: JsonObject): ToolChange[] {
  if (translation.stages.length === 0) return outputChanges(before, after)
  if (!after) {
    const message = 'The new version has no output schema, so the steps for its results are checked at each call.'
    const doubt = withBump({ class: 'constraint-changed', side: 'output', path: '', verdict: 'unknown', message })
    return [...outputChanges(before, after), doubt]
  }
  const proof = new Proof(translation, after, before ?? {})
  proof.requireTargets()
  return proof.changes()
}

/** The keys whose old default the new version would not apply: it has another one, or now requires the key. */
function defaultsToFill({ document, image, steps }: Translation, changes: readonly ToolChange[]): Fill[] {
  const places = changes.filter(
    (change) => isGap(change) && ['behaviour-changed', 'required-added'].includes(change.class),
  )
  return [...new Set(places.map(({ path }) => path))]
    .map((text) => parsePath(text) ?? [])
    .filter((path) => typeof path.at(-1) === 'string')
    .filter((path) => slotsAt(document, image, path).some(({ schema }) => 'default' in document.notesOf(schema)))
    .map((path) => ({ before: steps.length, path }))
}

function isGap({ verdict }: ToolChange): boolean {
  return verdict !== 'compatible'
}

function coverageOf(changes: readonly ToolChange[], steps: BridgeSteps): Coverage {
  const [shown, doubted] = (['breaking', 'unknown'] as const).map((kind) =>
    changes.filter(({ verdict }) => verdict === kind),
  )
  return {
    extent: shown!.length > 0 ? 'partial' : doubted!.length > 0 ? 'unproved' : 'proved',
    lossy: steps.arguments?.some((step) => 'drop' in step) ?? false,
    gaps: [...shown!, ...doubted!].map(({ side, message, witness }) => ({
      side: side === 'input' ? 'arguments' : 'result',
      message,
      ...(witness !== undefined && { witness }),
    })),
  }
}
