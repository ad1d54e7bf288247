// All that this file reaches must run wherever `fetch` does, and stay small: no Node module, no zod and no tokenizer.
import type { Task, TaskOptions } from '../agent/task.ts'
import type { FunctionTool, Register } from '../operations/releases/local-functions.ts'
import type { Api, ApiOutput } from '../operations/table.ts'
import { createApi, type ApiOptions } from './api.ts'
import { ClientFunctions } from './functions.ts'
import { checkConnectOptions } from './options.ts'
import { apiAs, remoteTask, statementOf } from './remote-task.ts'

export type { ToolId, ToolInput, ToolOutput } from '../agent/host-call.ts'
export type { Task } from '../agent/task.ts'
export { ToolcribError } from '../base/errors.ts'
export type { FunctionTool } from '../operations/releases/local-functions.ts'
export type { Api, ApiInput, ApiOutput, ApiRoute } from '../operations/table.ts'

/** The token says who the consumer is; only an operator's may name another. */
export type RemoteTaskOptions = TaskOptions

export interface RemoteCrib<Context = unknown> {
  /** The same task as the library's, with the registry and its tools on the server. */
  task(options?: RemoteTaskOptions & { readonly context?: Context }): Task
  /** Adds functions of this process to every turn of this client's tasks. They are not published, and no policy holds for them. */
  readonly register: Register<Context, void, void>
  resolve(
    reference: string,
    caller?: Omit<RemoteTaskOptions, 'context' | 'state'>,
  ): Promise<ApiOutput<'POST /v1/resolve'>>
  /** Any operation of the HTTP API: `crib.api('GET /v1/status', {})`. */
  readonly api: Api
}

/** A client of a running server. It opens no connection until it is used. */
export function connect<Context = unknown>(options: ApiOptions): RemoteCrib<Context> {
  checkConnectOptions(options)
  const functions = new ClientFunctions()
  return {
    task: (given = {}) => remoteTask(options, functions, given),
    register: async (tools: unknown) => functions.add([tools].flat() as FunctionTool[]),
    resolve: async (tool, caller = {}) => apiAs(options, statementOf(caller))('POST /v1/resolve', { tool }),
    api: createApi(options),
  }
}
