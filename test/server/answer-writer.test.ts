import { once } from 'node:events'
import { createServer } from 'node:http'
import { expect, onTestFinished, test } from 'vitest'
import { endWith } from '../../src/server/answer-writer.ts'

test.for([[70_000], [20, 70_000, 2], [20, 2_500_000, 2], [1_048_576, 1_048_576]])(
  'a stream that has begun ends with the whole of a long answer in parts of %j bytes',
  async (sizes) => {
    const parts = sizes.map((size, index) => Buffer.alloc(size, String(index)))
    const server = createServer((_request, response) => {
      response.write('begun')
      void endWith(response, parts)
    }).listen(0, '127.0.0.1')
    onTestFinished(() => void server.close())
    await once(server, 'listening')
    const text = await (await fetch(`http://127.0.0.1:${server.address().port}`)).text()
    expect(text === `begun${parts.join('')}`).toBe(true)
  },
)
