import * as z from 'zod'
import { LoadedTools, stateSpec } from '../../agent/loaded-tools.ts'
import { CALL_CODES } from '../../base/tool.ts'
import { MAX_SEARCH_LIMIT } from '../../call/meta-tools/meta-tools.ts'
import { fitToBudget, readResult } from '../../call/meta-tools/result-budget.ts'
import type { Target } from '../../call/request.ts'
import { toHit } from '../../call/view/offer.ts'
import { jsonObjectField } from '../../registry/specs/manifest.ts'
import { READ_RESULT } from '../../results/kept-result.ts'
import { callerOperation } from '../operation.ts'
import { definitionShape, deprecationShape, effectShape } from '../shapes.ts'

const shownFields = { id: z.string(), version: z.string(), name: z.string(), handle: z.string(), effect: effectShape }
export const offerShape = z.object({ ...shownFields, definition: definitionShape })

const callInput = z
  .strictObject({
    handle: z.string().optional().describe('From a search or a turn: the call then runs against what the model saw.'),
    name: z.string().optional().describe('A wire name.'),
    tool: z.string().optional().describe('An id, or id@constraint.'),
    unloaded: z
      .string()
      .optional()
      .describe('A wire name that a task has not loaded. The call is recorded and refused.'),
    arguments: z.unknown().optional(),
    whole: z.boolean().optional().describe("Gives the whole result, whatever the consumer's maxResultTokens."),
    id: z.string().min(1).max(200).optional().describe("The model's call id."),
  })
  .refine(
    ({ handle, name, tool, unloaded }) =>
      [handle, name, tool, unloaded].filter((given) => given !== undefined).length === 1,
    'Give one of handle, name and tool.',
  )

export const callerOperations = {
  'POST /v1/resolve': callerOperation({
    name: 'resolve',
    summary: 'The version of a tool that the caller gets, and why',
    role: 'viewer',
    input: z.strictObject({ tool: z.string().describe('An id, or id@constraint.') }),
    output: offerShape.extend({
      digest: z.string(),
      reason: z.string(),
      servedBy: z.string().optional(),
      deprecation: deprecationShape.optional(),
    }),
    handler: ({ tool }, { core, caller }) => core.gateway.resolve(caller, tool),
  }),

  'POST /v1/search': callerOperation({
    name: 'search',
    summary: 'The few tools that fit a request and that the caller may use',
    role: 'viewer',
    input: z.strictObject({
      query: z.string(),
      definitions: z.boolean().optional().describe('Also give each whole definition.'),
      category: z.string().optional(),
      limit: z.int().min(1).max(MAX_SEARCH_LIMIT).optional(),
      state: stateSpec.optional().describe("A conversation's state, to load what is found into."),
    }),
    output: z.object({
      tools: z.array(
        z.object({
          ...shownFields,
          description: z.string(),
          inputSchema: jsonObjectField,
          definition: definitionShape.optional(),
        }),
      ),
      gap: z.string().optional(),
      state: stateSpec.optional(),
    }),
    async handler({ definitions, state, ...request }, { core, caller }) {
      const { offers, gap } = await core.gateway.view(caller).search(request)
      const loaded = state && new LoadedTools(state)
      loaded?.add(offers)
      return {
        state: loaded?.save(),
        tools: offers.map((offer) => ({ ...toHit(offer), definition: definitions ? offer.definition : undefined })),
        gap,
      }
    },
  }),

  'POST /v1/calls': callerOperation({
    name: 'call',
    summary: 'Call a tool. A call that fails is still answered with 200, and has a code',
    role: 'admin',
    input: callInput,
    output: z.object({
      result: z.looseObject({
        content: z.array(z.looseObject({ type: z.string(), text: z.string().optional() })),
        structuredContent: z.unknown().optional(),
        isError: z.boolean().optional(),
        _meta: jsonObjectField.optional(),
      }),
      code: z.enum(CALL_CODES).optional(),
      replacement: offerShape.optional().describe('With stale_definition: the definition to use instead.'),
    }),
    async handler(
      { handle, name, tool = '', unloaded, arguments: args, id, whole },
      { core, caller, cancellation, meta, idempotencyKey, delivery },
    ) {
      const { gateway } = core
      const reader = { kind: whole ? 'code' : 'program' } as const
      if (name === READ_RESULT && !gateway.catalog.wireNames.get(name)) return readResult(gateway, caller, args, reader)
      const target: Target =
        handle !== undefined
          ? { handle }
          : name !== undefined
            ? { name }
            : unloaded !== undefined
              ? { unloaded }
              : { id: tool }
      const outcome = await gateway.call(caller, {
        target,
        delivery,
        arguments: args,
        id,
        via: 'http',
        idempotencyKey,
        cancellation,
        meta,
      })
      const { result, code, offer } = await fitToBudget(gateway, caller, outcome, reader)
      return { result, code, replacement: code === 'stale_definition' ? offer : undefined }
    },
  }),
}
