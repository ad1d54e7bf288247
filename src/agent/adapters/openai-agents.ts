import {
  RunContext,
  type Agent,
  type AgentInputItem,
  type AgentOutputType,
  type FunctionTool,
  type RunToolApprovalItem,
} from '@openai/agents'
import type { StandardSchemaV1 } from '@standard-schema/spec'
import { ToolcribError } from '../../base/errors.ts'
import { objectOf, stringifyJson, type JsonObject } from '../../base/json.ts'
import {
  approvalIsMissing,
  AdapterCore,
  type AdapterOptions,
  type AdoptedTool,
  type AdoptionOptions,
  type LoopStep,
  type StepTool,
  type ToolFacts,
} from '../adapter-core.ts'
import { dataUrlOf, partsOf } from '../formats/content.ts'
import { parseArguments } from '../formats/format.ts'
import type { Task } from '../task.ts'
import { inputSchemas, needsApproval, UNGUARDED, type AnyTool } from './openai-approval.ts'
import { searchingForUnloadedTools, surviveUnknownTools } from './openai-unloaded-calls.ts'

interface Invocation {
  readonly runContext: RunContext
  readonly details: Parameters<AnyTool['invoke']>[2]
}

const core = new AdapterCore<AnyTool, Invocation>()

export interface AgentsAdoptionOptions extends AdoptionOptions {
  /** By tool name, the zod schema that it was made with. Its `needsApproval` rule then sees the schema's transforms. */
  readonly parameters?: Readonly<Record<string, StandardSchemaV1>>
}

/** Function tools of the OpenAI Agents SDK, ready for `crib.register`. Each gets the id `namespace.name`. */
export function fromOpenAiAgents(
  namespace: string,
  tools: readonly Pick<FunctionTool, 'type' | 'name' | 'description' | 'parameters'>[],
  { parameters = {}, ...options }: AgentsAdoptionOptions = {},
): AdoptedTool[] {
  for (const [name, schema] of Object.entries(parameters)) {
    const tool = tools.find((each) => each.name === name)
    // With a misspelt name, the rule would quietly judge something else than the tool gets.
    if (!tool) throw new ToolcribError('invalid', 'invalid_option', `parameters.${name}: No tool here has this name.`)
    inputSchemas.set(tool as AnyTool, schema)
  }
  return (tools as AnyTool[]).map((original) =>
    core.adopt(
      namespace,
      {
        original,
        name: original.name,
        description: original.description,
        inputSchema: original.parameters,
        async invoke(args, native, { callId, context, signal }) {
          const runContext = native?.runContext ?? new RunContext(context)
          if (!native && (await needsLoop(original, runContext, args, callId)))
            throw approvalIsMissing(original.name, 'Agents SDK')
          return original.invoke(runContext, stringifyJson(args), withSignal(native?.details, signal))
        },
      },
      options,
    ),
  )
}

/** The SDK keeps the run's config, usage and span under hidden keys, which an agent that serves as a tool needs. */
function withSignal(details: Invocation['details'] = {}, signal: AbortSignal): Invocation['details'] {
  const descriptors = { ...Object.getOwnPropertyDescriptors(details), ...Object.getOwnPropertyDescriptors({ signal }) }
  return Object.defineProperties({}, descriptors)
}

async function needsLoop(tool: AnyTool, runContext: RunContext, args: JsonObject, callId: string): Promise<boolean> {
  if (tool.inputGuardrails?.length || tool.outputGuardrails?.length) return true
  return !(await tool.isEnabled(runContext, undefined as never)) || needsApproval(tool, runContext, args, callId)
}

export interface AgentsOptions extends AdapterOptions {
  /** The conversation, by default the run's input. The tools that it called or found are loaded again. */
  readonly history?: readonly AgentInputItem[]
}

