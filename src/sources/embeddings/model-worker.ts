// A model takes a second to load and milliseconds for each text, and calls must not wait for that. So it has a thread.
import { setImmediate } from 'node:timers/promises'
import { parentPort, workerData } from 'node:worker_threads'
import { messageOf } from '../../base/errors.ts'
import { openEncoder } from './encoders.ts'
import { SafeStop } from './safe-stop.ts'

export interface WorkerData {
  readonly folder: string
  readonly stopState: Int32Array
}

export interface WorkerRequest {
  readonly id: number
  readonly texts: readonly string[]
  /** Whether the texts are users' requests, and not tools. */
  readonly areRequests: boolean
}

export type WorkerReply = { readonly id: number } & ({ readonly vectors: Float32Array[] } | { readonly error: string })

const { folder, stopState } = workerData as WorkerData
const safeStop = new SafeStop(stopState)
const encode = await safeStop.guard(() => openEncoder(folder))

async function answer({ id, texts, areRequests }: WorkerRequest): Promise<WorkerReply> {
  try {
    const vectors: Float32Array[] = []
    for (const text of texts) {
      // A query that arrives now goes between two tools of a batch.
      if (vectors.length > 0) await setImmediate()
      vectors.push(await safeStop.guard(() => encode(text, areRequests)))
    }
    return { id, vectors }
  } catch (error) {
    return { id, error: messageOf(error) }
  }
}

parentPort?.on(
  'message',
  (request: WorkerRequest) => void answer(request).then((reply) => parentPort?.postMessage(reply)),
)
