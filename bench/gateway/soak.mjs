// The built toolcrib's memory over a million calls: node soak.mjs [CALLS]
import { mkdtempSync, rmSync } from 'node:fs'
import { tmpdir } from 'node:os'
import { join } from 'node:path'
import { setTimeout as sleep } from 'node:timers/promises'
import { connect, send } from './client.mjs'
import { measureCalls } from './load.mjs'
import { freePort, processTree, startNode, stopAll } from './processes.mjs'
import { TARGETS, UPSTREAM } from './targets.mjs'
import { LEGACY } from './tools.mjs'

const total = Number(process.argv[2] ?? 1_000_000)
const dir = mkdtempSync(join(tmpdir(), 'gateway-soak-'))
try {
  const port = await freePort()
  const upstream = { command: process.execPath, args: [UPSTREAM, '--stdio'] }
  const { token, ...command } = TARGETS.toolcrib.launch({
    port,
    dir,
    upstream,
    checkout: join(import.meta.dirname, '../..'),
  })
  const server = startNode({ node: process.execPath, dir, name: 'toolcrib', ...command })
  const readiness = () =>
    send({ port, path: '/readyz', agent: false }).then(
      (reply) => reply.resume().statusCode,
      () => 0,
    )
  while ((await readiness()) !== 200) {
    if (server.hasExited()) throw new Error(server.logTail())
    await sleep(100)
  }

  const client = await connect({ port, protocol: LEGACY, token })
  const usage = () => processTree(server.pid).find(({ pid }) => pid === server.pid)
  console.log('| calls | CPU ms/call | RSS MB |\n| --- | --- | --- |')
  for (let calls = 0; calls < total;) {
    const phase = await measureCalls({ client, tool: 'bench__echo', usage }, { concurrency: 32, seconds: 10 })
    calls += phase.calls
    console.log(`| ${calls} | ${phase.cpuMsPerCall.toFixed(3)} | ${phase.rssMb.toFixed(0)} |`)
  }
  client.close()
} finally {
  await stopAll()
  rmSync(dir, { recursive: true, force: true, maxRetries: 3 })
}
