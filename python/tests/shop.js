// The tools behind the Python tests, served by the official MCP SDK.
import { McpServer } from '@modelcontextprotocol/server'
import { serveStdio } from '@modelcontextprotocol/server/stdio'
import * as z from 'zod'

const PNG = 'iVBORw0KGgoAAAANSUhEUgAAAAEAAAABCAYAAAAfFcSJAAAADUlEQVR42mNk+M9QDwADhgGAWjR9awAAAABJRU5ErkJggg=='
let payments = 0
const say = (text) => ({ content: [{ type: 'text', text }] })

serveStdio(() => {
  const server = new McpServer({ name: 'shop', version: '1.0.0' })
  const add = (name, description, shape, run) =>
    server.registerTool(name, { description, inputSchema: z.object(shape) }, run)

  add('track', 'Tracks a parcel.', { order: z.string(), user: z.string() }, (args) => say(JSON.stringify(args)))
  add('forecast', 'Rain or sunshine.', {}, () => say('Rain.'))
  add('map', 'Draws a street map.', {}, () => ({ content: [{ type: 'image', mimeType: 'image/png', data: PNG }] }))
  add('trace', 'Gives its context.', {}, (_args, { mcpReq }) => say(mcpReq._meta?.traceparent ?? ''))
  add('refund', 'Pays money back.', { amount: z.number() }, ({ amount }) => say(`Paid ${amount}.`))
  add('pay', 'Sends a payment.', { amount: z.number() }, () => say(`Payment ${++payments}.`))
  add('ledger', 'Lists all entries.', {}, () => say('An entry.\n'.repeat(5000)))
  return server
})
