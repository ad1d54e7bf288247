import type * as z from 'zod'
import type { Caller } from '../access/caller.ts'
import { requireRole, type Operator, type Principal } from '../access/principal.ts'
import type { Cancellation } from '../base/cancellation.ts'
import type { JsonObject } from '../base/json.ts'
import { parseInput } from '../base/problems.ts'
import type { DeepReadonly } from '../base/schema-types.ts'
import type { Delivery } from '../call/delivery.ts'
import type { Role } from '../registry/specs/token.ts'
import type { Core } from './core.ts'

/** What a request proved itself with. */
export interface Credential {
  readonly token: string
  /** The sign-in code or session that was sent in the token's place. */
  readonly ticket?: string
}

export interface Invocation {
  /** @internal Keeps the store's types out of the package's. */
  readonly core: Core
  readonly principal: Principal
  /** The consumer that asks, or the one that an operator acts as. */
  readonly caller: Caller
  readonly credential?: Credential
  readonly cancellation?: Cancellation
  /** The request's `Idempotency-Key`. */
  readonly idempotencyKey?: string
  /** @internal */
  readonly delivery?: Delivery
  /** The request's trace context. */
  readonly meta?: JsonObject
}

interface Declaration<Input extends z.ZodObject, Output extends z.ZodType, Extra> {
  readonly name: string
  readonly summary: string
  /** The least role of an operator who may do this. */
  readonly role: Role
  /** Path parameters, and the query of a GET or DELETE or the body of any other request, as one object. */
  readonly input: Input
  readonly output: Output
  readonly handler: (
    input: z.output<Input>,
    invocation: Invocation & Extra,
  ) => DeepReadonly<z.output<Output>> | Promise<DeepReadonly<z.output<Output>>>
}

export interface Operation<Input extends z.ZodObject = z.ZodObject, Output extends z.ZodType = z.ZodType> extends Omit<
  Declaration<Input, Output, unknown>,
  'handler'
> {
  readonly forConsumers: boolean
  /** Checks the role and the input, then runs. */
  invoke(input: unknown, invocation: Invocation): Promise<unknown>
}

/** Something that only an operator may do. */
export function operation<Input extends z.ZodObject, Output extends z.ZodType>({
  handler,
  ...declared
}: Declaration<Input, Output, { readonly operator: Operator }>): Operation<Input, Output> {
  return {
    ...declared,
    forConsumers: false,
    async invoke(input, invocation) {
      const operator = requireRole(invocation.principal, declared.role)
      return handler(parseInput(declared.input, input) as z.output<Input>, { ...invocation, operator })
    },
  }
}

/** Something that a consumer does for itself, and an operator with the role may do as any consumer. */
export function callerOperation<Input extends z.ZodObject, Output extends z.ZodType>({
  handler,
  ...declared
}: Declaration<Input, Output, unknown>): Operation<Input, Output> {
  return {
    ...declared,
    forConsumers: true,
    async invoke(input, invocation) {
      if (invocation.principal.kind === 'operator') requireRole(invocation.principal, declared.role)
      return handler(parseInput(declared.input, input) as z.output<Input>, invocation)
    },
  }
}
