import { writeFileSync } from 'node:fs'
import { join } from 'node:path'
import { expect, test } from 'vitest'
import { connectStdio, MODERN } from '../mcp/support.ts'
import { runCli } from '../support/cli.ts'
import { answerOf } from '../support/crib.ts'
import { scratchFolder } from '../support/scratch.ts'
import { startUpstream } from '../support/upstream.ts'

test('after init, a destructive tool waits for the user, who can answer with the command and no server', async () => {
  const tools = [{ name: 'wipe', annotations: { destructiveHint: true } }, { name: 'echo' }]
  const upstream = await startUpstream({ transport: 'http', tools })
  const cwd = scratchFolder()
  writeFileSync(join(cwd, 'client.json'), JSON.stringify({ mcpServers: { up: upstream.mcp } }))
  const { consumer } = (await runCli(['init', '--from', 'client.json', '--json'], { cwd })).json
  const client = await connectStdio(cwd, MODERN, consumer)
  const call = async (name) => answerOf(await client.callTool({ name, arguments: { path: '/tmp/a' } })) as any
  expect((await call('up__echo')).code).toBeUndefined()
  const { approval, text } = await call('up__wipe')
  expect(text).toContain(`toolcrib approve ${approval}`)
  expect((await runCli(['approvals'], { cwd })).stdout).toMatch(/up.wipe@1.0.0 \(destructive\).*"path": "\/tmp\/a"/s)
  expect((await runCli(['approve', approval], { cwd })).stdout).toMatch(/^approved up.wipe/)
  expect([(await call('up__wipe')).code, upstream.received('tools/call').length]).toEqual([undefined, 2])
})
