import type { CribOptions } from '../../src/index.ts'
import { openCrib, takes } from '../support/crib.ts'

const TOOLS = [
  ['orders.get_order', 'read', 'Gets one order by its id.'],
  ['orders.get_shipment', 'read', 'Where the shipment of an order is now.'],
  ['orders.cancel_order', 'destructive', 'Cancels an order that has not shipped.'],
  ['orders.add_note', 'write', 'Adds a note to an order.'],
  ['billing.refund', 'write', 'Returns money to a customer.'],
  ['sky.forecast', 'read', 'The weather in a city.'],
  ['filesystem.read_file', 'read', 'Reads a file as text.'],
] as const

/** A registry with a few everyday tools, and two consumers that may use them all. */
export async function openShop(options: CribOptions = {}) {
  const everything = { tools: { '*': 'latest-stable' } }
  const crib = await openCrib({ consumers: { support: everything, sales: everything }, ...options })
  await crib.register(
    TOOLS.map(([id, effect, description]) => ({
      id,
      effect,
      description,
      categories: id === 'orders.get_shipment' ? ['Delivery'] : [],
      inputSchema: takes('id?'),
      run: () => 'done',
    })),
  )
  return crib
}

export const idsOf = (tools: readonly { id: string }[]) => tools.map(({ id }) => id)
