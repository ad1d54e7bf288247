import type { Statement } from '../access/statement.ts'
import { ADAPTER_TURNS, type OwnTools } from '../agent/adapter-turn.ts'
import type { ModelCall } from '../agent/formats/format.ts'
import { FORMAT_NAMES, formatNamed, readCalls } from '../agent/formats/formats.ts'
import { shortHistory } from '../agent/history.ts'
import { dataOfCall } from '../agent/host-call.ts'
import type { TaskState } from '../agent/loaded-tools.ts'
import type { LoopRunOptions, RunOptions } from '../agent/runner.ts'
import { SEARCH_TOOL } from '../agent/search-tool.ts'
import type { Task, TaskOptions } from '../agent/task.ts'
import type { TurnOptions } from '../agent/turn.ts'
import { unanswered } from '../agent/unanswered.ts'
import { itemsIn, waitingIn } from '../agent/waiting-calls.ts'
import { ToolcribError } from '../base/errors.ts'
import { groupBy } from '../base/group-by.ts'
import { copyJson, isJsonObject, type JsonObject } from '../base/json.ts'
import type { ToolResult } from '../base/tool.ts'
import { refusedOutright } from '../call/refusal.ts'
import type { Api } from '../operations/table.ts'
import { shorten } from '../search/shorten.ts'
import { createApi, type ApiOptions } from './api.ts'
import type { ClientFunctions, FunctionScope } from './functions.ts'
import { checkTaskOptions, rethrowAsOption } from './options.ts'
import { RemoteState } from './state.ts'
import { statementHeaders } from './statement-headers.ts'
import { traceHeaders } from './trace-headers.ts'

export function apiAs(options: ApiOptions, statement: Statement, { signal, idempotencyKey }: RunOptions = {}): Api {
  return createApi({
    ...options,
    headers: {
      ...options.headers,
      ...statementHeaders(statement),
      ...traceHeaders(),
      ...(idempotencyKey && { 'idempotency-key': encodeURIComponent(idempotencyKey) }),
    },
    signal: signal && options.signal ? AbortSignal.any([signal, options.signal]) : (signal ?? options.signal),
  })
}

export function statementOf(options: TaskOptions): Statement {
  checkTaskOptions(options)
  const { consumer, subject, stage, tags, tools } = options
  return { consumer, subject: subject ?? undefined, stage, tags, tools }
}

/** What a turn showed, which is all that the server needs to run the calls that answer it. */
interface Shown {
  readonly options: TurnOptions
  readonly state: TaskState
  readonly own?: OwnTools
}

