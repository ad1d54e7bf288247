// Starts a server, sends it traffic, and rolls out first a faulty and then a good version. Run `npm run build` first.
import { spawn } from 'node:child_process'
import { randomInt, randomUUID } from 'node:crypto'
import { once } from 'node:events'
import { mkdtempSync, rmSync } from 'node:fs'
import { tmpdir } from 'node:os'
import { join } from 'node:path'
import { createInterface } from 'node:readline'
import { setTimeout as sleep } from 'node:timers/promises'

const cli = join(import.meta.dirname, '../../dist/cli.js')
const data = mkdtempSync(join(tmpdir(), 'toolcrib-rollout-'))
const token = randomUUID()
const env = { ...process.env, TOOLCRIB_ADMIN_TOKEN: token, TOOLCRIB_TOKEN: token, TOOLCRIB_LOG: 'error' }

const serve = ['serve', '--config', join(import.meta.dirname, 'toolcrib.yaml'), '--data', data, '--port', '0', '--json']
const server = spawn(process.execPath, [cli, ...serve], { env, stdio: ['ignore', 'pipe', 'inherit'] })
const stopped = once(server, 'exit')
const answeredBy = {}
let sending = true

async function toolcrib(url, ...args) {
  console.log(`\n$ toolcrib ${args.join(' ')}`)
  await once(spawn(process.execPath, [cli, ...args], { env: { ...env, TOOLCRIB_URL: url }, stdio: 'inherit' }), 'exit')
}

// An operator's token may act as any consumer; real agents have tokens of their own.
async function call(url) {
  const response = await fetch(`${url}/v1/calls`, {
    method: 'POST',
    headers: {
      authorization: `Bearer ${token}`,
      'content-type': 'application/json',
      'toolcrib-consumer': randomInt(10) === 0 ? 'staff' : 'support',
      'toolcrib-subject': `user-${randomInt(1000)}`,
    },
    body: JSON.stringify({ tool: 'orders.get_order', arguments: { order_id: `A-${randomInt(1000, 9999)}` } }),
  })
  if (!response.ok) throw new Error(await response.text())
  const { version } = (await response.json()).result._meta['dev.toolcrib/call']
  answeredBy[version] = (answeredBy[version] ?? 0) + 1
}

async function sendTraffic(url) {
  while (sending) await Promise.all([call(url), sleep(4)])
}

try {
  const { url } = JSON.parse((await once(createInterface(server.stdout), 'line'))[0])
  while (!(await fetch(`${url}/readyz`)).ok) await sleep(100)
  for (let made = 0; made < 100; made++) await call(url)
  const traffic = sendTraffic(url)

  await toolcrib(url, 'rollout', 'start', 'orders.get_order@1.1.0', '--steps', 'shadow,compare,5,25,50,100', '--watch')
  await toolcrib(url, 'rollout', 'start', 'orders.get_order@1.1.1', '--watch')
  await toolcrib(url, 'drill', 'orders.get_order@1.1.1')

  sending = false
  await traffic
  console.log('\nCalls answered:')
  for (const version of ['1.0.0', '1.1.0', '1.1.1']) console.log(`  by ${version}: ${answeredBy[version] ?? 0}`)
} finally {
  server.kill()
  await stopped
  rmSync(data, { recursive: true, force: true })
}
