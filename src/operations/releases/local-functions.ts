import * as z from 'zod'
import { frames } from '../../agent/local-adapter-turn.ts'
import { locateErrors } from '../../base/errors.ts'
import { isNestedDeeperThan, parseJson, stringifyInput, type JsonObject } from '../../base/json.ts'
import type { Limits } from '../../base/limits.ts'
import { parseInput } from '../../base/problems.ts'
import type { ArgumentsOf, LooseResultOf, ResultOf } from '../../base/schema-types.ts'
import { isStandardSchema, toJsonSchema, type SchemaInput } from '../../base/standard-schema.ts'
import { releaseByDefault } from '../../registry/marks.ts'
import { DEFAULT_POOL, versionOf } from '../../registry/model.ts'
import { publish, type Publication } from '../../registry/publish.ts'
import { versionField, type Traits } from '../../registry/specs/fields.ts'
import { manifestSpec } from '../../registry/specs/manifest.ts'
import { submissionOf, type Submission } from '../../registry/submission.ts'
import type { LocalFunction, RunContext } from '../../sources/functions.ts'
import type { Core } from '../core.ts'

/** One version of a tool that a function of this process runs. */
export interface FunctionTool<
  Input extends SchemaInput = SchemaInput,
  Context = unknown,
  Result = unknown,
> extends Traits {
  /** `namespace.name`. */
  readonly id: string
  /** Without one, it is numbered by how it differs from the version before. */
  readonly version?: string
  readonly title?: string
  readonly description?: string
  readonly inputSchema: Input
  readonly outputSchema?: SchemaInput
  readonly annotations?: JsonObject
  readonly _meta?: JsonObject
  /** `false` holds this version until a release or a rollout. */
  readonly release?: boolean
  /** Returns text, any JSON value, or an MCP tool result. What it throws reaches the model as `tool_error`. */
  run(args: ArgumentsOf<Input>, context: RunContext<Context>): Result
}

export interface Register<Context, One, Many> {
  <const Input extends SchemaInput, Output, const Result extends ResultOf<Output>>(
    tool: FunctionTool<Input, Context, Result> & { readonly outputSchema?: Output },
  ): Promise<One>
  /** Registers all of them, or none. */
  <const Inputs extends readonly SchemaInput[], Outputs extends readonly unknown[]>(
    tools:
      | {
          readonly [Index in keyof Inputs]: FunctionTool<
            Inputs[Index],
            Context,
            LooseResultOf<Outputs[Index & keyof Outputs]>
          >
        }
      // No tool fits this member. It is here so that TypeScript infers each tool's output schema beside its input schema.
      | { readonly [Index in keyof Outputs]: { readonly outputSchema?: Outputs[Index]; readonly id: never } },
  ): Promise<Many>
}

const functionToolSpec = manifestSpec.omit({ http: true, $schema: true, deprecated: true }).extend({
  version: versionField.optional(),
  release: z.boolean().optional(),
  run: z.custom<LocalFunction['run']>((run) => typeof run === 'function', 'This must be a function.'),
})

/** @internal Publishes all of the tools in one revision, or none. */
export async function registerFunctions(core: Core, tools: readonly FunctionTool[]): Promise<Publication[]> {
  const { limits } = core
  const prepared = tools.map((tool) => locateErrors(tool.id, () => prepare(tool, limits)))
  const published = await core.ledger.commit({ actor: 'library' }, (draft) =>
    prepared.map((each) => {
      const publication = publish(draft, each.submission, { limits })
      // A restart registers everything again, and must not undo an `unrelease`.
      const { takenFrom } = versionOf(draft.catalog.tools.get(publication.tool), publication.version) ?? {}
      if (each.release && !takenFrom?.includes(DEFAULT_POOL)) releaseByDefault(draft, publication)
      return { ...each, publication }
    }),
  )
  for (const { submission, local, publication, release } of published) {
    const { tool, version } = publication
    core.functions.set(tool, version, local)
    if (submission.version !== undefined || !release) continue
    // An unnumbered function that goes back to an earlier definition replaces those that came after it.
    for (const other of core.catalog.tools.get(tool)?.versions ?? []) {
      if (other.numbering === 'derived' && other.semver.compare(version) > 0) core.functions.delete(tool, other.version)
    }
  }
  return published.map(({ publication }) => publication)
}

function prepare(
  tool: FunctionTool,
  limits: Limits,
): { submission: Submission; local: LocalFunction; release: boolean } {
  const inputSchema = toJsonSchema(tool.inputSchema, 'input')
  const outputSchema = tool.outputSchema && toJsonSchema(tool.outputSchema, 'output')
  const {
    run,
    release = true,
    ...written
  } = parseInput(functionToolSpec, { ...tool, inputSchema, outputSchema }, 'invalid_tool')
  const submission = submissionOf(written, { kind: 'function' })
  // A copy, so that the caller's objects can change and the version cannot. One that is too deep is refused later.
  const definition = isNestedDeeperThan(limits.nesting, submission.definition)
    ? submission.definition
    : (parseJson(stringifyInput(submission.definition)) as Submission['definition'])
  const parser = isStandardSchema(tool.inputSchema) ? tool.inputSchema : undefined
  const bound: LocalFunction['run'] = (args, context): unknown =>
    Reflect.apply(run, tool, [args, context, frames.getStore()])
  return { submission: { ...submission, definition }, local: { run: bound, registered: run, parser }, release }
}
