// The quiet consumer, in a thread of its own: 20 calls a second, each at its time whether or not the last has ended.
import { Agent, request } from 'node:http'
import { parentPort, workerData } from 'node:worker_threads'

const { url, tokens } = workerData
const agent = new Agent({ keepAlive: true })
const body = JSON.stringify({
  jsonrpc: '2.0',
  id: 1,
  method: 'tools/call',
  params: { name: 'up__echo', arguments: {} },
})
const calls = []

function call() {
  const headers = {
    authorization: `Bearer ${tokens[calls.length % tokens.length]}`,
    'content-type': 'application/json',
    accept: 'application/json, text/event-stream',
  }
  const began = performance.now()
  return new Promise((resolve) => {
    const end = (ok) => resolve({ ok, ms: performance.now() - began })
    const outgoing = request(`${url}/mcp`, { method: 'POST', agent, headers, timeout: 30_000 }, (response) => {
      let text = ''
      response.on('data', (chunk) => (text += chunk)).on('close', () => end(text.includes('"text":"done"')))
    })
    outgoing.on('timeout', () => outgoing.destroy()).on('error', () => end(false))
    outgoing.end(body)
  })
}

for (let warmUp = 0; warmUp < 50; warmUp++) await call()
const timer = setInterval(() => calls.push(call()), 50)
parentPort.postMessage('started')
parentPort.once('message', () => {
  clearInterval(timer)
  void Promise.all(calls).then((ended) => parentPort.postMessage(ended))
})
