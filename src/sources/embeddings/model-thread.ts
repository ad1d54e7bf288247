import { Worker } from 'node:worker_threads'
import { workerScript } from '../../base/worker-script.ts'
import type { WorkerData, WorkerReply, WorkerRequest } from './model-worker.ts'
import { SafeStop } from './safe-stop.ts'

const CANNOT_BE_BUNDLED =
  'search.model runs in a thread, which cannot be bundled. Install toolcrib beside the bundle, and keep it out: ' +
  "--external:toolcrib for esbuild, or serverExternalPackages: ['toolcrib'] for Next.js."

interface Pending {
  resolve(vectors: Float32Array[]): void
  reject(error: unknown): void
}

/** The thread that runs one model. It keeps the process alive only while it has work. */
export class ModelThread {
  readonly #worker: Worker
  readonly #pending = new Map<number, Pending>()
  #lastId = 0
  #failure: Error | undefined

  /** The signal ends the thread. */
  constructor(folder: string, signal: AbortSignal) {
    const script = workerScript('model-worker')
    if (!script) throw new Error(CANNOT_BE_BUNDLED)
    const safeStop = new SafeStop()
    const close = () => void safeStop.stop().then(() => this.#worker.terminate())
    process.on('exit', safeStop.stopNow)
    const workerData: WorkerData = { folder, stopState: safeStop.state }
    signal.addEventListener('abort', close)
    this.#worker = new Worker(script, { workerData, execArgv: [] })
      .on('message', (reply: WorkerReply) => this.#settle(reply))
      .on('error', (error: Error) => this.#fail(error))
      .on('exit', () => {
        process.off('exit', safeStop.stopNow)
        signal.removeEventListener('abort', close)
        this.#fail(new Error('The thread of the search model has ended.'))
      })
  }

  get hasEnded(): boolean {
    return this.#failure !== undefined
  }

  /** The first answer comes once the model is loaded. */
  embed(texts: readonly string[], areRequests = false): Promise<Float32Array[]> {
    if (this.#failure) return Promise.reject(this.#failure)
    const request: WorkerRequest = { id: ++this.#lastId, texts, areRequests }
    this.#worker.ref()
    this.#worker.postMessage(request)
    return new Promise((resolve, reject) => this.#pending.set(request.id, { resolve, reject }))
  }

  #settle(reply: WorkerReply): void {
    const pending = this.#pending.get(reply.id)
    this.#pending.delete(reply.id)
    if (this.#pending.size === 0) this.#worker.unref()
    if ('error' in reply) pending?.reject(new Error(reply.error))
    else pending?.resolve(reply.vectors)
  }

  #fail(error: Error): void {
    this.#failure ??= error
    for (const pending of this.#pending.values()) pending.reject(this.#failure)
    this.#pending.clear()
  }
}
