import { hash, randomUUID } from 'node:crypto'
import { toMilliseconds } from '../../base/duration.ts'
import { messageOf } from '../../base/errors.ts'
import { parseJson, stringifyJson, type JsonObject } from '../../base/json.ts'
import { truncate } from '../../base/truncate.ts'
import type { OnEnd } from '../../call/request.ts'
import type { WatchedCall } from '../../call/watched-call.ts'
import { compilePatterns } from '../../registry/pattern.ts'
import type { RecordingSpec } from '../../registry/specs/rollout.ts'
import { recordingOf, type RecordedCall, type Recording } from '../../store/recordings.ts'
import type { RolloutContext } from '../context.ts'
import { isCounted } from '../statistics/tally.ts'
import type { Difference } from './difference.ts'
import { PathSet, REDACTED } from './paths.ts'

/** One call on which the two versions differ at a path. */
export interface Example {
  readonly tool: string
  readonly path: string
  readonly arguments: unknown
  readonly baseline?: unknown
  readonly candidate?: unknown
}

interface RecordingRules {
  readonly sample: number
  readonly keepMs: number
  readonly redacted: PathSet
}

const MOST_PENDING = 1000
const MOST_CHARACTERS = 65_536
const MOST_SHOWN = 500
const WRITE_MS = 1000

/** Keeps a sample of the calls to the tools that the config's `recording` names. Values are redacted before they are queued. */
export class Recorder {
  readonly #context: RolloutContext
  #rules: readonly RecordingSpec[] | undefined
  /** By the id of a tool that exists. */
  readonly #byTool = new Map<string, RecordingRules | undefined>()
  #pending: Recording[] = []
  #timer: NodeJS.Timeout | undefined
  #writing: Promise<void> = Promise.resolve()

  constructor(context: RolloutContext) {
    this.#context = context
  }

  watch({ placement, scope, request }: WatchedCall): OnEnd | undefined {
    const { tool, version } = placement.version
    const rules = this.#rulesFor(tool)
    if (!rules || Math.random() >= rules.sample || this.#pending.length >= MOST_PENDING) return undefined
    const sent = stringifyJson(request.arguments ?? {})
    if (sent.length > MOST_CHARACTERS) return undefined
    return (ended) => {
      const code = ended?.record.code
      if (!ended || !isCounted(code)) return
      const args = rules.redacted.redact(parseJson(sent)) as JsonObject
      const { consumer, subject, stage, tags } = scope.caller
      const redacted = stringifyJson(args) !== sent
      const call: RecordedCall = { version, consumer, subject, stage, tags, arguments: args, redacted, failed: !!code }
      this.#queue(recordingOf({ id: randomUUID(), tool, kind: 'call' }, call, rules.keepMs))
    }
  }

  /** Nothing, for a tool that is not recorded. */
  exampleOf(tool: string, sent: string, { key, path, baseline, candidate }: Difference): Example | undefined {
    const redacted = this.#rulesFor(tool)?.redacted
    if (!redacted) return undefined
    // No path reaches into plain text, so where anything is secret, all of it is.
    const show = (value: unknown): unknown =>
      path.length === 0 && typeof value === 'string' && !redacted.isEmpty ? REDACTED : cut(redacted.redact(value, path))
    const args = cut(redacted.redact(parseJson(sent)))
    return { tool, path: key, arguments: args, baseline: show(baseline), candidate: show(candidate) }
  }

  keepExample(rollout: string, example: Example): void {
    const { tool, path } = example
    const id = hash('sha256', `${rollout}\n${tool}\n${path}`)
    this.#queue(recordingOf({ id, tool, kind: rollout }, example, this.#rulesFor(tool)?.keepMs ?? 0))
  }

  flush(): Promise<void> {
    const { store, logger } = this.#context
    clearTimeout(this.#timer)
    this.#timer = undefined
    return (this.#writing = this.#writing
      .then(() => store.recordings.add(this.#pending.splice(0)))
      .catch((error: unknown) => logger.warn({ error: messageOf(error) }, 'recorded calls were lost')))
  }

  #queue(recording: Recording): void {
    if (this.#pending.length < MOST_PENDING) this.#pending.push(recording)
    this.#timer ??= setTimeout(() => void this.flush(), WRITE_MS).unref()
  }

  /** The first rule that names a tool decides, but each one's redactions hold. */
  #rulesFor(tool: string): RecordingRules | undefined {
    const rules = this.#context.config.config.recording
    if (!rules) return undefined
    if (rules !== this.#rules) this.#byTool.clear()
    this.#rules = rules
    if (!this.#byTool.has(tool)) {
      const fitting = rules.filter(({ tools }) => compilePatterns(tools)(tool))
      const redacted = new PathSet(fitting.flatMap(({ redact }) => redact ?? []))
      const [first] = fitting
      this.#byTool.set(
        tool,
        first && { sample: first.sample ?? 0.1, keepMs: toMilliseconds(first.keep ?? '7d'), redacted },
      )
    }
    return this.#byTool.get(tool)
  }
}

function cut(value: unknown): unknown {
  const text = value === undefined ? '' : stringifyJson(value)
  return text.length > MOST_SHOWN ? truncate(text, MOST_SHOWN) : value
}
