import * as z from 'zod'
import { ToolcribError } from '../../base/errors.ts'
import { ROLES } from '../../registry/specs/token.ts'
import { ticketKindOf } from '../../store/tickets.ts'
import { operation } from '../operation.ts'

const nothing = z.strictObject({})

export const signInOperations = {
  'GET /v1/me': operation({
    name: 'whoAmI',
    summary: 'The operator whom the token stands for',
    role: 'viewer',
    input: nothing,
    output: z.object({ name: z.string(), role: z.enum(ROLES), namespaces: z.array(z.string()).optional() }),
    handler: (_, { operator: { name, role, namespaces } }) => ({ name, role, namespaces }),
  }),

  'POST /v1/sign-in-links': operation({
    name: 'createSignInLink',
    summary: 'A code that signs a browser in to the console as this operator, once',
    role: 'viewer',
    input: nothing,
    output: z.object({ code: z.string().describe('For the address /#code=CODE.'), expiresAt: z.iso.datetime() }),
    async handler(_, { core, operator, credential }) {
      if (!credential || credential.ticket) throw tokenNeeded('A sign-in link')
      const { ticket, expires } = await core.store.tickets.issue('link', credential.token, operator.name)
      return { code: ticket, expiresAt: new Date(expires).toISOString() }
    },
  }),

  'POST /v1/session': operation({
    name: 'signIn',
    summary: "Trade the bearer token, an operator's or a sign-in code, for one that expires",
    role: 'viewer',
    input: nothing,
    output: z.object({ token: z.string(), expiresAt: z.iso.datetime() }),
    async handler(_, { core, operator, credential }) {
      if (!credential || ticketKindOf(credential.ticket ?? '') === 'session') throw tokenNeeded('A session')
      const { ticket, expires } = await core.store.tickets.issue('session', credential.token, operator.name)
      return { token: ticket, expiresAt: new Date(expires).toISOString() }
    },
  }),

  'DELETE /v1/session': operation({
    name: 'signOut',
    summary: 'End the session that is the bearer token',
    role: 'viewer',
    input: nothing,
    output: z.object({ ended: z.boolean().describe('False where the token is no session.') }),
    handler: async (_, { core, credential }) => ({
      ended: credential?.ticket !== undefined && (await core.store.tickets.end(credential.ticket)) !== undefined,
    }),
  }),
}

/** Otherwise a session could renew itself for ever. */
function tokenNeeded(what: string): ToolcribError {
  return new ToolcribError('refused', 'token_needed', `${what} is given only for an operator's own token.`)
}
