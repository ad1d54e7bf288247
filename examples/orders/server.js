// A small order service, as an MCP server on stdio. Its orders live in memory.
import { McpServer } from '@modelcontextprotocol/server'
import { serveStdio } from '@modelcontextprotocol/server/stdio'
import * as z from 'zod'

const orders = [
  { order_id: 'A-1001', customer_id: 'c-1', status: 'shipped', items: ['Blue kettle'], total: 49 },
  { order_id: 'A-1002', customer_id: 'c-1', status: 'processing', items: ['Teapot', 'Four cups'], total: 72.5 },
  { order_id: 'A-1003', customer_id: 'c-2', status: 'shipped', items: ['Cast-iron pan'], total: 64 },
]

const shipments = [
  { order_id: 'A-1001', carrier: 'Parcelway', tracking: 'PW-58213', location: 'Leipzig depot', days_left: 2 },
  { order_id: 'A-1003', carrier: 'Parcelway', tracking: 'PW-77340', location: 'Out for delivery', days_left: 0 },
]

const oneOrder = z.object({
  order_id: z.string().describe('Such as A-1001.'),
  customer_id: z.string().optional().describe("Look only among this customer's orders."),
})

function ordersOf(customer) {
  return orders.filter((order) => customer === undefined || order.customer_id === customer)
}

// Another customer's order answers like one that does not exist.
function findOrder({ order_id, customer_id }) {
  const order = ordersOf(customer_id).find((candidate) => candidate.order_id === order_id)
  if (!order) throw new Error(`There is no order ${order_id}.`)
  return order
}

function findShipment(args) {
  const { order_id, status } = findOrder(args)
  const shipment = shipments.find((candidate) => candidate.order_id === order_id)
  if (!shipment) throw new Error(`Order ${order_id} has no shipment: it is ${status}.`)
  return shipment
}

function cancelOrder(args) {
  const order = findOrder(args)
  if (order.status === 'shipped') throw new Error(`Order ${order.order_id} has shipped, so it cannot be cancelled.`)
  order.status = 'cancelled'
  return order
}

serveStdio(() => {
  const server = new McpServer({ name: 'orders', version: '1.0.0' })
  const add = (name, description, inputSchema, run) =>
    server.registerTool(name, { description, inputSchema }, (args) => {
      const value = run(args)
      return { content: [{ type: 'text', text: JSON.stringify(value) }], structuredContent: value }
    })

  add('list_orders', 'Lists orders with their status.', oneOrder.omit({ order_id: true }), ({ customer_id }) => ({
    orders: ordersOf(customer_id),
  }))
  add('get_order', 'Looks up one order: its items, total and status.', oneOrder, findOrder)
  add('get_shipment', "Tracks an order's shipment: carrier, location and days until delivery.", oneOrder, findShipment)
  add('cancel_order', 'Cancels an order that has not shipped yet.', oneOrder, cancelOrder)
  return server
})
