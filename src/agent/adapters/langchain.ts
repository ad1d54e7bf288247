import { AIMessage, ToolMessage, type BaseMessage } from '@langchain/core/messages'
import {
  tool,
  ToolInputParsingException,
  type StructuredToolInterface,
  type ToolRunnableConfig,
} from '@langchain/core/tools'
import { toJsonSchema } from '@langchain/core/utils/json_schema'
import {
  createMiddleware,
  MiddlewareError,
  type AgentMiddleware,
  type HITLResponse,
  type Runtime,
  type ToolCallRequest,
} from 'langchain'
import { messageOf } from '../../base/errors.ts'
import { isJsonObject, type JsonObject } from '../../base/json.ts'
import { SourceError } from '../../sources/source.ts'
import {
  AdapterCore,
  type AdapterOptions,
  type AdoptedTool,
  type AdoptionOptions,
  type LoopStep,
  type StepCall,
} from '../adapter-core.ts'
import { partsOf } from '../formats/content.ts'
import type { Task } from '../task.ts'
import { providerOf } from './langchain-providers.ts'

type AnyTool = StructuredToolInterface
type AnyStep = LoopStep<AnyTool, ToolRunnableConfig>

const core = new AdapterCore<AnyTool, ToolRunnableConfig>()

/** LangGraph pauses by throwing. That is no failure of the tool, so it crosses the pipeline as a value. */
class Pause {
  readonly signal: unknown

  constructor(signal: unknown) {
    this.signal = signal
  }
}

/** LangChain tools, ready for `crib.register`. Each gets the id `namespace.name`. */
export function fromLangChain(
  namespace: string,
  tools: readonly AnyTool[],
  options: AdoptionOptions = {},
): AdoptedTool[] {
  return tools.map((original) => {
    const { name, description } = original
    const invoke = async (
      args: JsonObject,
      id: string,
      config: ToolRunnableConfig,
      isInLoop: boolean,
    ): Promise<unknown> => {
      try {
        return (await original.invoke({ type: 'tool_call', id, name, args }, config)) as unknown
      } catch (error) {
        if (isInLoop && isPause(error)) return new Pause(error)
        throw error instanceof ToolInputParsingException ? new SourceError('invalid_arguments', error.message) : error
      }
    }
    return core.adopt(
      namespace,
      {
        original,
        name,
        description,
        // By default LangChain describes what parsing gives, in which a key with a default is required.
        inputSchema: toJsonSchema(original.schema, { io: 'input' }),
        invoke: (args, native, { callId, context, signal }) =>
          invoke(args, callId, { ...(native ?? { context }), signal }, native !== undefined),
        present,
      },
      options,
    )
  })
}

function isPause(error: unknown): boolean {
  return isJsonObject(error) && error.is_bubble_up === true
}

function present(value: unknown): unknown {
  if (!ToolMessage.isInstance(value)) return value instanceof Pause ? 'Paused.' : 'Done.'
  return { content: [{ type: 'text', text: value.text }], isError: value.status === 'error' }
}

/**
 * Gives a `createAgent` agent a task's tools. For an agent that serves many conversations, pass a function that
 * makes a task from the run's context: what each conversation had loaded is read from its messages.
 */
