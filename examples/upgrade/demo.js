// Upgrades a real MCP server from npm across a break, under an agent that keeps running.
// Run `npm run build` first. It needs Chromium or Chrome: on the PATH as chromium, or named by CHROMIUM.
import { execFileSync, spawn } from 'node:child_process'
import { randomUUID } from 'node:crypto'
import { once } from 'node:events'
import { mkdtempSync, readFileSync, rmSync, writeFileSync } from 'node:fs'
import { tmpdir } from 'node:os'
import { join } from 'node:path'
import { setTimeout as sleep } from 'node:timers/promises'
import { startAgent } from './agent.js'

const cli = join(import.meta.dirname, '../../dist/cli.js')
const config = readFileSync(join(import.meta.dirname, 'toolcrib.yaml'), 'utf8')
const cwd = mkdtempSync(join(tmpdir(), 'toolcrib-upgrade-'))
const env = {
  // Whatever server and store the shell names, the demo uses its own.
  ...Object.fromEntries(Object.entries(process.env).filter(([name]) => !name.startsWith('TOOLCRIB_'))),
  TOOLCRIB_LOG: 'error',
  SHOPPER_TOKEN: randomUUID(),
  CHROMIUM: process.env.CHROMIUM ?? execFileSync('which', ['chromium'], { encoding: 'utf8' }).trim(),
}

async function toolcrib(...args) {
  console.log(`\n$ toolcrib ${args.join(' ')}`)
  await once(spawn(process.execPath, [cli, ...args], { cwd, env, stdio: 'inherit' }), 'exit')
}

async function order(agent) {
  console.log(`agent: ${await agent.order().catch((error) => error.message)}`)
}

async function waitFor(url, isReady) {
  const headers = { authorization: `Bearer ${readFileSync(join(cwd, '.toolcrib/admin-token'), 'utf8').trim()}` }
  for (const end = Date.now() + 120_000; !(await isReady(await fetch(url, { headers }))); await sleep(200))
    if (Date.now() > end) throw new Error('The server from npm did not start.')
}

writeFileSync(join(cwd, 'toolcrib.yaml'), config)
const server = spawn(process.execPath, [cli, 'serve', '--port', '0', '--json'], {
  cwd,
  env,
  stdio: ['ignore', 'pipe', 'inherit'],
})
const closed = once(server, 'close')
try {
  const { url, mcp } = JSON.parse((await once(server.stdout, 'data'))[0])
  const click = `${url}/v1/tools/browser.browser_click`
  await waitFor(click, ({ ok }) => ok)
  console.log('The agent connects, while @playwright/mcp 0.0.70 runs.')
  const agent = await startAgent(mcp, env.SHOPPER_TOKEN)
  await order(agent)

  console.log('\nThe server is upgraded to 0.0.75. The agent stays as it is.')
  writeFileSync(join(cwd, 'toolcrib.yaml'), config.replace('mcp@0.0.70', 'mcp@0.0.75'))
  await waitFor(click, async (response) => (await response.json()).versions.length > 1)
  await order(agent)

  await toolcrib('status')
  await toolcrib('bridge', 'suggest', 'browser.browser_click', '--apply')
  console.log()
  await order(agent)
  await agent.close()
} finally {
  server.kill()
  await closed
  rmSync(cwd, { recursive: true, force: true })
}
