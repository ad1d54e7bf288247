import { isJsonObject, stringifyJson, type JsonObject } from '../../base/json.ts'
import type { PreparedBridge } from '../../bridge/prepared-bridge.ts'
import { BridgeFailure } from '../../bridge/translation.ts'
import type { ToolChange } from '../../schema/compare-tools.ts'
import { declares, undeclaredPaths } from '../../schema/declared-keys.ts'
import { createValidator, type Validator } from '../../schema/validate.ts'
import { withoutKeys } from '../../schema/without-keys.ts'
import type { RecordedCall } from '../../store/recordings.ts'
import { argumentOf } from './reach.ts'

export interface Replay {
  readonly calls: number
  readonly rejected: number
  /** Calls whose redacted values, or a check that was given up, leave the answer open. */
  readonly undecided: number
  /** What was wrong with the first that was rejected. It quotes no value. */
  readonly example?: string
}

interface Schemas {
  readonly before: JsonObject
  readonly after: JsonObject
  /** The changes that are not compatible. */
  readonly changes: readonly ToolChange[]
  /** Arguments that a policy sets, and that no recording therefore has. */
  readonly bound: readonly string[]
  /** What each call goes through on its way to `after`. */
  readonly bridge?: PreparedBridge | undefined
}

/** Checks recorded arguments against a new input schema. It runs no tool. */
export function validateRecordings(calls: readonly RecordedCall[], schemas: Schemas): Replay {
  const judge = createJudge(schemas)
  const outcomes = calls.map(judge)
  const faults = outcomes.filter((outcome) => typeof outcome === 'object')
  const undecided = outcomes.filter((outcome) => outcome === 'undecided').length
  return { calls: calls.length, rejected: faults.length, undecided, example: faults[0]?.fault }
}

type Outcome = 'unaffected' | 'undecided' | { readonly fault: string }

function createJudge({ before, after, changes, bound, bridge }: Schemas): (call: RecordedCall) => Outcome {
  const inputChanges = changes.filter(({ side }) => side === 'input')
  const touched = new Set(inputChanges.map((change) => argumentOf(change)?.key))
  const losing = new Set(inputChanges.filter((each) => each.class === 'removed').map((each) => argumentOf(each)?.key))
  const validators = new Map<string, [Validator, Validator]>()

  return (call) => {
    // A redaction of `**` takes the arguments whole.
    if (!isJsonObject(call.arguments)) return 'undecided'
    const redacted = Object.keys(call.arguments).filter(
      (key) => call.redacted && stringifyJson(call.arguments[key]).includes('"[redacted]"'),
    )
    const unseen = [...bound, ...redacted]
    const unseenAfter = bridge ? unseen.flatMap((key) => bridge.keyAfter(key) ?? []) : unseen
    const pair = validators.get(stringifyJson(unseen)) ?? [
      createValidator(withoutKeys(before, unseen)),
      createValidator(withoutKeys(after, unseenAfter)),
    ]
    validators.set(stringifyJson(unseen), pair)
    const seen = Object.fromEntries(Object.entries(call.arguments).filter(([key]) => !unseen.includes(key)))
    const [oldFault] = pair[0](seen)
    // A call that the old version refused as well is not broken by the change.
    if (oldFault) return oldFault.undecided || unseen.length > 0 ? 'undecided' : 'unaffected'
    const sent = bridge ? bridge.arguments(seen) : seen
    // The failure's own message may quote a value.
    if (sent instanceof BridgeFailure)
      return { fault: sent.step ? `the step ${sent.step} fails` : 'it sends a key that no step takes' }
    const [newFault] = pair[1](sent)
    if (newFault?.undecided) return 'undecided'
    if (newFault) return { fault: `${argumentIn(newFault.path)}: ${newFault.message}` }

    const [lost] = undeclaredPaths(
      after,
      call.arguments,
      (path) => !bridge && losing.has(String(path[0])) && declares(before, path),
    )
    if (lost) return { fault: `${lost[0]}: uses ${JSON.stringify(lost.at(-1))}, which is no longer declared` }
    return unseenAfter.some((key) => touched.has(key) || touched.has(undefined)) ? 'undecided' : 'unaffected'
  }

  // Deeper in a free-form value, a key may itself be a user's data.
  function argumentIn(pointer: string): string {
    const [, key = ''] = pointer.split('/')
    return declares(after, [key]) ? key : 'the arguments'
  }
}
