import { once } from 'node:events'
import { createServer } from 'node:http2'
import { json } from 'node:stream/consumers'
import { BedrockRuntimeClient, ConverseCommand } from '@aws-sdk/client-bedrock-runtime'
import { expect, onTestFinished, test } from 'vitest'
import { DOT } from '../support/images.ts'
import { object, openShop } from './shop.ts'

const use = (toolUseId, name, input = {}) => ({ toolUse: { toolUseId, name, input } })

/** AWS's own client, against a server that gives one answer and keeps what it was sent. */
async function scripted(content, stopReason = 'tool_use') {
  const requests = []
  const server = createServer((request, response) => {
    void json(request).then((body) => {
      requests.push(body)
      response.end(JSON.stringify({ output: { message: { role: 'assistant', content } }, stopReason }))
    })
  }).listen(0, '127.0.0.1')
  await once(server, 'listening')
  const client = new BedrockRuntimeClient({
    endpoint: `http://127.0.0.1:${server.address().port}`,
    region: 'us-east-1',
    credentials: { accessKeyId: 'test', secretAccessKey: 'test' },
    defaultsMode: 'standard',
  })
  onTestFinished(() => {
    client.destroy()
    server.close()
  })
  return { requests, converse: (input) => client.send(new ConverseCommand({ modelId: 'model', ...input })) }
}

test("tools, calls and replies pass through AWS's client as Converse spells them", async () => {
  const { crib } = await openShop()
  const picture = { type: 'image', mimeType: 'image/png', data: DOT }
  await crib.register([
    { id: 't.map', inputSchema: object({}), run: () => ({ content: [picture] }) },
    { id: 't.quiet', inputSchema: object({}), run: () => ' ' },
  ])
  const { requests, converse } = await scripted([
    { text: 'One moment.' },
    { toolUse: { toolUseId: 's', name: 'nova_grounding', input: {}, type: 'server_tool_use' } },
    use('a', 'orders__get_order', { order_id: 'A-1' }),
    use('b', 'orders__get_order'),
    use('c', 't__map'),
    use('d', 't__quiet'),
  ])
  const turn = await crib.task().turn({ format: 'bedrock', search: false, preload: ['orders.get_order', 't.*'] })
  const response = await converse({ messages: [], toolConfig: { tools: turn.tools } })
  await converse({ messages: [response.output.message, { role: 'user', content: await turn.run(response) }] })

  expect(requests[0].toolConfig.tools).toEqual(turn.tools)
  expect(turn.tools[1]).toEqual({ toolSpec: { name: 't__map', inputSchema: { json: expect.any(Object) } } })
  expect(requests[1].messages[1].content.map(({ toolResult }) => toolResult)).toEqual([
    { toolUseId: 'a', content: [{ text: '{"order_id":"A-1"}' }] },
    { toolUseId: 'b', content: [{ text: expect.stringMatching(/^invalid_arguments/) }], status: 'error' },
    { toolUseId: 'c', content: [{ image: { format: 'png', source: { bytes: picture.data } } }] },
    { toolUseId: 'd', content: [{ text: 'The tool returned nothing.' }] },
  ])

  const later = await crib.task().turn({ format: 'bedrock', history: requests[1].messages })
  expect(later.loaded.map(({ id }) => id)).toEqual(['orders.get_order', 't.map', 't.quiet'])
})

test('a call in an answer that was cut off is not run', async () => {
  const { crib } = await openShop()
  const { converse } = await scripted([use('a', 'orders__get_order', { order_id: 'A' })], 'max_tokens')
  const turn = await crib.task().turn({ format: 'bedrock', preload: ['orders.get_order'] })
  const [{ toolResult }] = await turn.run(await converse({ messages: [] }))
  expect(toolResult).toMatchObject({ status: 'error', content: [{ text: expect.stringContaining('was not run') }] })
})
