import { Webhook } from 'standardwebhooks'
import { expect, test } from 'vitest'
import { signatureOf } from '../../src/webhooks/webhooks.ts'

const BASE64 = 'MfKQ9r8GKYqrTwjUPD8ILPZIo2LaLaSw'

test.for<[string, { format: 'raw' }?]>([
  [`whsec_${BASE64}`],
  [BASE64],
  [BASE64, { format: 'raw' }],
  ['a plain-text secret', { format: 'raw' }],
])("the standard's verifier takes the secret %s, read as %j", ([secret, options]) => {
  const [id, timestamp, body] = ['msg_1', String(Math.floor(Date.now() / 1000)), '{"a":1}']
  const signature = signatureOf(secret, `${id}.${timestamp}.${body}`)
  const headers = { 'webhook-id': id, 'webhook-timestamp': timestamp, 'webhook-signature': signature }
  expect(new Webhook(secret, options).verify(body, headers)).toEqual({ a: 1 })
})
