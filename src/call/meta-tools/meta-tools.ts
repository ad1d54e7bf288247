import type { Caller } from '../../access/caller.ts'
import { ToolcribError } from '../../base/errors.ts'
import { objectOf } from '../../base/json.ts'
import { structured } from '../../base/result-data.ts'
import type { ToolDefinition, ToolResult } from '../../base/tool.ts'
import { wireKey } from '../../registry/catalog.ts'
import { META_TOOL_NAMES } from '../../registry/wire-name.ts'
import { withoutBinaryText } from '../binary-text.ts'
import type { Gateway } from '../gateway.ts'
import { callAgain, refusedOutright, Refusal } from '../refusal.ts'
import type { CallOutcome, CallRequest } from '../request.ts'
import { RUN_CODE_TOOL, signaturesReply } from '../scripts/definition.ts'
import { traced } from '../traced-call.ts'
import { type Offer, toHit } from '../view/offer.ts'
import type { SearchRequest, SearchResult, View } from '../view/view.ts'
import { DESCRIBE_TOOL, describeTool } from './describe-tool.ts'
import { problemWith, refusalForInput } from './input.ts'
import { fitToBudget, readResult, READ_RESULT_TOOL, withoutOutputSchema } from './result-budget.ts'
import { nameList } from './search-gap.ts'

export const MAX_SEARCH_LIMIT = 50

const MODEL = { kind: 'model' } as const
const PROGRAM = { kind: 'program' } as const

const SEARCH_INPUT = {
  type: 'object',
  properties: {
    query: { type: 'string', description: 'What you need to do, in a few words. Empty lists what there is.' },
    category: { type: 'string', description: 'Only tools of this category or namespace.' },
    limit: { type: 'integer', minimum: 1, maximum: MAX_SEARCH_LIMIT, description: 'Default: 5.' },
  },
  required: ['query'],
}

const CALL_INPUT = {
  type: 'object',
  properties: {
    handle: {
      type: 'string',
      description: 'From search_tools, exactly as given. It stays valid until the tool changes.',
    },
    arguments: { type: 'object', additionalProperties: true, description: "As the tool's inputSchema describes them." },
  },
  required: ['handle'],
}

// What `arguments` holds is for the pipeline to judge, which says more than "must be an object".
const HANDLE_INPUT = { type: 'object', properties: { handle: { type: 'string' }, arguments: {} }, required: ['handle'] }
const CALL_SHAPE =
  'The shape is {"handle": "…", "arguments": {…}}, with all of the tool\'s own arguments inside "arguments".'

const CALL_TOOL: ToolDefinition = {
  name: 'call_tool',
  description: 'Runs a tool that search_tools found. For one whose effect is "read", prefer call_read_tool.',
  inputSchema: CALL_INPUT,
}

const CALL_READ_TOOL: ToolDefinition = {
  name: 'call_read_tool',
  description: 'Runs a tool that search_tools found and whose effect is "read". It refuses any other.',
  inputSchema: CALL_INPUT,
  annotations: { readOnlyHint: true },
}

export function searchToolDefinition(namespaces: readonly string[]): ToolDefinition {
  const scope = namespaces.length > 0 ? ` There are tools for: ${nameList(namespaces)}.` : ''
  return {
    name: 'search_tools',
    description: `Finds the tools for a task and gives their definitions. Search before you say that something cannot be done.${scope}`,
    inputSchema: SEARCH_INPUT,
    annotations: { readOnlyHint: true },
  }
}

/** What `tools/list` holds for a caller. */
export function listedTools(view: View): ToolDefinition[] {
  const pages = view.pages()
  const isWhole = view.expose === 'all'
  const offers = isWhole ? view.list() : [...new Set([...view.preloaded(), ...view.marked()])]
  const shown = offers.map(({ definition }) => pages.shown(definition))
  const definitions = view.hasResultBudget ? shown.map(withoutOutputSchema) : shown
  if (!isWhole) {
    const search = searchToolDefinition(view.namespaces())
    if (view.expose === 'code') return [search, RUN_CODE_TOOL, READ_RESULT_TOOL, ...definitions]
    return [search, DESCRIBE_TOOL, CALL_TOOL, CALL_READ_TOOL, READ_RESULT_TOOL, ...definitions]
  }
  if (offers.some(({ wholeSchema }) => wholeSchema)) definitions.push(DESCRIBE_TOOL)
  return view.hasResultBudget ? [...definitions, READ_RESULT_TOOL] : definitions
}

export function parseSearchArguments(args: unknown): SearchRequest | Refusal {
  // A model that browses a category may leave the query out.
  const sent = objectOf(args).category ? { query: '', ...objectOf(args) } : args
  const refusal = refusalForInput(SEARCH_INPUT, sent)
  if (refusal) return refusal
  const { query, category, limit } = sent as SearchRequest
  return { query, category: category?.trim() || undefined, limit }
}

function searchReply({ offers, gap }: SearchResult): ToolResult {
  return structured({ tools: offers.map(toHit), ...(gap && { gap }) })
}

