// What a script's thread and the main thread tell each other. They take turns: each message gets one `Step`.
const MEGABYTE = 2 ** 20

export const SCRIPT_LIMITS = {
  codeCharacters: 100_000,
  memoryBytes: 128 * MEGABYTE,
  /** The time that its own code may run, without the time that it waits for tools. */
  computeMs: 5000,
  totalMs: 120_000,
  calls: 1000,
  callsAtOnce: 16,
  /** In characters of JSON: all arguments together, all results together, and what the script returns. */
  sent: 16 * MEGABYTE,
  received: 64 * MEGABYTE,
  returned: 8 * MEGABYTE,
  logCharacters: 8000,
}

export interface ScriptCall {
  /** Its place among the script's calls. */
  readonly id: number
  readonly name: string
  /** As JSON. */
  readonly args: string
}

export interface Answer {
  readonly id: number
  /** The script's clock shows this until the next answer, so that a replay sees the same times. */
  readonly time: number
  /** The data as JSON, or with `code` the error's message. */
  readonly text: string
  readonly code?: string
  /** The JSON holds integers that a number cannot. */
  readonly hasBigInts?: boolean
}

export interface Start {
  readonly code: string
  readonly time: number
  /** For `Math.random`. */
  readonly seed: number
  readonly computeMs: number
}

export interface Message {
  readonly start?: Start
  readonly answers: readonly Answer[]
}

export interface ScriptFailure {
  readonly message: string
  readonly line?: number
  readonly isTimeout?: boolean
}

/** What a script did until it had to wait. */
export interface Step {
  readonly calls: ScriptCall[]
  readonly logs: string[]
  /** What it returned, as JSON. */
  returned?: string
  failure?: ScriptFailure
  /** The first error that nothing has caught so far. The script may still await its promise later. */
  uncaught?: ScriptFailure
  /** The thread has given up its priority, which it cannot get back, or has grown large. */
  isSpent?: boolean
}