/** The library's task, with every decision left to the server. */
export function remoteTask(connection: ApiOptions, functions: ClientFunctions, given: TaskOptions): Task {
  const statement = statementOf(given)
  const state = new RemoteState(given.state)
  const api = (stage = statement.stage, options?: RunOptions): Api =>
    apiAs(connection, { ...statement, stage }, options)
  const scopeAt = (stage = statement.stage): FunctionScope => {
    const { consumer, subject, tags = {} } = statement
    return { caller: { consumer, subject, stage, tags }, context: given.context }
  }

  async function openTurn(options: TurnOptions, own?: OwnTools) {
    const { stage, query, history, ...rest } = { ...options }
    const sent = state.current
    const turn = await api(stage)('POST /v1/turns', {
      ...rest,
      query: typeof query === 'string' ? shorten(query) : query,
      history: Array.isArray(history) ? shortHistory(history) : history,
      functions: functions.describe(own),
      definitions: true,
      state: sent,
    }).catch(rethrowAsOption)
    state.takeTurn(sent, turn.state)
    const shown: Shown = { options: { ...options }, state: turn.state, own }
    return {
      tools: turn.tools as never[],
      loaded: turn.loaded ?? [],
      omitted: turn.omitted as never[],
      shown,
      guarded: turn.mayNeedApproval ?? [],
    }
  }

  /** Each call has a request of its own, so that one which is cancelled or too large does not take the others with it. */
  async function runCalls(
    shown: Shown,
    answer: unknown,
    { signal, idempotencyKey: key, userApproves }: LoopRunOptions = {},
    frame?: object,
  ): Promise<never[]> {
    const calls = readCalls(formatNamed(shown.options.format), answer)
    const scope = { ...scopeAt(shown.options.stage), signal, frame }
    // The server must see together the searches, which share the next turn's room, and the calls that share an id.
    const together = ({ id, name }: ModelCall, index: number) => (name === SEARCH_TOOL ? -1 : id || index)
    // Only the whole answer tells that its calls are unfinished, and then none of them runs.
    const isCutOff = isJsonObject(answer) && calls.some(({ isUnfinished }) => isUnfinished)
    const groups = isCutOff ? [calls] : [...groupBy(calls, (call) => together(call, calls.indexOf(call))).values()]
    const replies = new Map<ModelCall, unknown>()
    const sendGroup = async (group: readonly ModelCall[], number: number): Promise<void> => {
      const extras = { idempotencyKey: key && `${key}-${number}`, userApproves }
      const answered = await send(shown, group, isCutOff ? answer : group.map(({ item }) => item), scope, extras)
      group.forEach((call, index) => replies.set(call, answered[index]))
    }
    await Promise.all(groups.map(sendGroup))
    return calls.map((call) => replies.get(call) as never)
  }

  async function send(
    shown: Shown,
    calls: readonly ModelCall[],
    items: JsonObject | unknown[],
    scope: FunctionScope,
    { idempotencyKey, userApproves }: LoopRunOptions,
  ): Promise<unknown[]> {
    const { stage, query: _query, history: _history, ...options } = shown.options
    const format = formatNamed(options.format)
    try {
      const sent = { ...shown.state, waiting: state.current.waiting }
      const input = { ...options, calls: items, functions: functions.describe(shown.own), state: sent, userApproves }
      const ran = await api(stage, { signal: scope.signal, idempotencyKey })('POST /v1/turns/run', input)
      state.takeAdditions(sent, ran.state)
      const replies = ran.replies.map((reply) => format.revive?.(reply) ?? reply)
      // Of calls that share an id, only the first is run.
      const [local] = ran.local ?? []
      if (local) replies[0] = format.reply(calls[0] as ModelCall, (await functions.run(local, scope)).result)
      return replies
    } catch (error) {
      if (error instanceof ToolcribError && error.code === 'invalid_input') rethrowAsOption(error)
      const refusal = unanswered(error, scope.signal?.aborted === true)
      return calls.map((call) => format.reply(call, refusedOutright(refusal, call.id).result))
    }
  }

  const task: Task = {
    async search(query, { load = true, ...options } = {}) {
      const sent = state.current
      const input = { ...options, query, state: load ? sent : undefined }
      const { state: answered, ...found } = await api()('POST /v1/search', input).catch(rethrowAsOption)
      if (answered) state.takeAdditions(sent, answered)
      return found
    },
    async turn(options) {
      const { shown, guarded: _, ...turn } = await openTurn(options)
      return {
        ...turn,
        get waiting() {
          return task.waiting
        },
        run: (calls, runOptions) => runCalls(shown, calls, runOptions),
      }
    },
    async run(calls, runOptions) {
      const { signal, idempotencyKey, ...options } = { ...runOptions }
      if (!FORMAT_NAMES.includes(options.format))
        throw new ToolcribError('invalid', 'invalid_option', `format: This must be one of ${FORMAT_NAMES.join(', ')}.`)
      return runCalls({ options, state: state.current }, calls, { signal, idempotencyKey })
    },
    async call(tool, args, { signal, idempotencyKey } = {}) {
      const outcome = functions.get(tool)
        ? await functions.run({ tool, arguments: args }, { ...scopeAt(), signal })
        : await api(undefined, { signal, idempotencyKey })('POST /v1/calls', {
            tool,
            arguments: args,
            whole: true,
          }).catch((error: unknown) => {
            if (!signal?.aborted) throw error
            return refusedOutright(unanswered(error, true), undefined)
          })
      return dataOfCall(outcome) as never
    },
    get waiting() {
      return waitingIn(state.current)
    },
    resume: (options) => task.run(itemsIn(state.current) as never, options),
    async approve(id) {
      await api()('POST /v1/approvals/{id}/approve', { id })
    },
    async reject(id, reason) {
      await api()('POST /v1/approvals/{id}/reject', { id, reason })
    },
    save: () => copyJson(state.current),
  }

  ADAPTER_TURNS.set(task, async (options, own) => {
    const { tools, loaded, shown, guarded } = await openTurn(options, own)
    return {
      tools,
      loaded,
      functionOf: ({ id }) => functions.get(id),
      // No policy binds an argument of a function that the server does not run.
      argumentsFor: (_offer, sent) => (isJsonObject(sent) ? sent : undefined),
      mayNeedApproval: ({ id }) => guarded.includes(id),
      async ask({ handle }, sent) {
        const notice = await api(options.stage)('POST /v1/approvals', { handle, arguments: sent })
        return notice.by && notice
      },
      run: async (call, runOptions, frame) =>
        (await runCalls(shown, [call], runOptions, frame))[0] as unknown as ToolResult,
    }
  })
  return task
}
