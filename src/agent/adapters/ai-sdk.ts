import {
  asSchema,
  isDeepEqualData,
  jsonSchema,
  type LanguageModel,
  type ModelMessage,
  type Tool,
  type ToolExecutionOptions,
  type ToolSet,
} from 'ai'
import { ToolcribError } from '../../base/errors.ts'
import { isJsonObject, type JsonObject } from '../../base/json.ts'
import { SourceError } from '../../sources/source.ts'
import {
  approvalIsMissing,
  AdapterCore,
  type AdapterOptions,
  type AdoptedTool,
  type AdoptionOptions,
  type LoopStep,
  type StepTool,
} from '../adapter-core.ts'
import { IMAGE_NOT_SHOWN, partsOf, resultText } from '../formats/content.ts'
import type { Task } from '../task.ts'

type AnyTool = Tool<unknown, unknown, unknown>
type CallOptions = ToolExecutionOptions<unknown>

const core = new AdapterCore<AnyTool, CallOptions>()

/** AI SDK tools, ready for `crib.register`. Each gets the id `namespace.name`. */
export function fromAiSdk(namespace: string, tools: ToolSet, options: AdoptionOptions = {}): Promise<AdoptedTool[]> {
  return Promise.all(Object.entries(tools).map(([name, tool]) => adopt(namespace, name, tool as AnyTool, options)))
}

async function adopt(
  namespace: string,
  name: string,
  original: AnyTool,
  options: AdoptionOptions,
): Promise<AdoptedTool> {
  const { execute, description } = original
  if (!execute || original.type === 'provider') {
    const message = `${name} is run by the provider or the client, so it cannot be registered. Pass it to toolsFor in "tools".`
    throw new ToolcribError('invalid', 'not_executable', message)
  }
  return core.adopt(
    namespace,
    {
      original,
      name,
      description: typeof description === 'string' ? description : name,
      inputSchema: (await asSchema(original.inputSchema).jsonSchema) as JsonObject,
      async invoke(args, native, { callId, context, signal, progress }) {
        const parsed = await parse(original, args)
        if (!parsed.success) throw new SourceError('invalid_arguments', parsed.error.message)
        const call = { ...(native ?? { toolCallId: callId, messages: [], context }), abortSignal: signal }
        if (!native && (await needsApproval(original, args, call))) throw approvalIsMissing(name, 'AI SDK')
        let output: unknown = await execute.call(original, parsed.value, call)
        if (isAsyncIterable(output)) for await (output of output as AsyncIterable<unknown>) progress()
        return output
      },
    },
    options,
  )
}

export interface AiSdkOptions<Own extends ToolSet = ToolSet> extends AdapterOptions {
  /** The request's messages. A call that the user has just approved runs before the first step, and needs them. */
  readonly history?: readonly ModelMessage[]
  /** Tools to show at every step, outside the registry. */
  readonly tools?: Own
}

/** The settings that give `generateText`, `streamText` or a `ToolLoopAgent` a task's tools. */
export interface AiSdkSettings<Own extends ToolSet = ToolSet> {
  /** The types are those of your own tools. The SDK's results mark a call to one of the task's as `dynamic`. */
  readonly tools: Own
  readonly prepareStep: (step: {
    messages: ModelMessage[]
    model?: LanguageModel
  }) => Promise<{ activeTools: (keyof Own & string)[]; toolOrder: (keyof Own & string)[]; messages?: ModelMessage[] }>
}

/** Spread the result into one call: `generateText({ model, messages, ...(await toolsFor(task)) })`. */
export async function toolsFor<Own extends ToolSet = ToolSet>(
  task: Task,
  { history, tools: own = {} as Own, ...options }: AiSdkOptions<Own> = {},
): Promise<AiSdkSettings<Own>> {
  // `prepareStep` can only choose among the keys of `tools`, so each step adds its tools to that same object.
  const tools: ToolSet = { ...own }
  const load = async (messages: readonly ModelMessage[] | undefined): Promise<string[]> => {
    const step = await core.step(task, options, messages)
    const shown = step.tools.filter(({ name }) => !Object.hasOwn(own, name))
    for (const tool of shown) tools[tool.name] = expose(tool, step) as ToolSet[string]
    return [...Object.keys(own), ...shown.map(({ name }) => name)]
  }
  await load(history)
  return {
    tools: tools as Own,
    async prepareStep({ messages, model }) {
      const names = await load(messages)
      return {
        activeTools: names,
        toolOrder: names,
        ...(takesOnlyText(model) && { messages: messages.map(withoutImages) }),
      }
    },
  }
}

/** The Chat Completions API takes only text from a tool, and its provider packages write an image out as JSON. */
function takesOnlyText(model: LanguageModel | undefined): boolean {
  return typeof model === 'object' && /^(?!google\.).*\.chat$/.test(model.provider)
}

function withoutImages(message: ModelMessage): ModelMessage {
  if (message.role !== 'tool') return message
  const content = message.content.map((part) => {
    if (part.type !== 'tool-result' || part.output.type !== 'content') return part
    const lines = part.output.value.map((item) => (item.type === 'text' ? item.text : IMAGE_NOT_SHOWN))
    return { ...part, output: { type: 'text' as const, value: lines.join('\n') } }
  })
  return { ...message, content }
}

type ModelOutput = Awaited<ReturnType<NonNullable<AnyTool['toModelOutput']>>>