/** A copy of the agent that also has a task's tools, read again before each model call. */
export function withTools<Context, Output extends AgentOutputType>(
  agent: Agent<Context, Output>,
  task: Task,
  { history, ...options }: AgentsOptions = {},
): Agent<Context, Output> {
  const copy = agent.clone(typeof agent.model === 'object' ? { model: searchingForUnloadedTools(agent.model) } : {})
  surviveUnknownTools(copy)
  // One agent may serve several runs at once.
  const inputs = new WeakMap<RunContext<Context>, readonly AgentInputItem[] | undefined>()
  copy.on('agent_start', (runContext, _, input) => void inputs.set(runContext, input))
  const getAllTools = copy.getAllTools.bind(copy)
  copy.getAllTools = async (...args) => {
    const step = await core.step(task, options, history ?? inputs.get(args[0]))
    const taken = new Set(agent.tools.map(({ name }) => name))
    const shown = step.tools.filter(({ name }) => !taken.has(name)).map((tool) => expose(tool, step))
    copy.tools = [...agent.tools, ...shown]
    return getAllTools(...args)
  }
  return copy
}

/**
 * A plain yes or no is left as the SDK made it. A rule declares parameters, and one that does not, such as a wrapper
 * with a rest parameter, must still see the arguments that a policy binds and hides from the model.
 */
function mayJudgeArguments(tool: AnyTool, shown: JsonObject): boolean {
  const hidesSome = Object.keys(objectOf(tool.parameters.properties)).some(
    (key) => !(key in objectOf(shown.properties)),
  )
  return tool.needsApproval.length > 0 || hidesSome || inputSchemas.has(tool)
}

// Not made with the SDK's `tool()`, which would rewrite the name and force the schema into strict mode.
function expose(shown: StepTool<AnyTool>, step: LoopStep<AnyTool, Invocation>): AnyTool {
  const { name, description, schema, original, argumentsFor, facts, ask } = shown
  const isApproved = (runContext: RunContext, callId = ''): boolean =>
    runContext.isToolApproved({ toolName: name, callId }) === true
  const exposed: AnyTool = {
    type: 'function',
    strict: false,
    needsApproval: UNGUARDED.needsApproval,
    isEnabled: UNGUARDED.isEnabled,
    ...original,
    ...(original &&
      mayJudgeArguments(original, schema) && {
        needsApproval: (runContext, sent, callId) => needsApproval(original, runContext, argumentsFor(sent), callId),
      }),
    ...(ask && {
      async needsApproval(runContext, sent, callId) {
        // The SDK asks again about a call that was approved, which must not make a second request.
        if (isApproved(runContext, callId) || (await ask(sent))) return true
        return original !== undefined && needsApproval(original, runContext, argumentsFor(sent), callId)
      },
    }),
    name,
    description,
    parameters: schema as AnyTool['parameters'],
    deferLoading: false,
    // An error from the pipeline is text, which no output schema admits. The tool still checks its own output.
    outputSchema: undefined,
    async invoke(runContext, input, details) {
      const id = details?.toolCall?.callId
      const native = { runContext, details }
      const { result, returned } = await step.call({
        id,
        name,
        arguments: parseArguments(input),
        signal: details?.signal,
        native,
        isApproved: ask && isApproved(runContext, id),
      })
      if (returned && !result.isError) return returned.value
      const { text, images } = partsOf(result)
      if (images.length === 0) return text
      return [
        ...(text ? [{ type: 'text', text }] : []),
        ...images.map((image) => ({ type: 'image', image: dataUrlOf(image) })),
      ]
    },
  }
  FACTS.set(exposed, facts)
  return exposed
}

const FACTS = new WeakMap<object, ToolFacts | undefined>()

/** The id, version and effect of the tool that an interruption asks about, if it is one of a task's. */
export function toolOf({ agent, name }: Pick<RunToolApprovalItem, 'agent' | 'name'>): ToolFacts | undefined {
  const tool = agent.tools.find((each) => each.name === name)
  return tool && FACTS.get(tool)
}
