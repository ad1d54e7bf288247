import { asSchema, jsonSchema, type ModelMessage, type Tool, type ToolExecutionOptions, type ToolSet } from 'ai'
import { ToolcribError } from '../../base/errors.ts'
import type { JsonObject } from '../../base/json.ts'
import { SourceError } from '../../sources/source.ts'
import {
  approvalIsMissing,
  Bridge,
  type AdapterOptions,
  type AdoptedTool,
  type AdoptionOptions,
  type Step,
  type StepTool,
} from '../bridge.ts'
import { partsOf, textOf } from '../formats/content.ts'
import type { Task } from '../task.ts'

type AnyTool = Tool<unknown, unknown, unknown>
type CallOptions = ToolExecutionOptions<unknown>

const bridge = new Bridge<AnyTool, CallOptions>()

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
  return bridge.adopt(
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

export interface AiSdkOptions extends AdapterOptions {
  /** The request's messages. A call that the user has just approved runs before the first step, and needs them. */
  readonly history?: readonly ModelMessage[]
  /** Tools to show at every step, outside the registry. */
  readonly tools?: ToolSet
}

/** The settings that give `generateText`, `streamText` or a `ToolLoopAgent` a task's tools. */
export interface AiSdkSettings {
  readonly tools: ToolSet
  readonly prepareStep: (step: { messages: ModelMessage[] }) => Promise<{ activeTools: string[]; toolOrder: string[] }>
}

/** Spread the result into one call: `generateText({ model, messages, ...(await toolsFor(task)) })`. */
export async function toolsFor(
  task: Task,
  { history, tools: own = {}, ...options }: AiSdkOptions = {},
): Promise<AiSdkSettings> {
  // `prepareStep` can only choose among the keys of `tools`, so each step adds its tools to that same object.
  const tools: ToolSet = { ...own }
  const load = async (messages: readonly ModelMessage[] | undefined): Promise<string[]> => {
    const step = await bridge.step(task, options, messages)
    const shown = step.tools.filter(({ name }) => !Object.hasOwn(own, name))
    for (const tool of shown) tools[tool.name] = expose(tool, step) as ToolSet[string]
    return [...Object.keys(own), ...shown.map(({ name }) => name)]
  }
  await load(history)
  return {
    tools,
    async prepareStep({ messages }) {
      const names = await load(messages)
      return { activeTools: names, toolOrder: names }
    },
  }
}

type ModelOutput = Awaited<ReturnType<NonNullable<AnyTool['toModelOutput']>>>

function expose({ name, description, schema, original }: StepTool<AnyTool>, step: Step<AnyTool, CallOptions>): AnyTool {
  const execute = async (input: unknown, native: CallOptions): Promise<unknown> => {
    const call = { id: native.toolCallId, name, arguments: input, signal: native.abortSignal, native }
    const { result, returned } = await step.call(call)
    if (result.isError) throw new Error(textOf(result))
    if (returned) return returned.value
    const parts = partsOf(result)
    return parts.images.length > 0 ? parts : parts.text
  }
  const inputSchema = jsonSchema(schema)
  if (!original) return { type: 'dynamic', description, inputSchema, strict: false, execute, toModelOutput }
  return {
    ...original,
    description: typeof original.description === 'function' ? original.description : description,
    inputSchema,
    deferLoading: false,
    needsApproval: (input, call) => needsApproval(original, input, call),
    execute,
  } as AnyTool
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

async function needsApproval(tool: AnyTool, input: unknown, call: CallOptions): Promise<boolean> {
  if (typeof tool.needsApproval !== 'function') return tool.needsApproval === true
  const parsed = await parse(tool, input)
  // A rule cannot judge input that does not parse, such as one whose bound argument is still to come.
  return !parsed.success || tool.needsApproval(parsed.value, call)
}

function isAsyncIterable(value: unknown): boolean {
  return typeof value === 'object' && value !== null && Symbol.asyncIterator in value
}
