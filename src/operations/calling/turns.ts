import * as z from 'zod'
import { localBackend, type TaskBackend } from '../../agent/backend.ts'
import {
  clientFunctionSpec,
  withClientFunctions,
  type ClientCall,
  type ClientFunction,
} from '../../agent/client-functions.ts'
import { formatNamed, readCalls, type CallIn, type FormatName } from '../../agent/formats/formats.ts'
import { stateSpec } from '../../agent/loaded-tools.ts'
import { createTask } from '../../agent/task.ts'
import { turnSpec } from '../../agent/turn.ts'
import { APPROVERS } from '../../base/approval.ts'
import { ToolcribError } from '../../base/errors.ts'
import { MAX_SEARCH_LIMIT } from '../../call/meta-tools/meta-tools.ts'
import { jsonObjectField } from '../../registry/specs/manifest.ts'
import { callerOperation, type Invocation } from '../operation.ts'
import { offerShape } from './callers.ts'

const MOST_TARGETS = 20_000
const MOST_PATTERNS = 1000
const MOST_CALLS = 1000
const MOST_FUNCTIONS = 128

// The stage is part of who is asking, so it comes in a header.
const turnInput = turnSpec.omit({ stage: true }).extend({
  limit: z.int().min(1).max(MAX_SEARCH_LIMIT).optional(),
  preload: z.array(z.string()).max(MOST_PATTERNS).optional(),
  functions: z
    .array(clientFunctionSpec)
    .max(MOST_FUNCTIONS)
    .optional()
    .describe('Tools that the client runs itself. Every turn shows them.'),
  state: stateSpec.optional().describe('From the last answer in this conversation. It grants nothing.'),
})

const targetShape = z.union([
  z.strictObject({ handle: z.string() }),
  z.strictObject({ name: z.string() }),
  z.strictObject({ id: z.string() }),
])

function backendOf(
  { core, caller, meta }: Invocation,
  functions: readonly ClientFunction[] = [],
  onCall?: (call: ClientCall) => void,
): TaskBackend {
  const backend = localBackend(core.gateway, caller, undefined, { via: 'http', meta })
  return withClientFunctions(backend, functions, core.limits, onCall)
}

/** The library's task for any language. The server keeps nothing between requests. */
export const turnOperations = {
  'POST /v1/turns': callerOperation({
    name: 'openTurn',
    summary: "The tools for one model request, in the provider's format",
    role: 'viewer',
    input: turnInput.extend({ definitions: z.boolean().optional().describe('Also give `loaded`.') }),
    output: z.object({
      tools: z.array(z.unknown()).describe('Goes to the model as it is.'),
      handles: z.array(z.string()),
      loaded: z.array(offerShape).optional().describe('The versions behind `tools`, without search_tools.'),
      mayNeedApproval: z
        .array(z.string())
        .optional()
        .describe('The ids of those for which a policy asks for approvals.'),
      omitted: z.array(z.object({ id: z.string(), reason: z.string() })),
      state: stateSpec,
    }),
    async handler({ state, functions, definitions, query, ...options }, invocation) {
      const backend = backendOf(invocation, functions)
      const task = createTask(backend, { state })
      const { tools, loaded, omitted } = await task.turn({ ...options, query: query ?? undefined })
      const handles = loaded.map(({ handle }) => handle)
      const guarded = loaded.filter((offer) => backend.mayNeedApproval(offer)).map(({ id }) => id)
      return {
        mayNeedApproval: guarded.length > 0 ? guarded : undefined,
        tools,
        handles,
        loaded: definitions ? loaded.map(({ wholeSchema: _, ...offer }) => offer) : undefined,
        omitted,
        state: task.save(),
      }
    },
  }),

  'POST /v1/turns/run': callerOperation({
    name: 'runTurn',
    summary: "Run the model's calls against the versions that its turn showed",
    role: 'admin',
    input: turnInput.extend({
      calls: z
        .union([z.array(z.unknown()).max(MOST_CALLS), jsonObjectField])
        .describe("The model's tool calls as the provider gave them, or Anthropic's or Bedrock's whole answer."),
      userApproves: z.boolean().optional().describe('You have asked the user, who approves these calls.'),
    }),
    output: z.object({
      replies: z.array(z.unknown()).describe('One for each call, in order.'),
      local: z
        .array(z.object({ id: z.string().optional(), tool: z.string(), arguments: jsonObjectField }))
        .optional()
        .describe('Valid calls to `functions`. The client runs each, and replaces its reply.'),
      state: stateSpec,
    }),
    async handler({ state, functions, calls, ...options }, invocation) {
      if (readCalls(formatNamed(options.format), calls).length > MOST_CALLS)
        throw new ToolcribError('invalid', 'invalid_calls', `One request runs at most ${MOST_CALLS} calls.`)
      const local: ClientCall[] = []
      const task = createTask(
        backendOf(invocation, functions, (call) => local.push(call)),
        { state },
      )
      const replies = await task.run(calls as CallIn<FormatName>[], {
        ...options,
        signal: invocation.cancellation?.signal,
        idempotencyKey: invocation.idempotencyKey,
      })
      return { replies, local: functions && local, state: task.save() }
    },
  }),

  'POST /v1/approvals': callerOperation({
    name: 'askApproval',
    summary: 'Who must approve a call, if anyone. An operator is asked now, and nothing runs',
    role: 'admin',
    input: z.strictObject({ handle: z.string(), arguments: z.unknown().optional() }),
    output: z.object({ by: z.enum(APPROVERS).optional(), approval: z.string().optional(), url: z.string().optional() }),
    handler: async ({ handle, arguments: args }, invocation) =>
      (await backendOf(invocation).ask({ target: { handle }, arguments: args })) ?? {},
  }),

  'POST /v1/load': callerOperation({
    name: 'load',
    summary:
      'The definitions that the caller gets now for tools that it knows, for a client that lays out turns itself',
    role: 'viewer',
    input: z.strictObject({
      targets: z.array(targetShape).max(MOST_TARGETS),
      patterns: z.array(z.string()).max(MOST_PATTERNS),
    }),
    output: z.object({
      found: z.array(offerShape.nullable()),
      matched: z.array(z.array(offerShape)),
      preloaded: z.array(offerShape),
      namespaces: z.array(z.string()).describe('By name, up to the first that search_tools has no room to list.'),
    }),
    handler: (request, invocation) => backendOf(invocation).load(request),
  }),
}
