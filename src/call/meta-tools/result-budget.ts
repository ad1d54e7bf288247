// Keeps a result that is too large for a model aside, and lets the model read it in parts.
import type { Caller } from '../../access/caller.ts'
import { Scope } from '../../access/scope.ts'
import { ToolcribError } from '../../base/errors.ts'
import { objectOf, stringifyJson } from '../../base/json.ts'
import { splitNotices, structured } from '../../base/result-data.ts'
import type { ToolDefinition, ToolResult } from '../../base/tool.ts'
import { versionOf } from '../../registry/model.ts'
import { traitsOf } from '../../registry/traits.ts'
import { dataOf, textOf } from '../../results/data.ts'
import { READ_RESULT } from '../../results/kept-result.ts'
import { exceeds } from '../../results/tokens.ts'
import { withoutBinaryText } from '../binary-text.ts'
import { invalidArguments, Refusal, refusedOutright, unavailable } from '../refusal.ts'
import type { CallOutcome } from '../request.ts'
import type { RegistryState } from '../view/visibility.ts'
import { refusalForInput } from './input.ts'

const DEFAULT_RESULT_TOKENS = 8000

/** Who reads a result. A `model` has a budget, and `code` has none. Any other `program` has one if its consumer sets it. */
export interface Reader {
  readonly kind: 'model' | 'program' | 'code'
  /** A turn's own budget. */
  readonly maxResultTokens?: number
}

export const READ_RESULT_TOOL: ToolDefinition = {
  name: READ_RESULT,
  description: 'Reads a part of a large result, of which you got a preview and a handle. A handle is good for an hour.',
  inputSchema: {
    type: 'object',
    properties: {
      handle: { type: 'string' },
      path: {
        type: 'string',
        description: 'Such as orders[2].items or orders[].id. Default: the longest list or text.',
      },
      fields: { type: 'array', items: { type: 'string' }, description: 'Only these fields of each item.' },
      where: { type: 'string', description: 'A CEL condition, such as item.total > 100 && item.state == "open".' },
      grep: { type: 'string', description: 'Only the items or lines with this text, or else this regular expression.' },
      offset: { type: 'integer', minimum: 0, description: "How many to skip. Use the last answer's nextOffset." },
      limit: { type: 'integer', minimum: 0, description: '0 only counts.' },
    },
    required: ['handle'],
  },
  annotations: { readOnlyHint: true },
}

const unpromising = new WeakMap<ToolDefinition, ToolDefinition>()

/** A preview does not fit an output schema, and a client that was shown one would refuse it. */
export function withoutOutputSchema(definition: ToolDefinition): ToolDefinition {
  if (!definition.outputSchema) return definition
  const { outputSchema: _, ...rest } = definition
  if (!unpromising.has(definition)) unpromising.set(definition, rest)
  return unpromising.get(definition)!
}

/** The outcome itself if its result keeps to the reader's budget, and else one with a preview and a handle. */
export function fitToBudget(
  state: RegistryState,
  caller: Caller,
  outcome: CallOutcome,
  reader: Reader,
): CallOutcome | Promise<CallOutcome> {
  const budget = outcome.suspended ? Infinity : budgetOf(state, caller, reader, outcome)
  const isOver = budget !== Infinity && isOverBudget(outcome.result, budget)
  return isOver === false ? outcome : keepAside(state, caller, outcome, budget, isOver)
}

async function keepAside(
  { deployment }: RegistryState,
  caller: Caller,
  outcome: CallOutcome,
  budget: number,
  isOver: true | Promise<boolean>,
): Promise<CallOutcome> {
  // A refusal holds all that the model needs to go on, such as a new definition, and is bounded where it is made.
  if (!(await isOver) || (outcome.code !== undefined && outcome.code !== 'tool_error')) return outcome
  // A picture that is also written out as base64 is no reason to hold the rest back.
  const result = withoutBinaryText(outcome.result)
  if (result !== outcome.result && !(await isOverBudget(result, budget))) return { ...outcome, result }

  const { previewOf } = await import('../../results/preview.ts')
  const { own, notices } = splitNotices(outcome.result)
  const data = dataOf(own)
  const handle = await deployment.keptResults.keep(caller, data)
  const text = await previewOf(result === outcome.result ? data : dataOf(splitNotices(result).own), handle, budget)
  const { structuredContent: _, content, _meta, ...rest } = result
  const call = { ...objectOf(_meta?.['dev.toolcrib/call']), result: handle }
  const others = content.filter((block) => textOf(block) === undefined)
  return {
    ...outcome,
    result: {
      ...rest,
      content: [{ type: 'text', text }, ...others, ...notices],
      _meta: { ..._meta, 'dev.toolcrib/call': call },
    },
  }
}

/** Clients show a model either the text or the structured part, so each must keep to the budget. */
function isOverBudget({ content, structuredContent }: ToolResult, budget: number): boolean | Promise<boolean> {
  const text =
    content.length === 1 ? (textOf(content[0]!) ?? '') : content.map((block) => textOf(block) ?? '').join('\n')
  const byText = exceeds(text, budget)
  if (byText === true || structuredContent === undefined) return byText
  const json = stringifyJson(structuredContent)
  if (json === text) return byText
  return byText === false ? exceeds(json, budget) : byText.then((isOver) => isOver || exceeds(json, budget))
}

/** A tool's own budget goes before its consumer's. A turn can lower either, or raise the default. */
function budgetOf(
  { catalog }: RegistryState,
  { consumer }: Caller,
  reader: Reader,
  { offer }: Partial<CallOutcome> = {},
): number {
  const ofConsumer = catalog.consumers.get(consumer ?? '')?.spec.maxResultTokens
  if (reader.kind === 'code' || (reader.kind === 'program' && ofConsumer === undefined)) return Infinity
  const version = offer && versionOf(catalog.tools.get(offer.id), offer.version)
  const configured = (version && traitsOf(catalog, version).maxResultTokens) ?? ofConsumer
  if (configured === undefined) return reader.maxResultTokens ?? DEFAULT_RESULT_TOKENS
  return Math.min(configured, reader.maxResultTokens ?? Infinity)
}

/** Answers `read_result`. Throws `forbidden` for a caller that is unknown or revoked. */
export async function readResult(
  state: RegistryState,
  caller: Caller,
  args: unknown,
  reader: Reader,
): Promise<CallOutcome> {
  const reply = await read(state, new Scope(state.catalog, caller).caller, args, reader)
  return reply instanceof Refusal ? refusedOutright(reply, undefined) : { result: reply }
}

async function read(
  state: RegistryState,
  caller: Caller,
  args: unknown,
  reader: Reader,
): Promise<ToolResult | Refusal> {
  const refusal = refusalForInput(READ_RESULT_TOOL.inputSchema, args)
  if (refusal) return refusal
  const { handle, ...request } = args as { handle: string }
  const { readPart } = await import('../../results/read.ts')
  try {
    const kept = await state.deployment.keptResults.get(caller, handle)
    if (!kept) return invalidArguments('There is no such result. It may have expired: if so, call its tool again.')
    const budget = budgetOf(state, caller, reader.kind === 'program' ? { kind: 'model' } : reader)
    return structured(await readPart(kept.data, request, budget))
  } catch (error) {
    if (error instanceof ToolcribError && error.code === 'invalid_arguments') return invalidArguments(error.message)
    state.deployment.logger.warn({ err: error }, 'a kept result could not be read')
    return unavailable('The result', 'cannot be read now')
  }
}
