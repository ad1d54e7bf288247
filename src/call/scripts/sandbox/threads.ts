// The threads that run scripts. They are started when needed, and kept for a while, since one takes long to start.
import { Worker } from 'node:worker_threads'
import { workerScript } from '../../../base/worker-script.ts'
import type { Message, Step } from './protocol.ts'

const IDLE_MS = 5 * 60_000
const MOST_IDLE = 4

const idle: ScriptThread[] = []
let script: string | undefined

export class ScriptThread {
  readonly #worker: Worker
  #onStep: ((step: Step) => void) | undefined
  #isUsable = true
  #idleTimer: NodeJS.Timeout | undefined

  private constructor(file: string) {
    this.#worker = new Worker(file, { env: {}, execArgv: [] })
    this.#worker.on('message', (step: Step) => this.#hear(step))
    this.#worker.on('error', ({ message }: Error) => this.#hear(lost(`Its sandbox failed: ${message}`)))
    this.#worker.on('exit', () => {
      if (idle.includes(this)) idle.splice(idle.indexOf(this), 1)
      this.#hear(lost('Its sandbox ended.'))
    })
  }

  /** Nothing where toolcrib was bundled into a program that does not have the package beside it. */
  static take(): ScriptThread | undefined {
    script ??= workerScript('script-worker')
    const thread = idle.pop() ?? (script === undefined ? undefined : new ScriptThread(script))
    if (!thread) return undefined
    clearTimeout(thread.#idleTimer)
    thread.#worker.ref()
    return thread
  }

  /** The next message may be sent once `onStep` has been called. */
  send(message: Message, onStep: (step: Step) => void): void {
    this.#onStep = onStep
    this.#worker.postMessage(message)
  }

  /** A thread that is still at work is stopped. */
  release(): void {
    const isBusy = this.#onStep !== undefined
    this.#onStep = undefined
    if (isBusy || !this.#isUsable || idle.length >= MOST_IDLE) return void this.#worker.terminate()
    // The thread drops this script's sandbox, and makes the next one's while nobody waits for it.
    this.#worker.postMessage('prepare')
    this.#worker.unref()
    this.#idleTimer = setTimeout(() => {
      if (idle.includes(this)) idle.splice(idle.indexOf(this), 1)
      void this.#worker.terminate()
    }, IDLE_MS).unref()
    idle.push(this)
  }

  #hear(step: Step): void {
    const onStep = this.#onStep
    this.#onStep = undefined
    if (step.isSpent) this.#isUsable = false
    onStep?.(step)
  }
}

function lost(message: string): Step {
  return { calls: [], logs: [], failure: { message }, isSpent: true }
}
