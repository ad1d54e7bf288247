// Measures MCP gateways one after another against the same upstream. See README.md.
import { execFileSync } from 'node:child_process'
import { existsSync, mkdtempSync, rmSync } from 'node:fs'
import { availableParallelism, loadavg, tmpdir } from 'node:os'
import { join, resolve } from 'node:path'
import { setTimeout as sleep } from 'node:timers/promises'
import { parseArgs } from 'node:util'
import { connect, send } from './client.mjs'
import { measureCalls, measureList } from './load.mjs'
import { OTHER_VERSIONS, VERSIONS } from './packages.mjs'
import { freePort, processTree, startNode, stopAll } from './processes.mjs'
import { TARGETS, UPSTREAM } from './targets.mjs'
import { LEGACY, MODERN } from './tools.mjs'

const START_TIMEOUT_MS = 30_000
const ENOUGH_WARM_UP_CALLS = 5000
const MOST_WARM_UPS = 4
const USAGE = `usage: node bench.mjs [${Object.keys(TARGETS).join('|')} ...] [--checkout DIR] [--node PATH]
  [--seconds 5] [--upstream http|stdio] [--protocol ${LEGACY}|${MODERN}] [--list 10000] [--page-size 0] [--json]`

function readOptions() {
  const { values: flags, positionals } = parseArgs({
    allowPositionals: true,
    options: {
      checkout: { type: 'string' },
      node: { type: 'string', default: process.execPath },
      seconds: { type: 'string', default: '5' },
      upstream: { type: 'string' },
      protocol: { type: 'string', default: LEGACY },
      list: { type: 'string', default: '10000' },
      'page-size': { type: 'string', default: '0' },
      json: { type: 'boolean', default: false },
    },
  })
  const number = (flag, min, max) => {
    const value = Number(flags[flag])
    if (value >= min && value <= max) return value
    throw new Error(`--${flag} must be from ${min} to ${max}`)
  }
  const everyTarget = Object.keys(TARGETS).filter((name) => !name.startsWith('toolcrib') || flags.checkout)
  const names = positionals.length > 0 ? positionals : everyTarget
  const unknown = names.find((name) => !Object.hasOwn(TARGETS, name))
  if (unknown) throw new Error(`unknown target ${unknown}`)
  if (
    names.some((name) => name.startsWith('toolcrib')) &&
    !(flags.checkout && existsSync(join(flags.checkout, 'dist/cli.js')))
  ) {
    throw new Error('toolcrib needs --checkout DIR with a built dist/cli.js')
  }
  const plan = (flags.upstream ? [flags.upstream] : ['http', 'stdio'])
    .flatMap((kind) => names.map((name) => ({ name, kind })))
    .filter(
      ({ name, kind }) => TARGETS[name].upstreams.includes(kind) && TARGETS[name].protocols.includes(flags.protocol),
    )
  const left = positionals.find((name) => !plan.some((row) => row.name === name))
  if (left || plan.length === 0)
    throw new Error(`${left ?? 'this bench'} has no row for that --upstream and --protocol`)
  const [node, nodeVersion] = JSON.parse(
    execFileSync(flags.node, ['-p', 'JSON.stringify([process.execPath, process.version])']),
  )
  return {
    plan,
    node,
    nodeVersion,
    checkout: flags.checkout && resolve(flags.checkout),
    protocol: flags.protocol,
    seconds: number('seconds', 0.1, 60),
    list: number('list', 0, 100_000),
    pageSize: number('page-size', 0, 100_000),
    json: flags.json,
  }
}

async function retryWhileStarting(server, attempt) {
  const deadline = Date.now() + START_TIMEOUT_MS
  for (;;) {
    try {
      return await attempt()
    } catch (error) {
      if (server.hasExited() || Date.now() > deadline) {
        throw new Error(`did not come up: ${error.message}\n${server.logTail()}`)
      }
      await sleep(50)
    }
  }
}

async function connectWhenReady(server, endpoint, readyPath) {
  return retryWhileStarting(server, async () => {
    if (readyPath) {
      const { statusCode } = (await send({ port: endpoint.port, path: readyPath, agent: false })).resume()
      if (statusCode !== 200) throw new Error(`GET ${readyPath} is ${statusCode}`)
    }
    const client = await connect(endpoint)
    const tool = (await client.listTools()).find(({ name }) => name.endsWith('echo'))?.name
    if (tool) return { client, tool }
    client.close()
    throw new Error('tools/list has no echo tool')
  })
}

/** A stdio upstream is the gateway's child; it is left out of the headline so that both rows mean the same. */
function usageOf(rootPid) {
  const tree = processTree(rootPid)
  const gateway = tree.filter(({ pid, script }) => pid === rootPid || script !== UPSTREAM)
  const sum = (members, key) => members.reduce((total, member) => total + member[key], 0)
  return {
    cpuMs: sum(gateway, 'cpuMs'),
    rssMb: sum(gateway, 'rssMb'),
    treeCpuMs: sum(tree, 'cpuMs'),
    treeRssMb: sum(tree, 'rssMb'),
  }
}

