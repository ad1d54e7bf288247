// What one bad party costs a quiet consumer who makes 20 calls a second: npm run bench -- neighbours [CASE…]
import { once } from 'node:events'
import { readFileSync } from 'node:fs'
import { Worker } from 'node:worker_threads'
import { type Case, CASES } from './neighbours/cases.ts'
import { Client, startUpstream } from './neighbours/rig.ts'
import { percentile, printTable } from './support/report.ts'
import { folderWith, serve } from './support/server.ts'

const [NOISY, QUIET] = ['token-of-the-noisy-one', 'token-of-the-quiet-one']
const names = process.argv.length > 2 ? process.argv.slice(2) : Object.keys(CASES)
if (names.some((name) => !CASES[name])) {
  console.error(`Choose from: ${Object.keys(CASES).join(', ')}.`)
  process.exit(2)
}

/** Returns the function that stops the consumer, and gives its calls. */
async function startQuiet(url: string, tokens: readonly string[]) {
  const worker = new Worker(new URL('neighbours/quiet.mjs', import.meta.url), {
    workerData: { url, tokens },
    execArgv: [],
  })
  await once(worker, 'message')
  return async () => {
    worker.postMessage('stop')
    const [calls] = (await once(worker, 'message')) as [{ ok: boolean; ms: number }[]]
    await worker.terminate()
    return calls
  }
}

async function measure(name: string, each: Case) {
  const upstream = await startUpstream(each.fillerTools)
  const { source, limits, oidc, quietTokens = [QUIET] } = (await each.prepare?.(upstream)) ?? {}
  const tools = { 'up.*': '*' }
  const config = {
    sources: { up: { mcp: { url: `${upstream.origin}/mcp` }, ...source } },
    consumers: {
      noisy: { token: NOISY, tools, limits, expose: 'search' },
      quiet: { tools, ...(oidc ? { claims: { azp: 'quiet' } } : { token: QUIET }) },
    },
    oidc,
  }
  const server = await serve(folderWith(config), ['--import', new URL('neighbours/clock.mjs', import.meta.url).href])
  const noisy = new Client(server.url, NOISY)
  try {
    const stopQuiet = each.withoutQuiet ? undefined : await startQuiet(server.url, quietTokens)
    const outcome = await each.run({ server, upstream, noisy })
    const calls = (await stopQuiet?.()) ?? []
    const times = calls.map(({ ms }) => ms)
    const failures = calls.filter(({ ok }) => !ok).length
    if (failures > 0) process.exitCode = 1
    const peakKb = /VmHWM:\s*(\d+)/.exec(readFileSync(`/proc/${server.pid}/status`, 'utf8'))?.[1]
    const quantile = (fraction: number): string => (calls.length > 0 ? percentile(times, fraction).toFixed(0) : '')
    return {
      case: name,
      'the noisy party': outcome,
      'quiet calls that failed': calls.length > 0 ? `${failures} of ${calls.length}` : '',
      p50: quantile(0.5),
      p99: quantile(0.99),
      worst: quantile(1),
      'peak MB': (Number(peakKb) / 1024).toFixed(0),
    }
  } finally {
    noisy.close()
    upstream.stop()
    await server.stop()
  }
}

// Each case leaves a listener that removes its folder.
process.setMaxListeners(2 * names.length + 10)
const rows = []
for (const name of names) {
  rows.push(await measure(name, CASES[name]!))
  // All the cases take some minutes, so each is shown when it has ended.
  console.error(Object.values(rows.at(-1)!).join(' | '))
}
console.log(
  'Times in ms. The targets: no quiet call fails, p99 is under 50, the worst under 250, memory under 700 MB.\n',
)
printTable(rows)
