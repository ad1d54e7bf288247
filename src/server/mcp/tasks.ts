// The tasks extension, towards clients. A task is a stored call that waits, for an approval or for its upstream.
// Whichever node is asked about it takes it one step further, as the caller who asks, and so with its rights of then.
import { randomBytes } from 'node:crypto'
import { ProtocolError, ProtocolErrorCode } from '@modelcontextprotocol/server'
import { Cancellation } from '../../base/cancellation.ts'
import { DAY_MS, HOUR_MS } from '../../base/duration.ts'
import { objectOf, parseJson, stringifyJson, type JsonObject } from '../../base/json.ts'
import { waitAtMost } from '../../base/wait.ts'
import { errorResult, Refusal } from '../../call/refusal.ts'
import type { Core } from '../../operations/core.ts'
import { hasTasks, TASKS } from '../../sources/mcp/protocol.ts'
import type { Relay } from '../../sources/mcp/relay.ts'
import { TASK_STATE } from '../../sources/mcp/upstream-tasks.ts'
import type { Address } from '../../store/sealed-rows.ts'
import type { RequestState } from './request-state.ts'
import { stateAfter, type ClientRequest, type Round } from './rounds.ts'
import { toWireError } from './wire-error.ts'

const KIND = 'task'
const MOST_PER_CALLER = 1000
const POLL_MS = 1000
/** A node renews this while it runs a task's call. When it has passed, that node is taken to have died. */
const BUSY_MS = 10_000

interface StoredTask {
  readonly status: 'working' | 'input_required' | 'completed' | 'cancelled' | 'failed'
  readonly statusMessage?: string
  readonly created: number
  readonly updated: number
  readonly pollIntervalMs?: unknown
  /** Kept only until the task ends. */
  readonly call?: Pick<ClientRequest, 'params' | 'meta'>
  /** The request that it waits for. */
  readonly approval?: string
  readonly state?: RequestState
  readonly inputRequests?: JsonObject
  readonly inputResponses?: JsonObject
  readonly result?: JsonObject
  readonly error?: JsonObject
  readonly busyUntil?: number
  readonly isCancelling?: boolean
}

/** Makes the call of a task once. */
export type TryCall = (
  request: ClientRequest,
  relay: Relay,
  resume: RequestState['resume'],
  key: string,
) => Promise<Round>

export function takesTasks({ era, capabilities }: ClientRequest): boolean {
  return era === 'modern' && hasTasks(capabilities)
}

/** The task for a call that must wait, if it must. The same call again gets the task of the same request for approval. */
export async function createTask(core: Core, request: ClientRequest, round: Round): Promise<JsonObject | undefined> {
  const waiting = stepOf(round)
  const isUpstreamTask = waiting.state?.upstream?.startsWith(TASK_STATE)
  if (!waiting.approval && !isUpstreamTask) return undefined
  const { sealed } = core.store
  const address = addressOf(request, `task_${waiting.approval ?? randomBytes(16).toString('hex')}`)
  if (!(await sealed.get(address))) {
    if ((await sealed.list(KIND, request.caller)).length >= MOST_PER_CALLER) return undefined
    const approval = waiting.approval === undefined ? undefined : await core.approvals.get(waiting.approval)
    const [now, call] = [Date.now(), { params: request.params, meta: request.meta }]
    const task: StoredTask = { ...waiting, created: now, updated: now, call }
    await sealed.put(address, stringifyJson(task), approval ? approval.expires + HOUR_MS : now + DAY_MS)
  }
  const { inputRequests: _, result: __, error: ___, ...task } = await new TaskOfCaller(core, request, address).show()
  return { ...task, resultType: 'task' }
}

/** Answers `tasks/get`, `tasks/update` and `tasks/cancel`. */
export async function answerTaskRequest(core: Core, request: ClientRequest, tryCall: TryCall): Promise<JsonObject> {
  const { method, params, inputResponses = objectOf(params.inputResponses) } = request
  if (!takesTasks(request)) {
    const data = { requiredCapabilities: { extensions: { [TASKS]: {} } } }
    throw new ProtocolError(ProtocolErrorCode.MissingRequiredClientCapability, `Declare the extension ${TASKS}.`, data)
  }
  if (typeof params.taskId !== 'string' || !/^\w{1,100}$/.test(params.taskId)) throw unknownTask()
  const task = new TaskOfCaller(core, request, addressOf(request, params.taskId))
  if (method === 'tasks/update') await task.answer(inputResponses)
  if (method === 'tasks/cancel') await task.change((stored) => stored.call && { isCancelling: true })
  const advancing = task.advance(tryCall)
  // A call that takes longer goes on after this answer.
  await waitAtMost(POLL_MS, advancing)
  return method === 'tasks/get' ? task.show() : {}
}

class TaskOfCaller {
  readonly #core: Core
  readonly #request: ClientRequest
  readonly #address: Address

  constructor(core: Core, request: ClientRequest, address: Address) {
    this.#core = core
    this.#request = request
    this.#address = address
  }

  async show(): Promise<JsonObject> {
    const { task, expires } = await this.#read()
    const { status, statusMessage, created, updated, pollIntervalMs, inputRequests, result, error } = task
    return {
      taskId: this.#address.name,
      status,
      statusMessage,
      createdAt: new Date(created).toISOString(),
      lastUpdatedAt: new Date(updated).toISOString(),
      ttlMs: expires - created,
      pollIntervalMs: Number.isSafeInteger(pollIntervalMs) ? pollIntervalMs : POLL_MS,
      inputRequests,
      result,
      error,
    }
  }