export function toolcribMiddleware<Context = unknown>(
  task: Task | ((runtime: Runtime<Context>) => Task),
  options: AdapterOptions = {},
): AgentMiddleware {
  const steps = new WeakMap<Task, AnyStep>()
  const taskOf = (runtime: unknown): Task => (typeof task === 'function' ? task(runtime as Runtime<Context>) : task)
  return createMiddleware({
    name: 'Toolcrib',
    async wrapModelCall(request, handler) {
      const current = taskOf(request.runtime)
      const step = await core.step(current, options, request.state.messages)
      steps.set(current, step)
      const direct = directAnswer(step, request.state.messages)
      if (direct) return direct
      const provider = await providerOf(request.model)
      const taken = new Set(request.tools.map(({ name }) => name))
      const shown = step.tools
        .filter(({ name }) => !taken.has(name))
        .map(({ name, description, schema, original }) =>
          tool(() => '', { name, description, schema: provider.schema(schema), extras: original?.extras }),
        )
      return handler({ ...request, tools: [...request.tools, ...shown], messages: provider.messages(request.messages) })
    },
    async wrapToolCall(request, handler) {
      if (request.tool)
        return Promise.resolve(handler(request)).catch((error: unknown) => reportFailure(error, request))
      const current = taskOf(request.runtime)
      const { messages } = request.state
      const before = messages.slice(
        0,
        messages.findLastIndex((message) => AIMessage.isInstance(message)),
      )
      const step = steps.get(current) ?? (await core.step(current, options, before))
      const { id, name, args } = request.toolCall
      const decision = await askPerson(step, request)
      if (decision && decision.type !== 'approve') {
        const content = `rejected: The user rejected this call. Nothing was run. ${decision.message ?? ''}`.trim()
        return new ToolMessage({ tool_call_id: id ?? '', name, status: 'error', content })
      }
      const run = (native: ToolRunnableConfig): Promise<unknown> =>
        answer(step, { id, name, arguments: args, signal: native.signal, native, isApproved: decision !== undefined })
      const runner = tool((_input, config) => run(config), { name, description: name, schema: { type: 'object' } })
      // One of LangChain's own tools reports to the run's callbacks itself, and must not be reported twice.
      if (originalNamed(step, name))
        Object.assign(runner, { invoke: (_call: unknown, config: ToolRunnableConfig) => run(config) })
      return handler({ ...request, tool: runner })
    },
  })
}

/** Interrupts the run as `humanInTheLoopMiddleware` does, if a policy asks for approval, and gives the person's decision. */
async function askPerson(
  step: AnyStep,
  { toolCall: { name, args }, runtime }: ToolCallRequest,
): Promise<{ type: string; message?: string } | undefined> {
  const { facts, ask } = step.tools.find((shown) => shown.name === name) ?? {}
  const notice = await ask?.(args)
  if (!notice || !facts) return undefined
  const description = `${facts.id} (${facts.effect}) needs the approval of ${notice.by === 'user' ? 'the user' : 'an operator'}.`
  const request = {
    actionRequests: [{ name, args, description, toolcrib: { ...facts, ...notice } }],
    reviewConfigs: [{ actionName: name, allowedDecisions: ['approve', 'reject'] }],
  }
  try {
    const answer = runtime.interrupt?.(request) as Partial<HITLResponse> | undefined
    return answer && (answer.decisions?.[0] ?? { type: 'reject' })
  } catch (error) {
    // An agent with no checkpointer cannot pause, so its model is told that the call waits.
    if (isPause(error)) throw error
    return undefined
  }
}

/** Once any middleware wraps tool calls, the agent lets a tool's error end the run. This keeps what it does without. */
function reportFailure(error: unknown, { toolCall: { id = '', name }, runtime }: ToolCallRequest): ToolMessage {
  if (isPause(error) || runtime.signal?.aborted || MiddlewareError.isInstance(error)) throw error
  return new ToolMessage({ tool_call_id: id, name, status: 'error', content: messageOf(error) })
}

function originalNamed(step: AnyStep, name: string | undefined): AnyTool | undefined {
  return step.tools.find((shown) => shown.name === name)?.original
}

/** The agent only knows `returnDirect` of the tools that it was made with. */
function directAnswer(step: AnyStep, messages: readonly BaseMessage[]): AIMessage | undefined {
  const last = messages.at(-1)
  const isDirect =
    ToolMessage.isInstance(last) && last.status !== 'error' && originalNamed(step, last.name)?.returnDirect
  return isDirect ? new AIMessage({ content: last.content }) : undefined
}

async function answer(step: AnyStep, call: StepCall<ToolRunnableConfig>): Promise<unknown> {
  const { result, returned } = await step.call(call)
  if (returned?.value instanceof Pause) throw returned.value.signal
  if (returned) return returned.value
  const { text, images } = partsOf(result)
  const blocks = [
    ...(text ? [{ type: 'text', text }] : []),
    ...images.map((image) => ({ type: 'image', mimeType: image.mimeType, data: image.data })),
  ]
  return new ToolMessage({
    tool_call_id: call.id ?? '',
    name: call.name,
    status: result.isError ? 'error' : 'success',
    content: images.length > 0 ? blocks : text,
    artifact: result.structuredContent,
  })
}