function expose(shown: StepTool<AnyTool>, step: LoopStep<AnyTool, CallOptions>): AnyTool {
  const { name, description, schema, original, argumentsFor, facts, ask } = shown
  const metadata = facts && { ...original?.metadata, toolcrib: { ...facts } }
  // The SDK asks again about a call that was approved, which must not make a second request.
  const policyAsks =
    ask && (async (sent: unknown, call: Answered) => isApproved(call) || (await ask(sent)) !== undefined)
  const execute = async (sent: unknown, native: CallOptions): Promise<unknown> => {
    const call = {
      id: native.toolCallId,
      name,
      arguments: sent,
      signal: native.abortSignal,
      native,
      isApproved: ask && isApproved(native),
    }
    const { result, returned } = await step.call(call)
    if (result.isError) throw new Error(resultText(result))
    if (returned) return returned.value
    const parts = partsOf(result)
    return parts.images.length > 0 ? parts : parts.text
  }
  if (!original)
    return {
      type: 'dynamic',
      description,
      inputSchema: jsonSchema(schema),
      strict: false,
      metadata,
      needsApproval: policyAsks,
      execute,
      toModelOutput,
    }

  // The loop's approval rules must judge the parsed input, while the pipeline takes what the model sent.
  const sentByInput = new Map<unknown, unknown>()
  const validate = async (sent: unknown): Promise<{ success: true; value: unknown }> => {
    const value = await loopInput(original, sent, argumentsFor(sent))
    sentByInput.set(value, sent)
    return { success: true, value }
  }
  const sentFor = async (input: unknown, call: CallOptions): Promise<unknown> => {
    if (sentByInput.has(input)) return sentByInput.get(input)
    const sent = sentBeforeApproval(call) ?? input
    return isDeepEqualData((await validate(sent)).value, input) ? sent : undefined
  }
  return {
    ...original,
    description: typeof original.description === 'function' ? original.description : description,
    inputSchema: jsonSchema(schema, { validate }),
    deferLoading: false,
    metadata,
    async needsApproval(input, call) {
      const sent = await sentFor(input, call)
      if (sent !== undefined && (await policyAsks?.(sent, call))) return true
      return needsApproval(original, sent === undefined ? undefined : argumentsFor(sent), call)
    },
    async execute(input, call) {
      const sent = await sentFor(input, call)
      if (sent !== undefined) return execute(sent, call)
      throw new Error(
        `tool_error: ${name} was not run: its input was changed into one that its schema would change again.`,
      )
    },
  } as AnyTool
}

/** A call's input as the loop's rules see it. One that will be refused stays as it is, for the pipeline to say why. */
async function loopInput(tool: AnyTool, sent: unknown, args: JsonObject | undefined): Promise<unknown> {
  const parsed = args && (await parse(tool, args))
  if (!args || !parsed?.success) return sent
  const { value } = parsed
  const bound = Object.keys(args).filter((key) => args[key] !== (sent as JsonObject)[key])
  if (bound.length === 0 || !isJsonObject(value)) return value
  // A rule can read a bound argument, but it stays out of the messages, which the model sees.
  for (const key of bound) if (Object.hasOwn(value, key)) Object.defineProperty(value, key, { enumerable: false })
  return value
}

/** A call that was approved in a later request comes back parsed. The SDK keeps what was sent in the request for approval. */
function sentBeforeApproval(call: CallOptions): unknown {
  return approvalRequestFor(call)?.inputSchemaInput
}

function approvalRequestFor({ messages, toolCallId }: Answered) {
  const parts = messages.flatMap(({ role, content }) => (role === 'assistant' && Array.isArray(content) ? content : []))
  return parts
    .filter((part) => part.type === 'tool-approval-request')
    .findLast((part) => part.toolCallId === toolCallId)
}

type Answered = Pick<CallOptions, 'messages' | 'toolCallId'>

/** Only the latest message counts, since an endpoint may give a later call the id of an earlier one. */
function isApproved({ messages, toolCallId }: Answered): boolean {
  const last = messages.at(-1)
  if (last?.role !== 'tool') return false
  const { approvalId } = approvalRequestFor({ messages, toolCallId }) ?? {}
  return last.content.some(
    (part) => part.type === 'tool-approval-response' && part.approvalId === approvalId && part.approved,
  )
}

function toModelOutput({ output }: { output: unknown }): ModelOutput {
  if (typeof output === 'string') return { type: 'text', value: output }
  const { text, images } = output as ReturnType<typeof partsOf>
  const files = images.map(
    ({ mimeType, data }) => ({ type: 'file', mediaType: mimeType, data: { type: 'data', data } }) as const,
  )
  return { type: 'content', value: text ? [{ type: 'text', text }, ...files] : files }
}

async function parse(
  tool: AnyTool,
  input: unknown,
): Promise<{ success: true; value: unknown } | { success: false; error: Error }> {
  return (await asSchema(tool.inputSchema).validate?.(input)) ?? { success: true, value: input }
}

async function needsApproval(tool: AnyTool, args: JsonObject | undefined, call: CallOptions): Promise<boolean> {
  if (typeof tool.needsApproval !== 'function') return tool.needsApproval === true
  const parsed = args && (await parse(tool, args))
  // A rule cannot judge input that does not parse.
  return !parsed?.success || tool.needsApproval(parsed.value, call)
}

function isAsyncIterable(value: unknown): boolean {
  return typeof value === 'object' && value !== null && Symbol.asyncIterator in value
}
