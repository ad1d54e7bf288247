import type { StandardJSONSchemaV1, StandardSchemaV1 } from '@standard-schema/spec'
import * as z from 'zod'
import { locateErrors, messageOf, ToolcribError } from '../../base/errors.ts'
import { isJsonObject, isNestedDeeperThan, parseJson, stringifyInput, type JsonObject } from '../../base/json.ts'
import type { Limits } from '../../base/limits.ts'
import { parseInput } from '../../base/problems.ts'
import type { ArgumentsOf } from '../../base/schema-types.ts'
import { releaseUnlessMarked } from '../../registry/marks.ts'
import { DEFAULT_POOL, versionOf } from '../../registry/model.ts'
import { publish, type Publication } from '../../registry/publish.ts'
import { versionField, type Traits } from '../../registry/specs/fields.ts'
import { manifestSpec } from '../../registry/specs/manifest.ts'
import { submissionOf, type Submission } from '../../registry/submission.ts'
import type { LocalFunction, RunContext } from '../../sources/functions.ts'
import type { Core } from '../core.ts'

/** A JSON Schema, or a Standard Schema that can give one, as zod's can. */
export type SchemaInput = JsonObject | StandardSchemaV1

/** One version of a tool that a function of this process runs. */
export interface FunctionTool<Input extends SchemaInput = SchemaInput, Context = unknown> extends Traits {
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
  run(args: ArgumentsOf<Input>, context: RunContext<Context>): unknown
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
      if (each.release && !takenFrom?.includes(DEFAULT_POOL)) releaseUnlessMarked(draft, publication)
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
  return { submission: { ...submission, definition }, local: { run: run.bind(tool), registered: run, parser }, release }
}

// The JSON Schema that zod writes carries a hidden `~standard` too, and must still be read as JSON Schema.
function isStandardSchema(schema: unknown): schema is StandardSchemaV1 & Partial<StandardJSONSchemaV1> {
  const isObject = (typeof schema === 'object' && schema !== null) || typeof schema === 'function'
  return isObject && '~standard' in schema && !Object.hasOwn(schema, '$schema')
}

/** The MCP SDK takes a bare `{ id: z.string() }`. As JSON Schema, that would declare nothing and admit anything. */
function holdsStandardSchema(schema: unknown): boolean {
  if (!isJsonObject(schema)) return false
  const members = [schema, schema.properties].filter(isJsonObject).flatMap((part) => Object.values(part))
  // JSON Schema that zod wrote is plain data but for a hidden `~standard`, with or without its `$schema`.
  const isData = (member: object): boolean =>
    Object.getPrototypeOf(member) === Object.prototype && !Object.keys(member).includes('~standard')
  return members.some((member) => isStandardSchema(member) && !isData(member))
}

function toJsonSchema(schema: SchemaInput, side: 'input' | 'output'): unknown {
  if (!isStandardSchema(schema)) {
    if (!holdsStandardSchema(schema)) return schema
    const message = `${side}Schema is a plain object with schemas of zod or the like in it. Write z.object({ … }), or JSON Schema throughout.`
    throw new ToolcribError('invalid', 'invalid_tool', message)
  }
  try {
    const { jsonSchema, vendor } = schema['~standard'] as Partial<StandardJSONSchemaV1.Props>
    if (!jsonSchema)
      throw new Error(`this version of ${vendor} gives none. Upgrade it (zod: 4.2 or later), or pass JSON Schema`)
    return { ...jsonSchema[side]({ target: 'draft-2020-12' }) }
  } catch (cause) {
    const message = `${side}Schema cannot be written as JSON Schema: ${messageOf(cause)}.`
    throw new ToolcribError('invalid', 'invalid_tool', message, { cause })
  }
}
