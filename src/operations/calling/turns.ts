import * as z from 'zod'
import { localBackend, type TaskBackend } from '../../agent/backend.ts'
import type { CallIn, FormatName } from '../../agent/formats/formats.ts'
import { layoutSpec } from '../../agent/layout.ts'
import { stateSpec } from '../../agent/loaded-tools.ts'
import { createTask } from '../../agent/task.ts'
import { MAX_SEARCH_LIMIT } from '../../call/meta-tools.ts'
import { callerOperation, type Invocation } from '../operation.ts'
import { offerShape } from './callers.ts'

const MOST_TARGETS = 20_000
const MOST_PATTERNS = 1000

const layoutInput = layoutSpec.extend({
  state: stateSpec.optional().describe('From the last answer in this conversation. It grants nothing.'),
})

const targetShape = z.union([
  z.strictObject({ handle: z.string() }),
  z.strictObject({ name: z.string() }),
  z.strictObject({ id: z.string() }),
])

function backendOf({ core, caller, meta }: Invocation): TaskBackend {
  return localBackend(core.gateway, caller, undefined, { via: 'http', meta })
}

/** The library's task for any language. The server keeps nothing between requests. */
export const turnOperations = {
  'POST /v1/turns': callerOperation({
    name: 'openTurn',
    summary: "The tools for one model request, in the provider's format",
    role: 'viewer',
    input: layoutInput.extend({
      query: z.string().optional(),
      limit: z.int().min(1).max(MAX_SEARCH_LIMIT).optional(),
      preload: z.array(z.string()).max(MOST_PATTERNS).optional(),
      history: z.array(z.unknown()).optional(),
    }),
    output: z.object({
      tools: z.array(z.unknown()).describe('Goes to the model as it is.'),
      handles: z.array(z.string()),
      omitted: z.array(z.object({ id: z.string(), reason: z.string() })),
      state: stateSpec,
    }),
    async handler({ state, ...options }, invocation) {
      const task = createTask(backendOf(invocation), { state })
      const { tools, loaded, omitted } = await task.turn(options)
      return { tools, handles: loaded.map(({ handle }) => handle), omitted, state: task.save() }
    },
  }),

  'POST /v1/turns/run': callerOperation({
    name: 'runTurn',
    summary: "Run the model's calls against the versions that its turn showed",
    role: 'admin',
    input: layoutInput.extend({
      calls: z.array(z.unknown()).max(1000).describe("The model's tool calls, as the provider gave them."),
    }),
    output: z.object({ replies: z.array(z.unknown()).describe('One for each call, in order.'), state: stateSpec }),
    async handler({ state, calls, ...options }, invocation) {
      const task = createTask(backendOf(invocation), { state })
      const replies = await task.run(calls as CallIn<FormatName>[], {
        ...options,
        signal: invocation.cancellation?.signal,
      })
      return { replies, state: task.save() }
    },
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
