import { dirname, join } from 'node:path'
import type * as z from 'zod'
import type { Operator } from './access/principal.ts'
import { localBackend } from './agent/backend.ts'
import type { HostOptions } from './agent/host-questions.ts'
import { callerOf, createTask, type Task, type TaskOptions } from './agent/task.ts'
import { ToolcribError } from './base/errors.ts'
import { copyJson, parseJson, stringifyJson } from './base/json.ts'
import { silentLogger, type Logger } from './base/logger.ts'
import type { DeepReadonly } from './base/schema-types.ts'
import type { Authorize } from './call/deployment.ts'
import type { Resolution } from './call/view/resolution.ts'
import type { configSpec } from './config/config.ts'
import { loadConfigFile, loadConfigObject, type LoadedConfig } from './config/load.ts'
import { openCore } from './open-core.ts'
import type { Core } from './operations/core.ts'
import { registerFunctions, type FunctionTool, type Register } from './operations/releases/local-functions.ts'
import type { Api, ApiOutput, ApiRoute } from './operations/table.ts'
import type { Publication } from './registry/publish.ts'
import type { Embed } from './search/tool-index.ts'

type Sections = DeepReadonly<z.input<typeof configSpec>>

/** All that toolcrib.yaml can say, with paths relative to the working folder, and what only code can give. */
export interface CribOptions<Context = unknown> extends Omit<Sections, 'authorize'> {
  /** A toolcrib.yaml to read, in place of giving its sections here. */
  readonly configFile?: string
  /** A SQLite file or a postgres:// URL. Without one, nothing outlives the process. */
  readonly store?: string
  /** Where `toolcrib source login` keeps its tokens. With `configFile`, by default `.toolcrib` beside it. */
  readonly dataDir?: string
  /** Asked before each call that passed every other check, for what needs a lookup: is this order this user's? */
  readonly authorize?: Authorize<Context> | Sections['authorize']
  /** Adds semantic search. */
  readonly embed?: Embed
  /** Lets a store keep the vectors of several models side by side. */
  readonly embeddingModel?: string
  /** A pino logger, or anything like one. By default only warnings are reported, as process warnings. */
  readonly logger?: Logger
}

export interface Crib<Context = unknown> {
  /** Publishes and releases a function. The same content again is a no-op, so call this at every start. */
  readonly register: Register<Context, Publication, Publication[]>
  /** The version of `id`, or of `id@constraint`, that a caller gets. Throws where it gets none. */
  resolve(reference: string, caller?: Omit<TaskOptions, 'context' | 'state'>): Resolution
  /** Begins one conversation. */
  task(options?: TaskOptions & HostOptions & { readonly context?: Context }): Task
  /** Any operation of the HTTP API, in this process and as an admin: `crib.api('GET /v1/status', {})`. */
  readonly api: Api
  /** Ends when search has caught up with the catalog, vectors included. Throws if the embedding model fails. */
  indexed(): Promise<void>
  /** Ends every source, and writes the last call records. */
  close(): Promise<void>
}

const HOST: Operator = { kind: 'operator', name: 'library', role: 'admin' }

export async function createCrib<Context = unknown>(options: CribOptions<Context> = {}): Promise<Crib<Context>> {
  if (typeof options === 'string')
    throw new ToolcribError(
      'invalid',
      'invalid_input',
      'Give the config file as an option: createCrib({ configFile }).',
    )
  const { configFile, store, dataDir, authorize, embed, embeddingModel, logger = warningLogger, ...config } = options
  const core = await openCore({
    config: await configOf(configFile, typeof authorize === 'object' ? { ...config, authorize } : config),
    store,
    dataDir: dataDir ?? (configFile && join(dirname(configFile), '.toolcrib')),
    logger,
    authorize: typeof authorize === 'object' ? undefined : (authorize as Authorize | undefined),
    search: embed && { embed, model: embeddingModel },
  })
  for (const warning of core.config.warnings) logger.warn({}, warning)
  if (store !== undefined) keepRecordsOf(core)
  await core.sync.ready()
  const { gateway } = core
  gateway.search.preloadModel()

  async function register(
    tools: FunctionTool | readonly FunctionTool[],
  ): Promise<Publication | Publication[] | undefined> {
    return Array.isArray(tools)
      ? registerFunctions(core, tools)
      : (await registerFunctions(core, [tools as FunctionTool]))[0]
  }

  return {
    register: register as Crib<Context>['register'],
    resolve: (reference, caller = {}) => copyJson(gateway.resolve(callerOf(caller), reference)),
    task: (given = {}) =>
      createTask(
        localBackend(gateway, callerOf(given), given.context, {
          via: 'library',
          elicit: given.elicit,
          onProgress: given.onProgress,
        }),
        given,
      ),
    async api<Route extends ApiRoute>(route: Route, input: unknown) {
      const { operations } = await import('./operations/table.ts')
      const output = await operations[route].invoke(input, { core, principal: HOST, caller: {} })
      // A copy, as over HTTP: whoever reads a setting, edits it and puts it back must not have edited the Catalog.
      return parseJson(stringifyJson(output)) as ApiOutput<Route>
    },
    async indexed() {
      await gateway.search.warm()
      const { error } = gateway.search.status.semantic
      if (error) throw new ToolcribError('unavailable', 'embeddings_failed', error)
    },
    close() {
      unclosed.delete(core)
      return core.close()
    },
  }
}

const unclosed = new Set<Core>()

/** A script that simply ends never calls `close`, and its last records are still waiting for their batch. */
function keepRecordsOf(core: Core): void {
  unclosed.add(core)
  process.off('beforeExit', flushUnclosed).once('beforeExit', flushUnclosed)
}

function flushUnclosed(): void {
  for (const { calls } of unclosed) void calls.flush()
}

function configOf(file: string | undefined, sections: object): Promise<LoadedConfig> {
  if (file === undefined) return loadConfigObject(sections, '.')
  const section = Object.entries(sections).find(([, value]) => value !== undefined)?.[0]
  if (section === undefined) return loadConfigFile(file)
  throw new ToolcribError(
    'invalid',
    'invalid_input',
    `"${section}" cannot be given beside configFile. Put it in the file.`,
  )
}

const report: Logger['warn'] = ({ source, tool, error, err }, message) => {
  const parts = [source, tool, message, error, err instanceof Error ? err.stack : undefined]
  process.emitWarning(parts.filter((part) => typeof part === 'string').join(': '), 'ToolcribWarning')
}

const warningLogger: Logger = { ...silentLogger, warn: report, error: report }
