import * as z from 'zod'
import { ToolcribError } from '../base/errors.ts'
import type { JsonObject } from '../base/json.ts'
import type { Limits } from '../base/limits.ts'
import { EFFECTS } from '../base/tool.ts'
import { readArguments } from '../call/arguments.ts'
import { describeViolations, invalidArguments, Refusal, refusedOutright } from '../call/refusal.ts'
import type { Target } from '../call/request.ts'
import { violationsOf } from '../call/validators.ts'
import type { Offer } from '../call/view/offer.ts'
import { definitionProblem } from '../registry/definition.ts'
import { compilePattern } from '../registry/pattern.ts'
import { toolIdField } from '../registry/specs/fields.ts'
import { jsonObjectField } from '../registry/specs/manifest.ts'
import type { TaskBackend } from './backend.ts'
import { SEARCH_TOOL } from './search-tool.ts'

/** A function that a remote client runs itself. The server only shows it and checks its arguments, and keeps nothing. */
export const clientFunctionSpec = z.strictObject({
  id: toolIdField,
  name: z.string().optional().describe('What the model calls it. Default: namespace__name.'),
  description: z.string().optional(),
  effect: z.enum(EFFECTS).optional(),
  inputSchema: jsonObjectField,
})

export type ClientFunction = z.infer<typeof clientFunctionSpec>

/** A call that passed its checks, for the client to run. */
export interface ClientCall {
  readonly id?: string
  readonly tool: string
  readonly arguments: JsonObject
}

const WIRE_NAME = /^[A-Za-z_][\w-]{0,63}$/

/** Adds a client's functions to every turn. Each takes the place of a registered tool with its id or its name. */
export function withClientFunctions(
  backend: TaskBackend,
  functions: readonly ClientFunction[],
  limits: Limits,
  onCall: (call: ClientCall) => void = () => {},
): TaskBackend {
  if (functions.length === 0) return backend
  const offers = offersOf(functions, limits)
  const isLeft = ({ id, name }: Offer): boolean => !offers.some((own) => own.id === id || own.name === name)
  const find = (target: Target): Offer | undefined =>
    offers.find(({ handle, name }) =>
      'handle' in target ? target.handle === handle : 'name' in target && target.name === name,
    )
  return {
    ...backend,
    async search(request) {
      const result = await backend.search(request)
      return { ...result, offers: result.offers.filter(isLeft) }
    },
    async load(request) {
      const result = await backend.load(request)
      const found = request.targets.map((target, index) => {
        const registered = result.found[index]
        return find(target) ?? (registered && isLeft(registered) ? registered : null)
      })
      const matched = result.matched.map((each, index) => [
        ...each.filter(isLeft),
        ...offers.filter(({ id }) => compilePattern(request.patterns[index] ?? '')(id)),
      ])
      return { ...result, found, matched, preloaded: [...result.preloaded.filter(isLeft), ...offers] }
    },
    mayNeedApproval: (offer) => !offers.includes(offer) && backend.mayNeedApproval(offer),
    async call(call, cancellation) {
      const offer = find(call.target)
      if (!offer) return backend.call(call, cancellation)
      const sent = readArguments(call.arguments, limits)
      if (sent instanceof Refusal) return refusedOutright(sent, call.id)
      const violations = violationsOf(offer.definition.inputSchema, sent.args)
      if (violations.length > 0) return refusedOutright(invalidArguments(describeViolations(violations)), call.id)
      onCall({ id: call.id, tool: offer.id, arguments: sent.args })
      return refusedOutright(new Refusal('unavailable', `The client did not run ${offer.id}.`), call.id)
    },
  }
}

function offersOf(functions: readonly ClientFunction[], limits: Limits): Offer[] {
  const taken = new Set([SEARCH_TOOL])
  return functions.map(({ id, effect = 'write', description, inputSchema, ...given }) => {
    const name =
      given.name ??
      id
        .replace('.', '__')
        .replace(/[^\w-]/g, '_')
        .replace(/^(?=[\d-])/, '_')
    const definition = { name, description, inputSchema: { type: 'object', ...inputSchema } }
    const problem = nameProblem(name, taken) ?? definitionProblem(definition, limits)
    if (problem) throw new ToolcribError('invalid', 'invalid_tool', `${id} cannot be shown: ${problem}.`)
    taken.add(name)
    return { id, version: 'local', name, handle: `${id}@local`, effect, definition }
  })
}

function nameProblem(name: string, taken: ReadonlySet<string>): string | undefined {
  if (taken.has(name)) return `another tool is also named ${name}`
  return WIRE_NAME.test(name) ? undefined : `its name, ${name}, must be at most 64 letters, digits, "_" and "-"`
}
