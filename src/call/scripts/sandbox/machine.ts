// One script in a WebAssembly instance of QuickJS of its own, which is given no files, network or host objects.
import { Intrinsics, QuickJS, type JSValueHandle } from 'quickjs-wasi'
import { transform } from 'sucrase'
import { PRELUDE } from './prelude.ts'
import {
  SCRIPT_LIMITS as LIMITS,
  type Answer,
  type Message,
  type ScriptFailure,
  type Start,
  type Step,
} from './protocol.ts'

const FILE = 'script.js'
const LINE = /script\.js:(\d+)/
const MOST_MESSAGE_CHARACTERS = 4000
const megabytes = (bytes: number): string => `${bytes / 2 ** 20} MB`

export class Machine {
  #vm!: QuickJS
  #guest!: JSValueHandle
  #step: Step = { calls: [], logs: [] }
  #nanoseconds = 0n
  #deadline = Infinity
  /** Why the script must stop, whatever it catches. */
  #exceeded: ScriptFailure | undefined
  /** The rejected promises that have no handler, by identity. Each is held, so that no other gets its identity. */
  readonly #rejected = new Map<number, { promise: JSValueHandle; reason: JSValueHandle }>()
  #computedMs = 0
  #calls = 0
  #sent = 0
  #logged = 0
  #mostMs = 0
  readonly #onBusy: (computedMs: number) => void

  private constructor(onBusy: (computedMs: number) => void) {
    this.#onBusy = onBusy
  }

  /** It is ready for any one script. `onBusy` is called now and then while that computes. */
  static async create(wasm: object, onBusy: (computedMs: number) => void): Promise<Machine> {
    const machine = new Machine(onBusy)
    machine.#vm = await QuickJS.create({
      wasm,
      memoryLimit: LIMITS.memoryBytes,
      // A replay must see what the first run saw, on any node.
      timezoneOffset: 0,
      intrinsics: Intrinsics.ALL & ~Intrinsics.PERFORMANCE & ~Intrinsics.WEAK_REF,
      interruptHandler: () => machine.#mustStop(),
      onUnhandledRejection: (promise: JSValueHandle, reason: JSValueHandle, isHandled: boolean) =>
        machine.#noteRejection(promise, reason, isHandled),
      wasi: (memory: { buffer: ArrayBuffer }) => ({
        clock_time_get(_clock: number, _precision: bigint, address: number) {
          new DataView(memory.buffer).setBigUint64(address, machine.#nanoseconds, true)
          return 0
        },
      }),
    })
    machine.#prepare()
    return machine
  }

  get memoryBytes(): number {
    return this.#vm.getLinearMemorySize()
  }

  /** Gives the script these answers, one by one, and runs it until it has to wait. */
  advance({ start, answers }: Message): Step {
    const step: Step = (this.#step = { calls: [], logs: [] })
    const began = performance.now()
    if (start) this.#mostMs = start.computeMs
    this.#deadline = began + this.#mostMs - this.#computedMs
    try {
      if (start) this.#begin(start)
      for (const answer of answers) if (!step.failure) this.#deliver(answer)
      const [first] = this.#rejected.values()
      if (first && !step.failure)
        this.#vm.callFunction(this.#guest.getProp('uncaught'), this.#vm.undefined, first.reason)
    } catch (error) {
      step.failure = failureOf(error)
    }
    this.#computedMs += performance.now() - began
    if (this.#exceeded) step.failure = { ...this.#exceeded, line: step.failure?.line }
    return step
  }

  #prepare(): void {
    const vm = this.#vm
    // Most scripts end before they hold this much, and looking for cycles meanwhile slows the parsing of a large result.
    vm.gcThreshold = 16 * 2 ** 20
    const tell = vm.newFunction('tell', (kind, first, second) => {
      this.#hear(kind.toString(), first.toString(), second.toString())
      return vm.undefined
    })
    this.#guest = vm.callFunction(vm.evalCode(PRELUDE, 'prelude.js'), vm.undefined, tell)
  }

  #begin(start: Start): void {
    const vm = this.#vm
    this.#setClock(start.time)
    // The wrapper adds no line before the code, and taking the types out moves none.
    const source = `(async () => {${start.code}\n})`
    const { code } = transform(source, { transforms: ['typescript'], disableESTransforms: true })
    vm.callFunction(this.#guest.getProp('start'), vm.undefined, vm.evalCode(code, FILE), vm.newNumber(start.seed))
    vm.executePendingJobs()
  }

  #deliver({ id, time, text, code = '', hasBigInts }: Answer): void {
    const vm = this.#vm
    this.#setClock(time)
    vm.withScope(() => {
      const args = [vm.newNumber(id), vm.newString(text), vm.newString(code), hasBigInts ? vm.true : vm.false]
      vm.callFunction(this.#guest.getProp('answer'), vm.undefined, ...args)
    })
    vm.executePendingJobs()
  }

  #noteRejection(promise: JSValueHandle, reason: JSValueHandle, isHandled: boolean): void {
    const held = this.#rejected.get(promise.identity)
    held?.promise.dispose()
    held?.reason.dispose()
    if (isHandled) this.#rejected.delete(promise.identity)
    else this.#rejected.set(promise.identity, { promise: promise.dup(), reason: reason.dup() })
  }

  #setClock(time: number): void {
    this.#nanoseconds = BigInt(time) * 1_000_000n
  }

  #mustStop(): boolean {
    const leftMs = this.#deadline - performance.now()
    this.#onBusy(this.#mostMs - leftMs)
    if (leftMs < 0)
      this.#exceeded ??= { message: `It computed for more than ${this.#mostMs / 1000} s.`, isTimeout: true }
    return this.#exceeded !== undefined
  }

  #hear(kind: string, first: string, second: string): void {
    const step = this.#step
    if (this.#exceeded) return
    if (kind === 'log') this.#log(first)
    else if (kind === 'failure' || kind === 'uncaught') step[kind] ??= failureOf({ message: first, stack: second })
    else if (kind === 'returned') {
      if (first.length <= LIMITS.returned) step.returned = first
      else this.#exceeded = { message: `It returned more than ${megabytes(LIMITS.returned)}.` }
    } else if (this.#calls === LIMITS.calls) this.#exceeded = { message: `It made more than ${LIMITS.calls} calls.` }
    else if ((this.#sent += first.length + second.length) > LIMITS.sent)
      this.#exceeded = { message: `Its arguments came to more than ${megabytes(LIMITS.sent)}.` }
    else step.calls.push({ id: this.#calls++, name: first, args: second })
  }

  #log(text: string): void {
    const room = LIMITS.logCharacters - this.#logged
    if (room < 0) return
    this.#logged += text.length + 1
    const isLast = this.#logged > LIMITS.logCharacters
    this.#step.logs.push(isLast ? `${text.slice(0, room)} [cut: the rest of the logs]` : text)
  }
}

function failureOf(error: unknown): ScriptFailure {
  const { name, message, stack, loc } = error as Partial<Error> & { loc?: { line: number } }
  if (/out of memory/.test(String(message)) && name === 'InternalError')
    return { message: `It needed more than ${megabytes(LIMITS.memoryBytes)} of memory.`, line: lineIn(stack) }
  // The type stripper's own position counts the wrapper's columns.
  const text = `${name ? `${name}: ` : ''}${loc ? message?.replace(/ \(\d+:\d+\)$/, '') : message}`
  return { message: text.slice(0, MOST_MESSAGE_CHARACTERS), line: loc?.line ?? lineIn(stack) }
}

function lineIn(stack = ''): number | undefined {
  return Number(LINE.exec(stack)?.[1]) || undefined
}
