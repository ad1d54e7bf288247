import { localBackend } from '../../agent/backend.ts'
import { caseSpec, resolveCases, type WrittenCase } from '../../agent/evaluation/cases.ts'
import type { Chat, ModelEndpoint } from '../../agent/evaluation/chat-client.ts'
import { measureModel } from '../../agent/evaluation/model.ts'
import { shortfallsOf, type Report, type Thresholds } from '../../agent/evaluation/report.ts'
import { measureRetrieval } from '../../agent/evaluation/retrieval.ts'
import { createTask, type TaskOptions } from '../../agent/task.ts'
import { ToolcribError } from '../../base/errors.ts'
import { problemsError } from '../../base/problems.ts'
import { parseToolFile } from '../../check/tool-file.ts'
import { checkDocument } from '../../config/check-document.ts'
import { itemsOf, parseDocuments } from '../../config/documents.ts'
import { loadConfigObject } from '../../config/load.ts'
import { readTextFile, shownPath } from '../../config/text-file.ts'
import { openCore } from '../../open-core.ts'
import { registerFunctions, type FunctionTool } from '../../operations/releases/local-functions.ts'
import { findConfusable } from '../../search/confusable.ts'
import type { Outcome } from '../action.ts'
import { loadConfig } from '../config-file.ts'
import { DataFolder, type PlaceOptions } from '../data-folder.ts'
import { downloadLogger, warmSearch, warnOfDownSources } from '../local-registry.ts'
import { evaluationText } from '../reports/evaluation-report.ts'

interface Options extends PlaceOptions, Thresholds, Pick<TaskOptions, 'consumer' | 'subject' | 'stage' | 'tags'> {
  readonly tools?: string
  readonly limit: number
  readonly model?: string
  readonly url?: string
}

export async function evaluate(file: string, options: Options): Promise<Outcome> {
  const { consumer, subject, stage, tags, limit } = options
  const endpoint = endpointOf(options)
  const written = readCases(file)
  const config = await (options.tools ? loadConfigObject({}, '.') : loadConfig(options))
  // In memory, so that a run reads the config as it stands and leaves a server's store alone.
  const core = await openCore({ config, dataDir: new DataFolder(options).path, logger: downloadLogger })
  try {
    if (options.tools) await registerFunctions(core, readTools(options.tools))
    await core.sync.settled()
    warnOfDownSources(core)
    await warmSearch(core)
    const caller = { consumer, subject, stage, tags }
    const offers = core.gateway.view(caller).list()
    const cases = resolveCases(written, offers)
    const catalog = { offers, limit, newTask: () => createTask(localBackend(core.gateway, caller)) }
    const report: Report = {
      cases: cases.length,
      tools: offers.length,
      limit,
      ...(await measureRetrieval(cases, catalog)),
      model: endpoint && (await measureModel(cases, catalog, await chatWith(endpoint))),
      confusable: findConfusable(offers).map(({ first, second, ...rest }) => ({
        tools: [first.id, second.id],
        ...rest,
      })),
    }
    const shortfalls = shortfallsOf(report, options)
    const failed = shortfalls.length > 0
    return { data: { ok: !failed, shortfalls, ...report }, text: evaluationText(report, shortfalls), failed }
  } finally {
    await core.close()
  }
}

async function chatWith(endpoint: ModelEndpoint): Promise<Chat> {
  return (await import('../../agent/evaluation/chat-client.ts')).chatClient(endpoint)
}

function endpointOf({ model, url, minSelection, minArguments }: Options): ModelEndpoint | undefined {
  const refuse = (message: string): Error => new ToolcribError('invalid', 'invalid_input', message)
  if (model === undefined) {
    if ((url ?? minSelection ?? minArguments) === undefined) return undefined
    throw refuse('--url, --min-selection and --min-arguments need --model.')
  }
  const address = URL.parse(url ?? process.env.OPENAI_BASE_URL ?? '')
  if (address && /^https?:$/.test(address.protocol)) return { url: address, model, apiKey: process.env.OPENAI_API_KEY }
  throw refuse(
    'Give the http(s) address of the model with --url or OPENAI_BASE_URL, such as https://api.openai.com/v1.',
  )
}

function readCases(file: string): WrittenCase[] {
  const items = parseDocuments(readTextFile(file), shownPath(file)).flatMap(itemsOf)
  const checked = items.map((item) => ({ ...checkDocument(caseSpec, item), locate: item.locate }))
  const problems = checked.flatMap((each) =>
    each.ok ? [] : each.problems.map(({ path, message }) => ({ where: each.locate(path), message })),
  )
  if (items.length === 0) problems.push({ where: shownPath(file), message: 'There is no case in this file.' })
  if (problems.length > 0) throw problemsError('invalid_cases', problems)
  return checked.flatMap((each) => (each.ok ? { ...each.value, locate: each.locate } : []))
}

function readTools(file: string): FunctionTool[] {
  const entries = parseToolFile(readTextFile(file), shownPath(file))
  return entries.map(({ id, version, definition: { title, description, inputSchema }, traits }) => ({
    // A tool list knows no namespace.
    id: version === undefined ? `tools.${id}` : id,
    version,
    title,
    description,
    inputSchema,
    ...traits,
    run: () => Promise.reject(new Error('An evaluation runs no tool.')),
  }))
}