  /** Answers to questions that are not open are ignored. */
  async answer(answers: JsonObject): Promise<void> {
    await this.change(({ inputRequests, inputResponses }) => {
      if (!inputRequests) return undefined
      const given = Object.entries(answers).filter(([key]) => Object.hasOwn(inputRequests, key))
      const open = Object.entries(inputRequests).filter(([key]) => !Object.hasOwn(answers, key))
      const rest =
        open.length > 0
          ? { inputRequests: Object.fromEntries(open) }
          : ({ status: 'working', inputRequests: undefined } as const)
      return { ...rest, inputResponses: { ...inputResponses, ...Object.fromEntries(given) } }
    })
  }

  /** Makes the call, unless the task has ended, still waits, or is being run by some node. */
  async advance(tryCall: TryCall): Promise<void> {
    const { approvals } = this.#core
    const { task: seen } = await this.#read()
    const approval = seen.approval === undefined ? undefined : await approvals.get(seen.approval)
    if (!seen.isCancelling && (seen.status !== 'working' || approval?.state === 'waiting')) return
    const task = await this.change(({ call, updated, busyUntil = 0 }) =>
      call && updated === seen.updated && busyUntil < Date.now() ? { busyUntil: Date.now() + BUSY_MS } : undefined,
    )
    if (!task) return
    const renew = () => this.change(({ busyUntil }) => (busyUntil ? { busyUntil: Date.now() + BUSY_MS } : undefined))
    const renewing = setInterval(() => void renew().catch(() => {}), BUSY_MS / 4).unref()
    try {
      // If a node died while it ran the call, the idempotency key tells how far it got.
      const isLapsed = task.approval !== undefined && !approval && task.busyUntil === undefined
      if (task.isCancelling && approval && approval.state !== 'running') await approvals.end(approval, approval.state)
      const step = task.isCancelling && !task.state ? CANCELLED : isLapsed ? LAPSED : await this.#call(task, tryCall)
      const isOver = step.status !== 'working' && step.status !== 'input_required'
      await this.change(() => ({ ...NO_STEP, ...step, ...(isOver && { call: undefined }) }), Date.now() + DAY_MS)
    } finally {
      clearInterval(renewing)
    }
  }

  async #call({ call, state, inputResponses, isCancelling }: StoredTask, tryCall: TryCall): Promise<Step> {
    // The call may outlive the request that takes it further.
    const request = { ...this.#request, ...call, cancellation: new Cancellation(), delivery: undefined }
    const relay = { clientCapabilities: request.capabilities, requestState: state?.upstream, inputResponses }
    const cancelsTask = isCancelling && state?.upstream?.startsWith(TASK_STATE)
    if (isCancelling && !cancelsTask) return CANCELLED
    try {
      // A task is run by one node at a time, so its call may go on however long ago it was suspended.
      const resume = state?.resume && { ...state.resume, isStored: true }
      const round = await tryCall(request, { ...relay, takesTasks: true, cancelsTask }, resume, this.#address.name)
      return cancelsTask ? CANCELLED : stepOf(round)
    } catch (error) {
      const { code, message, data } = toWireError(error, this.#core.logger, 'modern')
      return { status: 'failed', statusMessage: message, error: { code, message, data } }
    }
  }

  /** Applies a change unless `decide` gives none, again if another node wrote first. Gives the task as it was before. */
  async change(
    decide: (task: StoredTask) => Partial<StoredTask> | undefined,
    until?: number,
  ): Promise<StoredTask | undefined> {
    for (;;) {
      const { task, version, expires } = await this.#read()
      const change = decide(task)
      if (!change) return undefined
      const text = stringifyJson({ ...task, ...change, updated: Math.max(Date.now(), task.updated + 1) })
      if (await this.#core.store.sealed.replace(this.#address, version, text, Math.max(expires, until ?? 0)))
        return task
    }
  }

  async #read(): Promise<{ task: StoredTask; version: string; expires: number }> {
    const row = await this.#core.store.sealed.get(this.#address)
    if (!row) throw unknownTask()
    return { ...row, task: parseJson(row.text) as StoredTask }
  }
}

type Step = Omit<StoredTask, 'created' | 'updated'>

const CANCELLED: Step = { status: 'cancelled' }
const LAPSED: Step = {
  status: 'completed',
  result: errorResult(
    new Refusal('cancelled', 'The request for approval expired, or another call used it. This task ran nothing.'),
  ),
}
/** What the last step left, and the next one replaces. */
const NO_STEP = {
  statusMessage: undefined,
  approval: undefined,
  state: undefined,
  inputRequests: undefined,
  inputResponses: undefined,
  busyUntil: undefined,
}

/** What one try at the call makes of its task. */
function stepOf(round: Round): Step {
  const { result, suspended } = round
  const { code, approval } = objectOf(objectOf(result._meta)['dev.toolcrib/call'])
  if (code === 'approval_required' && typeof approval === 'string') {
    const { by, url = `"toolcrib approve ${approval}"` } = objectOf(objectOf(result._meta)['dev.toolcrib/call'])
    const statusMessage = `It waits for ${by === 'user' ? 'the user' : 'an operator'} to approve it: ${String(url)}`
    return { status: 'working', statusMessage, approval }
  }
  if (!suspended) return { status: 'completed', result: { ...result, resultType: 'complete' } }
  const inputRequests = objectOf(result.inputRequests)
  const waiting = { state: stateAfter(round), pollIntervalMs: result.pollIntervalMs }
  return Object.keys(inputRequests).length > 0
    ? { ...waiting, status: 'input_required', inputRequests }
    : { ...waiting, status: 'working' }
}

function addressOf({ caller }: ClientRequest, name: string): Address {
  return { kind: KIND, owner: caller, name }
}

function unknownTask(): ProtocolError {
  return new ProtocolError(ProtocolErrorCode.InvalidParams, 'There is no such task. It may have expired.')
}
