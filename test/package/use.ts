// What a user of the installed package does first. .ci/package copies this out of the checkout, checks its types and runs it.
import assert from 'node:assert/strict'
import { spawn } from 'node:child_process'
import { once } from 'node:events'
import { writeFileSync } from 'node:fs'
import { createInterface } from 'node:readline'
import { compareTools, createCrib, type Task } from 'toolcrib'
import { connect } from 'toolcrib/client'

async function searchLoadAndCall(task: Task, query: string, args: object): Promise<string> {
  const toolCall = (name = '', input: object) =>
    ({ id: 'call_1', type: 'function', function: { name, arguments: JSON.stringify(input) } }) as const
  await (await task.turn({ format: 'openai-chat' })).run([toolCall('search_tools', { query })])
  const turn = await task.turn({ format: 'openai-chat' })
  const [reply] = await turn.run([toolCall(turn.loaded[0]?.name, args)])
  assert.equal(reply?.tool_call_id, 'call_1')
  return reply.content
}

const inputSchema = { type: 'object', properties: { id: { type: 'string', pattern: '^A' } }, required: ['id'] } as const
assert.equal(
  compareTools({ inputSchema }, { inputSchema: { ...inputSchema, properties: { id: { pattern: '^B' } } } }).verdict,
  'breaking',
)

const crib = await createCrib({ store: 'library.db', policies: [{ tools: ['*'], require: 'args.id != ""' }] })
await crib.register({
  id: 'orders.track',
  description: 'Tracks a parcel.',
  inputSchema,
  run: ({ id }) => `${id.toLowerCase()} is here`,
})
assert.equal(await searchLoadAndCall(crib.task(), 'where is my parcel', { id: 'A-1' }), 'a-1 is here')
await crib.close()

const mcp = {
  command: process.execPath,
  args: [process.argv[2]],
  env: { MEMORY_FILE_PATH: `${process.cwd()}/memory.jsonl` },
}
writeFileSync(
  'toolcrib.yaml',
  JSON.stringify({ sources: { memory: { mcp } }, consumers: { me: { token: 'secret', tools: { '*': '*' } } } }),
)
const server = spawn('node_modules/.bin/toolcrib', ['serve', '--port', '0', '--json'], {
  stdio: ['ignore', 'pipe', 'inherit'],
})
try {
  const { url } = JSON.parse((await once(createInterface(server.stdout), 'line'))[0])
  while (!(await fetch(`${url}/readyz`)).ok) await new Promise((resolve) => setTimeout(resolve, 100))
  assert.match(await searchLoadAndCall(connect({ url, token: 'secret' }).task(), 'read_graph', {}), /entities/)

  const script = /src="(.*?\.js)"/.exec(await (await fetch(url, { headers: { accept: 'text/html' } })).text())?.[1]
  assert.match((await fetch(new URL(script ?? '', url))).headers.get('content-type') ?? '', /javascript/)
} finally {
  server.kill()
}
console.log(`The package works on Node ${process.version}.`)