/** A plain `tools/call`: a meta-tool or a wire name. Undefined means that there is no such tool. */
export async function callNamed(
  gateway: Gateway,
  caller: Caller,
  name: string,
  request: Omit<CallRequest, 'target'>,
): Promise<CallOutcome | undefined> {
  const ownName = META_TOOL_NAMES.find((each) => each === name)
  // A tool that had its wire name before toolcrib took that name keeps it.
  const metaTool = ownName && gateway.catalog.wireNames.get(ownName) === undefined ? ownName : undefined
  if (!metaTool) {
    const meant = gateway.catalog.wireNames.get(wireKey(name)) ? [] : gateway.view(caller).toolsForPages(name)
    if (meant.length > 1 && meant.some(Boolean)) return refusedOutright(ambiguousName(name, meant), request.id)
    const outcome = await gateway.call(caller, { target: { name: meant[0]?.name ?? name }, isDirect: true, ...request })
    return outcome.code === 'unknown_tool' ? undefined : fitToBudget(gateway, caller, outcome, PROGRAM)
  }
  const args = request.arguments ?? {}
  if (metaTool === 'run_code') return runCode(gateway, caller, request)
  if (metaTool === 'read_result')
    return traced(caller, { target: { name }, ...request }, () => readResult(gateway, caller, args, MODEL))
  if (metaTool === 'search_tools' || metaTool === 'describe_tool') {
    const lookUp = metaTool === 'search_tools' ? search : describe
    return traced(caller, { target: { name }, ...request }, async () => {
      const reply = await lookUp(gateway, caller, args).catch(asRefusal)
      return reply instanceof Refusal ? refusedOutright(reply, request.id) : { result: reply }
    })
  }
  const sent = withNameAsHandle(args)
  const malformed = problemWith(HANDLE_INPUT, sent)
  if (malformed) return gateway.call(caller, { target: { name }, ...request, malformed: `${malformed} ${CALL_SHAPE}` })
  const { handle, arguments: inner } = sent as { handle: string; arguments?: unknown }
  // An id is not taken, since unlike a name it does not say which major version the model saw.
  const target = /[#.]/.test(handle) ? { handle } : { name: handle }
  const readOnly = metaTool === 'call_read_tool'
  const outcome = await gateway.call(caller, { ...request, target, arguments: inner ?? {}, readOnly })
  if (outcome.code === 'stale_definition') return withRetryByHandle(outcome, metaTool)
  // Only a model calls through a meta-tool, and some clients give it the structured result as text.
  return fitToBudget(gateway, caller, { ...outcome, result: withoutBinaryText(outcome.result) }, MODEL)
}

/** Only for a consumer that is shown it. Its calls get no way to ask the client, so one that needs a person suspends it. */
async function runCode(
  gateway: Gateway,
  caller: Caller,
  request: Omit<CallRequest, 'target'>,
): Promise<CallOutcome | undefined> {
  if (gateway.catalog.consumers.get(caller.consumer ?? '')?.spec.expose !== 'code') return undefined
  const { runScript } = await import('../scripts/run-script.ts')
  return traced(caller, { target: { name: RUN_CODE_TOOL.name }, ...request }, async ({ via, meta }) => {
    const outcome = await runScript(gateway, caller, {
      ...request,
      send: (call) => gateway.call(caller, { via, meta, ...call }),
    })
    return fitToBudget(gateway, caller, { ...outcome, offer: undefined }, MODEL)
  })
}

/** A page's call does not say which page made it, and a guess could run it on another server. */
function ambiguousName(name: string, meant: readonly (Offer | undefined)[]): Refusal {
  const names = meant
    .flatMap((offer) => offer?.name ?? [])
    .sort()
    .join(', ')
  return new Refusal(
    'unknown_tool',
    `Several apps have a tool ${JSON.stringify(name)}, so nothing was run. Call one of ${names}.`,
  )
}

/** A hit has a name beside its handle, and models send either. */
function withNameAsHandle(args: unknown): unknown {
  const { name, ...rest } = objectOf(args)
  return typeof name === 'string' && !('handle' in rest) ? { ...rest, handle: name } : args
}

/** The tool is not in this client's list, so the advice to call it by name would lead nowhere. */
function withRetryByHandle({ result, offer, ...rest }: CallOutcome, metaTool: string): CallOutcome {
  const content = result.content.map((block) => {
    if (!offer || typeof block.text !== 'string') return block
    const advice = `Use ${metaTool} again with the handle ${offer.handle}`
    return { ...block, text: block.text.replace(callAgain(offer), () => advice) }
  })
  return { ...rest, offer, result: { ...result, content } }
}

async function search(gateway: Gateway, caller: Caller, args: unknown): Promise<ToolResult | Refusal> {
  const request = parseSearchArguments(args)
  if (request instanceof Refusal) return request
  const view = gateway.view(caller)
  const found = await view.search(request)
  if (view.expose !== 'code') return searchReply(found)
  const { signaturesOf } = await import('../scripts/signatures.ts')
  return signaturesReply(signaturesOf(gateway, caller, found.offers), found.gap)
}

async function describe(gateway: Gateway, caller: Caller, args: unknown): Promise<ToolResult | Refusal> {
  return describeTool(args, (target) => gateway.view(caller).find(target))
}

function asRefusal(error: unknown): Refusal {
  if (error instanceof ToolcribError && error.kind === 'forbidden') return new Refusal('forbidden', error.message)
  throw error
}
