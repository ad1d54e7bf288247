// An upstream may answer a call with a task, which is then asked about until it has a result.
import { setTimeout as sleep } from 'node:timers/promises'
import { Backoff } from '../../base/backoff.ts'
import { Cancellation } from '../../base/cancellation.ts'
import { isJsonObject, objectOf, type JsonObject } from '../../base/json.ts'
import { cancelled, type Exchange, SourceError } from '../source.ts'
import { isRpcError, rpcFailure } from './protocol.ts'
import { withoutKey } from './results.ts'

/** Starts a `requestState` that names an upstream's task. */
export const TASK_STATE = 'toolcrib-task:'
const RELATED_TASK = 'io.modelcontextprotocol/related-task'
const FIRST_PAUSE_MS = 50
const POLL_MS = 1000

type Send = (method: string, params: JsonObject, exchange: Exchange) => Promise<JsonObject>

/** The task that an answer to `tools/call` made, in the extension's form or in that of revision 2025-11-25. */
export function taskIn(result: JsonObject): JsonObject | undefined {
  const task = result.resultType === 'task' ? result : result.content === undefined && result.task
  return isJsonObject(task) && typeof task.taskId === 'string' ? task : undefined
}

/** Each way to go on gives what `tools/call` would have: a result, or one that is `input_required`. */
export class UpstreamTask {
  readonly #id: string
  readonly #send: Send
  readonly #exchange: Exchange
  /** An upstream may still show a question for a moment after its answer. */
  readonly #answered: string[]

  constructor(id: string, send: Send, exchange: Exchange, answered: string[] = []) {
    this.#id = id
    this.#send = send
    this.#answered = answered
    // The state and the answers are for this class, and must not go with each request.
    const relay = exchange.relay && { ...exchange.relay, requestState: undefined, inputResponses: undefined }
    this.#exchange = { ...exchange, relay }
    exchange.cancellation.onCancel(() => void this.#cancel())
  }

  /** Goes on with a task that a client was told to come back for, if the exchange names one. */
  static resume(send: Send, exchange: Exchange): Promise<JsonObject> | undefined {
    const { requestState, inputResponses, cancelsTask } = exchange.relay ?? {}
    if (!requestState?.startsWith(TASK_STATE)) return undefined
    const [id = '', ...answered] = JSON.parse(requestState.slice(TASK_STATE.length)) as string[]
    const task = new UpstreamTask(id, send, exchange, [...answered, ...Object.keys(inputResponses ?? {})])
    if (cancelsTask) return task.#cancel().then(() => Promise.reject(cancelled(true)))
    return inputResponses ? task.#ask('tasks/update', { inputResponses }).then(() => task.follow()) : task.follow()
  }

  async follow(): Promise<JsonObject> {
    const { status, result, error, inputRequests, pollIntervalMs } = await this.#poll(
      (task) => task.status !== 'working' || this.#exchange.relay?.takesTasks === true,
    )
    if (status === 'completed' && isJsonObject(result)) return result
    if (status === 'failed' && isRpcError(error)) throw rpcFailure(error)
    if (status !== 'working' && status !== 'input_required') {
      const message =
        status === 'cancelled' ? "The tool's source cancelled the task." : 'The task ended with no result.'
      throw new SourceError('tool_error', message, { sent: true, final: true })
    }
    const requestState = TASK_STATE + JSON.stringify([this.#id, ...this.#answered])
    return { resultType: 'input_required', requestState, inputRequests, pollIntervalMs }
  }

  /** In revision 2025-11-25 the result has a request of its own, on which the upstream also asks its questions. */
  async followOlder(): Promise<JsonObject> {
    await this.#poll((task) => task.status !== 'working')
    const result = await this.#ask('tasks/result')
    return { ...result, _meta: withoutKey(objectOf(result._meta), RELATED_TASK) }
  }

  async #poll(isEnough: (task: JsonObject) => boolean): Promise<JsonObject> {
    const { cancellation, progressed, relay } = this.#exchange
    const backoff = new Backoff(FIRST_PAUSE_MS, 5 * POLL_MS)
    for (let polls = 1; ; polls++) {
      // The task goes on while its source is out of reach, so only the call's time-out ends the wait.
      const task = await this.#ask('tasks/get').then(this.#withOpenQuestions, (error: unknown) => {
        if (error instanceof SourceError && (error.code === 'unavailable' || error.code === 'rate_limited'))
          return undefined
        throw error
      })
      if (task && isEnough(task)) return task
      if (task) progressed?.()
      if (typeof task?.statusMessage === 'string')
        relay?.notify?.({ method: 'notifications/progress', params: { progress: polls, message: task.statusMessage } })
      const wanted = Number(task?.pollIntervalMs ?? task?.pollInterval) || POLL_MS
      await sleep(Math.min(backoff.next(), Math.max(wanted, FIRST_PAUSE_MS)))
      if (cancellation.reason) throw cancellation.reason
    }
  }

  readonly #withOpenQuestions = (task: JsonObject): JsonObject => {
    if (task.status !== 'input_required' || !isJsonObject(task.inputRequests)) return task
    const open = Object.entries(task.inputRequests).filter(([key]) => !this.#answered.includes(key))
    return { ...task, status: open.length > 0 ? task.status : 'working', inputRequests: Object.fromEntries(open) }
  }

  /** Whatever fails now, the tool has been started, so the call must not be sent again. */
  #ask(method: string, params: JsonObject = {}): Promise<JsonObject> {
    return this.#send(method, { taskId: this.#id, ...params }, this.#exchange).catch((error: unknown) => {
      if (!(error instanceof SourceError)) throw error
      const code = error.code === 'invalid_arguments' ? 'tool_error' : error.code
      throw new SourceError(code, error.message, { sent: true, final: true, rpc: error.rpc, cause: error })
    })
  }

  async #cancel(): Promise<void> {
    const cancellation = new Cancellation()
    const timer = setTimeout(() => cancellation.cancel(), 5 * POLL_MS).unref()
    await this.#send('tasks/cancel', { taskId: this.#id }, { ...this.#exchange, cancellation }).catch(() => {})
    clearTimeout(timer)
  }
}
