import { once } from 'node:events'
import { expect, onTestFinished, test } from 'vitest'
import { spawnCli } from '../support/cli.ts'
import { browse, startProtectedUpstream } from '../support/oauth.ts'
import { startServer } from '../support/server.ts'

test('a running server takes up what `source login` leaves, and logs no token', async () => {
  const { url, state } = await startProtectedUpstream()
  const server = await startServer({ sources: { tracker: { mcp: { url }, auth: 'oauth' } } })
  expect((await server.cli('status')).stdout).toContain('toolcrib source login tracker')
  expect(await server.cli('source', 'login', 'trakcer')).toMatchObject({
    code: 2,
    stderr: expect.stringContaining('The config has: tracker'),
  })

  const login = spawnCli(['source', 'login', 'tracker'], { cwd: server.folder })
  onTestFinished(() => void login.kill())
  const exited = once(login, 'exit')
  let printed = ''
  login.stderr.on('data', (chunk) => (printed += chunk))
  await expect.poll(() => printed).toContain('Waiting')
  await browse(new URL(/^http\S+/m.exec(printed)![0]))
  expect(await exited).toEqual([0, null])

  await expect.poll(async () => (await server.cli('call', 'tracker.echo', '--args', '{}')).code).toBe(0)
  expect(server.log() + printed).not.toContain(state.used[0])
})
