// The order service as an MCP server on stdio, in the version that its argument names.
import { randomUUID } from 'node:crypto'
import { McpServer } from '@modelcontextprotocol/server'
import { serveStdio } from '@modelcontextprotocol/server/stdio'
import * as z from 'zod'

const version = process.argv[2]

function getOrder({ order_id }) {
  const number = Number(order_id.slice(2))
  const price = 20 + (number % 50)
  // The fault of 1.1.0, which no schema shows: it forgets the discount that every third order has.
  const discount = number % 3 === 0 && version !== '1.1.0' ? 5 : 0
  const order = { order_id, status: 'shipped', total: price - discount, request_id: randomUUID() }
  return version === '1.0.0' ? order : { ...order, currency: 'EUR' }
}

serveStdio(() => {
  const server = new McpServer({ name: 'orders', version })
  const description = `Looks up one order: its status and total${version === '1.0.0' ? '' : ', with the currency'}.`
  const inputSchema = z.object({ order_id: z.string().regex(/^A-\d+$/) })
  server.registerTool('get_order', { description, inputSchema, annotations: { readOnlyHint: true } }, (args) => ({
    content: [{ type: 'text', text: JSON.stringify(getOrder(args)) }],
  }))
  return server
})