/** Starts a fresh upstream and gateway, runs `measure` on them, and stops both. */
async function withTarget({ name, kind, fillers }, measure) {
  const { node, protocol, checkout, pageSize } = options
  const { launch, sse, path, readyPath } = TARGETS[name]
  const dir = mkdtempSync(join(scratch, `${name}-`))
  const upstreamArgs = [UPSTREAM, '--tools', String(fillers), '--page-size', String(pageSize)]
  const rigs = []

  async function bringUp(command, endpoint, readyPath) {
    const started = performance.now()
    const server = startNode({ node, dir, ...command })
    const connection = await connectWhenReady(server, { protocol, ...endpoint }, readyPath)
    rigs.push({ ...connection, readyMs: performance.now() - started, usage: () => usageOf(server.pid) })
  }

  try {
    let upstream = { command: node, args: [...upstreamArgs, '--stdio'] }
    if (kind === 'http') {
      const port = await freePort()
      await bringUp({ name: 'upstream', args: [...upstreamArgs, '--port', port] }, { port })
      upstream = { url: `http://127.0.0.1:${port}/mcp` }
    }
    if (launch) {
      const port = await freePort()
      const { token, ...command } = launch({ port, dir, upstream, checkout })
      await bringUp({ name, ...command }, { port, path, sse, token }, readyPath)
    }
    return await measure(rigs.at(-1))
  } finally {
    for (const { client } of rigs) client.close()
    await stopAll()
  }
}

async function measureRow({ name, kind }) {
  const { seconds, list } = options
  const row = { target: name, version: VERSIONS[name] ?? OTHER_VERSIONS[name], upstream: kind }
  console.error(`measuring ${name} (${kind} upstream)`)
  try {
    await withTarget({ name, kind, fillers: 0 }, async (rig) => {
      row.protocol = rig.client.protocol
      row.warmUpCalls = 0
      for (let round = 0; round < MOST_WARM_UPS && row.warmUpCalls < ENOUGH_WARM_UP_CALLS; round++)
        row.warmUpCalls += (await measureCalls(rig, { concurrency: 32, seconds })).calls
      row.c32 = await measureCalls(rig, { concurrency: 32, seconds })
      row.c1 = await measureCalls(rig, { concurrency: 1, seconds: seconds / 2 })
    })
    if (list > 0) row.list = await withTarget({ name, kind, fillers: list - 1 }, (rig) => measureList(rig, list))
  } catch (error) {
    row.error = error.message
  }
  return row
}

function printTable({ node, protocol, seconds, rows }) {
  const line = (cells) => console.log(`| ${cells.join(' | ')} |`)
  const phase = (p) =>
    p
      ? [p.cpuMsPerCall.toFixed(3), p.perSecond.toFixed(0), `${p.p50Ms.toFixed(2)} / ${p.p99Ms.toFixed(1)}`]
      : ['-', '-', '-']
  const listing = ({ medianMs, listed, offered }) => medianMs.toFixed(0) + (listed < offered ? ` (only ${listed})` : '')
  const head = [
    'target',
    'upstream',
    'CPU ms/call @32',
    'req/s @32',
    'p50 / p99 ms @32',
    'CPU @1',
    'req/s @1',
    'p50 / p99 @1',
    'RSS MB',
    'list ms',
  ]
  console.log(`Node ${node}, protocol ${protocol}, --seconds ${seconds}\n`)
  line(head)
  line(head.map(() => '---'))
  for (const { target, version, upstream, c32, c1, list } of rows) {
    const label = version ? `${target} ${version}` : target
    line([label, upstream, ...phase(c32), ...phase(c1), c32?.rssMb.toFixed(0) ?? '-', list ? listing(list) : '-'])
  }
  for (const { target, upstream, warmUpCalls, error } of rows) {
    const label = `${target} (${upstream} upstream)`
    if (error) console.log(`\nFAILED ${label}: ${error}`)
    else if (warmUpCalls < ENOUGH_WARM_UP_CALLS) {
      console.log(`\nCOLD ${label}: only ${warmUpCalls} warm-up calls, so its CPU reads high; raise --seconds`)
    }
  }
}

let options
try {
  options = readOptions()
} catch (error) {
  console.error(`${error.message}\n${USAGE}`)
  process.exit(2)
}

const scratch = mkdtempSync(join(tmpdir(), 'gateway-bench-run-'))
for (const signal of ['SIGINT', 'SIGTERM', 'SIGHUP']) process.on(signal, () => process.exit(1))
process.on('exit', () => {
  void stopAll()
  rmSync(scratch, { recursive: true, force: true, maxRetries: 3 })
})

const { nodeVersion: node, protocol, seconds } = options
const report = { node, protocol, seconds, cores: availableParallelism(), loadBefore: loadavg()[0], rows: [] }
for (const planned of options.plan) report.rows.push(await measureRow(planned))
if (options.json) console.log(JSON.stringify(report, null, 2))
else printTable(report)
process.exitCode = report.rows.some((row) => row.error) ? 1 : 0
