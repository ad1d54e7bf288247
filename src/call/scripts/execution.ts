// Drives one script: it passes calls out and answers in, until nothing more can happen.
import type { Cancellation } from '../../base/cancellation.ts'
import type { CallOutcome } from '../request.ts'
import { digestOfCall, type Entry, type Journal } from './journal.ts'
import { SCRIPT_LIMITS as LIMITS } from './sandbox/protocol.ts'
import type { Answer, Message, ScriptCall, ScriptFailure, Step } from './sandbox/protocol.ts'
import type { ScriptThread } from './sandbox/threads.ts'

/** QuickJS cannot stop a script inside one long built-in function. This much later, its thread is stopped. */
const GRACE_MS = 5000

/** Models often send a whole function in place of its body. */
const WRAPPED = /^\s*async\b[^]*\};?\s*$/
const NEVER_CALLED =
  'It defines a function, and returned nothing and called no tool. Send only the body of that function.'

/** A call's answer, or the outcome of one that waits for a person. */
export type Reply = Omit<Entry, 'id' | 'time' | 'call' | 'name'> | { readonly waits: CallOutcome }

export interface Ending {
  readonly logs: readonly string[]
  /** As JSON. */
  readonly returned?: string
  readonly failure?: ScriptFailure
  readonly waiting: readonly CallOutcome[]
}

export interface ExecutionOptions {
  readonly thread: ScriptThread
  readonly code: string
  /** Its entries are replayed, and each new answer is added. */
  readonly journal: Journal
  readonly cancellation: Cancellation
  /** It must not reject. */
  call(call: ScriptCall): Promise<Reply>
}

/** Ends only when no call is under way, so that the journal tells of every write. */
export function execute(options: ExecutionOptions): Promise<Ending> {
  return new Promise((resolve) => new Execution(options, resolve).start())
}

class Execution {
  readonly #options: ExecutionOptions
  readonly #onEnd: (ending: Ending) => void
  readonly #logs: string[] = []
  readonly #waiting: CallOutcome[] = []
  readonly #queued: ScriptCall[] = []
  /** The digests of the calls that the journal answers, until the replay has made them again. */
  readonly #replayed: Map<number, string>
  #answers: Answer[] = []
  #underWay = 0
  #received = 0
  /** Set while the script computes. */
  #watchdog: NodeJS.Timeout | undefined
  #returned: string | undefined
  #failure: ScriptFailure | undefined
  #uncaught: ScriptFailure | undefined

  constructor(options: ExecutionOptions, onEnd: (ending: Ending) => void) {
    this.#options = options
    this.#onEnd = onEnd
    this.#replayed = new Map(options.journal.entries.map(({ id, call }) => [id, call]))
    for (const { text } of options.journal.entries) this.#received += text.length
  }

  start(): void {
    const { code, journal, cancellation } = this.#options
    const { time, seed, entries } = journal
    this.#send({ start: { code, time, seed, computeMs: LIMITS.computeMs }, answers: entries })
    cancellation.onCancel(({ message }) => this.#stop({ message }))
  }

  #send(message: Message): void {
    const failure = { message: `It computed for more than ${LIMITS.computeMs / 1000} s.`, isTimeout: true }
    this.#watchdog = setTimeout(() => this.#stop(failure), LIMITS.computeMs + GRACE_MS)
    this.#options.thread.send(message, (step) => this.#hear(step))
  }

  #stop(failure: ScriptFailure): void {
    this.#failure ??= failure
    clearTimeout(this.#watchdog)
    this.#watchdog = undefined
    this.#advance()
  }

  #hear({ calls, logs, returned, failure, uncaught }: Step): void {
    clearTimeout(this.#watchdog)
    this.#watchdog = undefined
    this.#logs.push(...logs)
    this.#returned ??= returned
    this.#failure ??= failure
    this.#uncaught = uncaught
    for (const call of calls) {
      if (!this.#replayed.has(call.id)) this.#queued.push(call)
      else if (this.#replayed.get(call.id) === digestOfCall(call)) this.#replayed.delete(call.id)
    }
    if (this.#replayed.size > 0) this.#failure ??= { message: 'It made other calls than before it was suspended.' }
    this.#advance()
  }

  #advance(): void {
    if (!this.#failure) {
      while (this.#queued.length > 0 && this.#underWay < LIMITS.callsAtOnce) void this.#call(this.#queued.shift()!)
      if (!this.#watchdog && this.#answers.length > 0) {
        this.#send({ answers: this.#answers })
        this.#answers = []
      }
    }
    if (this.#underWay > 0 || this.#watchdog) return
    const failure = this.#failure ?? (this.#waiting.length === 0 ? this.#failureAtEnd() : undefined)
    this.#onEnd({ logs: this.#logs, returned: this.#returned, failure, waiting: this.#waiting })
  }

  /** What is wrong with a script that has nothing left to do, although it threw nothing itself. */
  #failureAtEnd(): ScriptFailure | undefined {
    if (this.#uncaught) return this.#uncaught
    if (this.#returned === undefined) return { message: 'It awaits a promise that nothing will settle.' }
    const { code, journal } = this.#options
    const didNothing = this.#returned === 'null' && journal.entries.length === 0 && this.#logs.length === 0
    return didNothing && WRAPPED.test(code) ? { message: NEVER_CALLED } : undefined
  }

  async #call(call: ScriptCall): Promise<void> {
    this.#underWay++
    const reply = await this.#options.call(call)
    this.#underWay--
    if ('waits' in reply) this.#waiting.push(reply.waits)
    // A call that was cancelled before it wrote anything is made again if the script goes on.
    else if (reply.wrote !== undefined || !this.#options.cancellation.reason) {
      const entry = { id: call.id, time: Date.now(), call: digestOfCall(call), name: call.name, ...reply }
      this.#options.journal.entries.push(entry)
      this.#answers.push(entry)
      if ((this.#received += reply.text.length) > LIMITS.received)
        this.#failure ??= { message: `Its results came to more than ${LIMITS.received / 2 ** 20} MB.` }
    }
    this.#advance()
  }
}
