// An MCP server whose tools are large, slow or noisy on request, with an identity provider's two endpoints beside it.
// It does as little work as it can, so that what is measured is the gateway's.
//   node upstream.mjs http|stdio [FILLER_TOOLS]
import { once } from 'node:events'
import { createServer } from 'node:http'
import { createInterface } from 'node:readline'
import { setTimeout as sleep } from 'node:timers/promises'
import { fillerTool, MODERN } from '../gateway/tools.mjs'

const [transport, fillers = '0'] = process.argv.slice(2)
const inputSchema = { type: 'object', properties: { items: { type: 'array' }, text: { type: 'string' } } }
const ROWS = { type: 'object', properties: { rows: { type: 'array', items: { type: 'object', required: ['id'] } } } }
const TOOLS = [
  ...['echo', 'text', 'rows', 'slow', 'slower', 'progress'].map((name) => ({ name, inputSchema })),
  { name: 'checked_rows', inputSchema, outputSchema: ROWS },
  ...Array.from({ length: Number(fillers) }, (_, index) => fillerTool(index)),
]
/** Set through POST /state. */
const state = { restless: false, keys: [], providerIsDown: false, lists: 0, providerRequests: 0 }

const SENTENCE = 'The quick brown fox, called "Rusty", jumps over the lazy dog by the café.\n'
const row = (id) => ({ id, name: `Customer ${id}`, total: id * 1.25, open: id % 2 === 0, tags: ['billing', 'eu'] })
const made = new Map()

function largeResult(name, bytes) {
  const key = `${name} ${bytes}`
  if (!made.has(key)) {
    const result =
      name === 'text'
        ? { content: [{ type: 'text', text: SENTENCE.repeat(Math.ceil(bytes / 78)) }] }
        : { content: [], structuredContent: { rows: Array.from({ length: bytes / 90 }, (_, id) => row(id + 100_000)) } }
    made.set(key, Buffer.from(JSON.stringify({ ...result, resultType: 'complete' })))
  }
  return made.get(key)
}

/** With `state.added`, each tool has that many more optional arguments, and so a new minor version for each. */
function withAddedArguments(tool) {
  const added = Array.from({ length: state.added + 1 }, (_, index) => [`added_${index}`, { type: 'string' }])
  return {
    ...tool,
    inputSchema: { ...tool.inputSchema, properties: { ...tool.inputSchema.properties, ...Object.fromEntries(added) } },
  }
}

/** Gives the result's JSON. `notify` resolves once more can be sent, and to false when the client has gone. */
async function resultOf({ method, params }, notify) {
  const complete = (result) => JSON.stringify({ ...result, resultType: 'complete' })
  if (method === 'server/discover') return complete({ supportedVersions: [MODERN], capabilities: { tools: {} } })
  if (method === 'tools/list') {
    state.lists++
    if (state.added !== undefined) return complete({ tools: TOOLS.map(withAddedArguments) })
    if (!state.restless) return complete({ tools: TOOLS })
    await notify(JSON.stringify({ jsonrpc: '2.0', method: 'notifications/tools/list_changed' }))
    return complete({ tools: TOOLS.map((tool) => ({ ...tool, description: `Listed ${state.lists} times.` })) })
  }
  const { name, arguments: { bytes, ms, count } = {}, _meta } = params
  if (bytes) return largeResult(name, bytes)
  if (ms) await sleep(ms)
  for (let progress = 0; progress < count; progress++) {
    const notice = { progressToken: _meta.progressToken, progress, message: 'x'.repeat(200) }
    if (!(await notify(JSON.stringify({ jsonrpc: '2.0', method: 'notifications/progress', params: notice })))) break
  }
  return complete({ content: [{ type: 'text', text: 'done' }] })
}

/** A large request is not parsed. Whoever wrote it put its id first. */
function read(body) {
  if (body.length < 100_000) return JSON.parse(body)
  return { id: Number(/"id":(\d+)/.exec(body.slice(0, 100).toString())[1]), method: 'tools/call', params: {} }
}

async function send(stream, text) {
  if (!stream.write(text)) {
    const stop = new AbortController()
    await Promise.race(['drain', 'close'].map((event) => once(stream, event, stop))).catch(() => {})
    stop.abort()
  }
  return !stream.destroyed
}

async function serveMcp(body, response) {
  const message = read(body)
  const result = await resultOf(message, (notice) => {
    if (!response.headersSent) response.writeHead(200, { 'content-type': 'text/event-stream' })
    return send(response, `data: ${notice}\n\n`)
  })
  const start = `{"jsonrpc":"2.0","id":${message.id},"result":`
  if (response.headersSent) return void response.end(`data: ${start}${result}}\n\n`)
  const length = start.length + Buffer.byteLength(result) + 1
  response.writeHead(200, { 'content-type': 'application/json', 'content-length': length })
  response.write(start)
  response.write(result)
  response.end('}')
}

function serve({ url }, body, response) {
  if (url === '/mcp') return void serveMcp(body, response)
  if (url === '/state') return void response.end(JSON.stringify(Object.assign(state, JSON.parse(body))))
  state.providerRequests++
  // A provider that is down never answers, which is the worst way to be down.
  if (state.providerIsDown) return
  response.end(JSON.stringify(url === '/keys' ? { keys: state.keys } : { access_token: 'token', expires_in: 3600 }))
}

if (transport === 'stdio') {
  createInterface({ input: process.stdin }).on('line', (line) => {
    const message = read(line)
    if (message.id === undefined) return
    void resultOf(message, (notice) => send(process.stdout, `${notice}\n`)).then((result) => {
      for (const part of [`{"jsonrpc":"2.0","id":${message.id},"result":`, result, '}\n']) process.stdout.write(part)
    })
  })
} else {
  const server = createServer({ keepAliveTimeout: 60_000 }, (request, response) => {
    const chunks = []
    request.on('data', (chunk) => chunks.push(chunk)).on('end', () => serve(request, Buffer.concat(chunks), response))
  })
  server.listen({ port: 0, host: '127.0.0.1', backlog: 4096 }, () => console.log(server.address().port))
  process.stdin.resume().on('end', () => process.exit())
}
