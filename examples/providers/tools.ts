import { createCrib } from 'toolcrib'
import * as z from 'zod'

export const crib = await createCrib({ consumers: { support: { tools: { 'orders.*': '^1.0.0' } } } })

await crib.register({
  id: 'orders.get_shipment',
  description: 'Tracks the parcel of an order.',
  effect: 'read',
  inputSchema: z.object({ order_id: z.string(), verbose: z.boolean().optional() }),
  run: ({ order_id }, { caller }) => ({ order_id, customer: caller.subject, location: 'Leipzig depot' }),
})

export const task = crib.task({ consumer: 'support', subject: 'user-7' })
