import { expect, test } from 'vitest'
import { openCrib } from '../support/crib.ts'
import { png } from '../support/images.ts'
import { ROOT } from '../support/needs.ts'
import { scratchFolder } from '../support/scratch.ts'
import { startServer } from '../support/server.ts'
import { startUpstream } from '../support/upstream.ts'
import { connectHttp, MODERN, textOf, tokenOf } from './support.ts'

const object = (properties) => ({ type: 'object', properties })
const keys = (prefix: string, schema: object) =>
  Object.fromEntries(Array.from({ length: 30 }, (_, index) => [prefix + index, schema]))
const option = { type: 'number', description: 'How much it counts, in many words. '.repeat(6) }
const inputSchema = object({ query: object(keys('clause', object(keys('option', option)))) })

test('a turn shows a huge schema in part, with describe_tool for the rest, and checks calls against all of it', async () => {
  const crib = await openCrib()
  await crib.register({ id: 'es.search', description: 'Searches.', inputSchema, run: () => 'ran' })
  const turn = await crib.task().turn({ format: 'anthropic', search: false, preload: ['es.*'] })
  expect(turn.tools.map(({ name }) => name)).toEqual(['es__search', 'describe_tool'])
  expect([JSON.stringify(inputSchema).length > 200_000, JSON.stringify(turn.tools).length < 24_000]).toEqual([
    true,
    true,
  ])

  const use = (id: string, name: string, input: object) => ({ type: 'tool_use', id, name, input })
  const [part, astray, wrong] = await turn.run([
    use('a', 'describe_tool', { id: 'es.search', path: 'query.clause3' }),
    use('b', 'describe_tool', { id: 'es.search', path: 'filter' }),
    use('c', 'es__search', { query: { clause3: { option4: 'high' } } }),
  ])
  expect(JSON.parse(part.content as string).schema.properties.option4).toEqual(option)
  expect([astray.content, wrong.content]).toEqual([
    expect.stringContaining('The keys there are query.'),
    expect.stringContaining('must be a number'),
  ])
  const crowded = await crib.task().turn({ format: 'anthropic', search: false, preload: ['es.*'], maxTools: 1 })
  expect(crowded.omitted).toEqual([{ id: 'es.search', reason: 'max-tools' }])
})

test('over MCP the same holds, a picture passes a meta-tool once, and an operator may reword a source', async () => {
  const photo = png(200, 200, { isNoise: true })
  const folder = scratchFolder({ 'a.png': Buffer.from(photo, 'base64') })
  const server = `${ROOT}node_modules/@modelcontextprotocol/server-filesystem/dist/index.js`
  const { mcp } = await startUpstream({ tools: [{ name: 'search', inputSchema }], instructions: 'Its own.' })
  const { url } = await startServer({
    sources: {
      es: { mcp, instructions: 'Ours.', overrides: { search: { description: 'Finds a zeppelin.' } } },
      fs: { mcp: { command: process.execPath, args: [server, folder] } },
    },
    consumers: { ann: { token: tokenOf('ann'), tools: { '*': '*' } } },
  })
  const client = await connectHttp(url, MODERN, 'ann')
  const call = (name: string, args: object) => client.callTool({ name, arguments: { ...args } })
  expect(client.getInstructions()).toBe('# es\n\nOurs.')
  expect((await client.listTools()).tools.at(-1)?.name).toBe('describe_tool')
  expect(
    JSON.parse(textOf(await call('describe_tool', { id: 'es.search', path: 'query.clause3.option4' }))).schema,
  ).toEqual(option)
  expect((await call('search_tools', { query: 'zeppelin' })).structuredContent).toMatchObject({
    tools: [{ id: 'es.search' }],
  })

  const result = await call('call_tool', { handle: 'fs__read_media_file', arguments: { path: `${folder}/a.png` } })
  expect([result.content[0], JSON.stringify(result).split(photo).length - 1]).toMatchObject([{ data: photo }, 1])
})
