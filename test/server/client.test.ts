import { createServer } from 'node:http'
import { expect, test } from 'vitest'
import { connect } from '../../src/client/index.ts'
import { apiAs } from '../../src/client/remote-task.ts'
import { listenLocally } from '../support/http-service.ts'

async function serve(listener) {
  const server = createServer(listener)
  return listenLocally(server)
}

test('an answer that breaks off is an error that says so', async () => {
  const url = await serve((_, response) => {
    response.writeHead(200, { 'content-type': 'application/json', 'content-length': 100 })
    response.write('{', () => response.socket.end())
  })
  await expect(connect({ url }).api('GET /v1/status', {})).rejects.toMatchObject({
    code: 'unreachable',
    message: expect.stringContaining('may have taken effect'),
  })
})

test("the connection's signal also stops a call that has its own", async () => {
  const stop = new AbortController()
  const url = await serve(() => stop.abort(new Error('Stopped.')))
  const api = apiAs({ url, signal: stop.signal }, {}, new AbortController().signal)
  await expect(api('POST /v1/calls', { tool: 'a.b' })).rejects.toThrow('Stopped.')
})
