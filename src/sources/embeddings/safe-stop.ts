import { setTimeout as sleep } from 'node:timers/promises'

const RUNNING = 0
const IS_STOPPED = 1
const POLL_MS = 5
const LONGEST_WAIT_MS = 10_000

/**
 * Ending a thread while it is inside ONNX Runtime aborts the whole process. So the model's thread counts the work that
 * it has under way in shared memory, and is only ended once it has none and will start no more.
 */
export class SafeStop {
  readonly state: Int32Array

  /** The model's thread passes the `state` of the main thread's. */
  constructor(state: Int32Array = new Int32Array(new SharedArrayBuffer(8))) {
    this.state = state
  }

  /** For the model's thread. After a stop, the work is not started and the promise never settles. */
  async guard<Result>(work: () => Result | Promise<Result>): Promise<Result> {
    Atomics.add(this.state, RUNNING, 1)
    try {
      if (!Atomics.load(this.state, IS_STOPPED)) return await work()
    } finally {
      Atomics.sub(this.state, RUNNING, 1)
    }
    return new Promise(() => {})
  }

  async stop(): Promise<void> {
    for (const pause of this.#pausesUntilIdle()) await sleep(pause)
  }

  /** For `process.exit`, which waits for no promise. */
  readonly stopNow = (): void => {
    for (const pause of this.#pausesUntilIdle()) Atomics.wait(this.state, IS_STOPPED, 1, pause)
  };

  *#pausesUntilIdle(): Generator<number> {
    Atomics.store(this.state, IS_STOPPED, 1)
    for (let waited = 0; waited < LONGEST_WAIT_MS && Atomics.load(this.state, RUNNING) > 0; waited += POLL_MS)
      yield POLL_MS
  }
}
