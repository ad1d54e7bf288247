import { randomBytes } from 'node:crypto'
import * as z from 'zod'
import { hashToken, newToken } from '../../access/tokens.ts'
import { toMilliseconds } from '../../base/duration.ts'
import { ToolcribError } from '../../base/errors.ts'
import type { Draft } from '../../registry/draft.ts'
import { requireConsumer, requireToken } from '../../registry/lookup.ts'
import type { IssuedToken } from '../../registry/model.ts'
import { durationField } from '../../registry/specs/fields.ts'
import { grantSpec, type Grant } from '../../registry/specs/token.ts'
import { operation } from '../operation.ts'
import { pageInput, pageOfKeys, pageShape } from '../paging.ts'
import { reasonField } from '../shapes.ts'
import { commit } from '../writing.ts'

const lifeField = durationField.refine(
  (text) => !(toMilliseconds(text) > toMilliseconds('3650d')),
  'Use at most 3650d.',
)
const tokenShape = z.object({
  id: z.string(),
  grant: grantSpec,
  expiresAt: z.iso.datetime(),
  state: z.enum(['active', 'expired', 'revoked']),
})
const issuedShape = tokenShape.extend({ token: z.string().describe('Shown only now; the store keeps its hash.') })
const tokenInput = z.strictObject({ id: z.string(), reason: reasonField })

export const tokenOperations = {
  'GET /v1/tokens': operation({
    name: 'listTokens',
    summary: 'List issued tokens',
    role: 'admin',
    input: z.strictObject(pageInput),
    output: pageShape(tokenShape),
    handler(page, { core }) {
      const byId = new Map([...core.catalog.tokens.values()].map((token) => [token.id, token]))
      const { keys, next } = pageOfKeys(byId.keys(), page)
      return { items: keys.flatMap((id) => byId.get(id) ?? []).map(show), next }
    },
  }),

  'POST /v1/tokens': operation({
    name: 'issueToken',
    summary: 'Issue a token for a consumer or an operator',
    role: 'admin',
    input: z.strictObject({ grant: grantSpec, expires: lifeField.default('90d'), reason: reasonField }),
    output: issuedShape,
    handler: ({ grant, expires, reason }, { core, operator }) =>
      commit(core, operator, { reason }, (draft) => issue(draft, grant, expires)),
  }),

  'POST /v1/tokens/{id}/rotate': operation({
    name: 'rotateToken',
    summary: 'Issue a token with the same grant, and end the old one',
    role: 'admin',
    input: tokenInput.extend({
      expires: lifeField.default('90d'),
      grace: lifeField.default('0s').describe('How long the old token still works.'),
    }),
    output: issuedShape,
    handler: ({ id, expires, grace, reason }, { core, operator }) =>
      commit(core, operator, { reason }, (draft) => {
        const old = requireToken(draft.catalog, id)
        if (old.revoked) throw new ToolcribError('refused', 'revoked', `The token ${id} is revoked. Issue a new one.`)
        const graceMs = toMilliseconds(grace)
        // Without grace it is revoked, which binds other nodes whatever their clocks say.
        draft.add({
          type: 'token-set',
          ...old,
          expiresAt: Math.min(old.expiresAt, draft.stamp.time + graceMs),
          revoked: graceMs === 0,
        })
        return issue(draft, old.grant, expires)
      }),
  }),

  'DELETE /v1/tokens/{id}': operation({
    name: 'revokeToken',
    summary: 'End a token at once',
    role: 'admin',
    input: tokenInput,
    output: tokenShape,
    handler: ({ id, reason }, { core, operator }) =>
      commit(core, operator, { reason }, (draft) => {
        const token = requireToken(draft.catalog, id)
        if (!token.revoked) draft.add({ type: 'token-set', ...token, revoked: true })
        return show({ ...token, revoked: true })
      }),
  }),
}

function issue(draft: Draft, grant: Grant, expires: string): z.output<typeof issuedShape> {
  if ('consumer' in grant) requireConsumer(draft.catalog, grant.consumer)
  const token = newToken()
  const issued: IssuedToken = {
    id: `tok_${randomBytes(6).toString('hex')}`,
    name: 'consumer' in grant ? grant.consumer : grant.operator,
    hash: hashToken(token),
    grant,
    expiresAt: draft.stamp.time + toMilliseconds(expires),
    revoked: false,
  }
  draft.add({ type: 'token-set', ...issued })
  return { ...show(issued), token }
}

function show({ id, grant, expiresAt, revoked }: IssuedToken): z.output<typeof tokenShape> {
  return {
    id,
    grant,
    expiresAt: new Date(expiresAt).toISOString(),
    state: revoked ? 'revoked' : expiresAt <= Date.now() ? 'expired' : 'active',
  }
}
