import { expect, onTestFinished, test, vi } from 'vitest'
import { hashToken } from '../../src/access/tokens.ts'
import { emptyCatalog } from '../../src/registry/catalog.ts'
import { Authenticator } from '../../src/server/authenticator.ts'

/** A stream of each kind of token, as the endpoint keeps them. Only the check of a JWT's signature is scripted. */
async function openStreams() {
  const catalog = emptyCatalog()
  const expiresAt = Date.now() + 60_000
  const issued = {
    id: 'tok_1',
    name: 'app',
    hash: hashToken('issued'),
    grant: { consumer: 'app' },
    expiresAt,
    revoked: false,
  }
  catalog.consumers.set('app', { name: 'app', owner: 'file', spec: { claims: { azp: 'app' } } })
  catalog.tokens.set(issued.hash, issued)
  const claims = { iss: 'provider', aud: ['tools'], azp: 'app', exp: expiresAt / 1000 }
  const jwt = {
    issuer: 'provider',
    audience: 'tools',
    verifier: { verify: () => claims },
    rules: { subject: 'sub', tags: {} },
  }
  const holder = { kind: 'consumer', name: 'app', grant: { consumer: 'app' }, mark: hashToken('static') } as const
  catalog.holders.set('consumer app', holder)
  catalog.tokenMarks.set(holder.mark, 'consumer app')
  const keys: any = { jwt }
  const authenticator = new Authenticator(catalog, keys, undefined as any, (hash) => hash)
  const streams = new Map<string, any>()
  for (const token of ['static', 'issued', 'j.w.t'])
    streams.set(token, await authenticator.authenticate({ authorization: `Bearer ${token}` }))
  const ended = () => [...streams].filter(([, stream]) => !stream.stillValid()).map(([token]) => token)
  return { catalog, issued, keys, authenticator, ended }
}

test.each<[string, (state: any) => unknown, string[]]>([
  ['nothing changes', () => {}, []],
  ['tokens expire', () => vi.setSystemTime(Date.now() + 61_000), ['issued', 'j.w.t']],
  [
    'a token is revoked',
    ({ catalog, issued }) => catalog.tokens.set(issued.hash, { ...issued, revoked: true }),
    ['issued'],
  ],
  ['a token leaves the config', ({ catalog }) => catalog.holders.delete('consumer app'), ['static']],
  [
    'the audience changes',
    ({ authenticator, keys }) => (authenticator.keys = { ...keys, jwt: { ...keys.jwt, audience: 'other' } }),
    ['j.w.t'],
  ],
  ['the consumer is revoked', ({ catalog }) => catalog.revoked.set('app', {}), ['static', 'issued', 'j.w.t']],
])('which streams end when %s', async (_, change, expected) => {
  onTestFinished(() => void vi.useRealTimers())
  const state = await openStreams()
  change(state)
  expect(state.ended()).toEqual(expected)
})
