import { openCrib } from '../support/crib.ts'
import { startUpstream } from '../support/upstream.ts'

export const [text, number, integer] = ['string', 'number', 'integer'].map((type) => ({ type }))

export const tool = (name, properties, required: string[] = [], more = {}) => ({
  name,
  inputSchema: { type: 'object', properties, required },
  ...more,
})

export const REFUND = tool('refund', { order: text, amount: integer, reason: text }, ['order'])
export const REFUND_IN_CENTS = tool('refund', { order: text, amount_cents: integer, reason: text }, ['order'])

export const TO_CENTS = {
  tool: 'billing.refund',
  from: '^1',
  to: '^2',
  arguments: [
    { move: 'amount', to: 'amount_cents' },
    { scale: 'amount_cents', by: 100 },
  ],
}

export function billingConfig(upstream, more = {}, source = {}) {
  return {
    sources: { billing: { mcp: upstream.mcp, ...source } },
    consumers: { support: { tools: { 'billing.*': '^1' } } },
    ...more,
  }
}

/** A library registry with one source, which is upgraded in place. */
export async function deployBilling(tools, config = {}, source = {}) {
  const upstream = await startUpstream({ transport: 'http', tools })
  const crib = await openCrib(billingConfig(upstream, config, source))
  return {
    crib,
    upstream,
    upgrade: async (next) => {
      upstream.update({ tools: next })
      await crib.api('POST /v1/sources/{name}/sync', { name: 'billing' })
    },
    set: (...bridges) => crib.api('POST /v1/bridges', { bridges }),
    suggest: async (id, more = {}) => (await crib.api('POST /v1/bridges/suggest', { tool: id, ...more })).suggestions,
  }
}
