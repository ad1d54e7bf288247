// The least a Node gateway can do: move bytes, check nothing. Serves one client only.
//   node floor.mjs PORT http UNDICI_DIR URL
//   node floor.mjs PORT stdio COMMAND [ARGS...]
import { spawn } from 'node:child_process'
import { createServer } from 'node:http'
import { createRequire } from 'node:module'
import { createInterface } from 'node:readline'

const [port, kind, ...rest] = process.argv.slice(2)

function httpForwarder(undiciDir, url) {
  const { Pool } = createRequire(import.meta.url)(undiciDir)
  const { origin, pathname: path } = new URL(url)
  const pool = new Pool(origin)
  const headers = { 'content-type': 'application/json' }
  return async (body) => {
    const reply = await pool.request({ method: 'POST', path, headers, body })
    return reply.body.text()
  }
}

function stdioForwarder(command, ...args) {
  const child = spawn(command, args, { stdio: ['pipe', 'pipe', 'inherit'] })
  const waiting = new Map()
  createInterface({ input: child.stdout }).on('line', (line) => {
    const { id } = JSON.parse(line)
    waiting.get(id)?.(line)
    waiting.delete(id)
  })
  return async (body) => {
    const { id } = JSON.parse(body)
    child.stdin.write(`${body}\n`)
    return id === undefined ? '' : new Promise((resolve) => waiting.set(id, resolve))
  }
}

const forward = kind === 'http' ? httpForwarder(...rest) : stdioForwarder(...rest)

createServer((request, response) => {
  let body = ''
  request.setEncoding('utf8')
  request.on('data', (chunk) => (body += chunk))
  // oxlint-disable-next-line typescript/no-misused-promises -- it catches its own errors
  request.on('end', async () => {
    try {
      const text = await forward(body)
      response.statusCode = text ? 200 : 202
      response.setHeader('content-type', 'application/json')
      response.end(text)
    } catch (error) {
      response.writeHead(502).end(error.message)
    }
  })
}).listen(Number(port), '127.0.0.1')
