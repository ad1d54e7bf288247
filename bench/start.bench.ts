// How long the command and the library take to load, over a Node that does nothing.
import { spawnSync } from 'node:child_process'
import { join } from 'node:path'
import { percentile, printTable } from './support/report.ts'
import { CLI } from './support/server.ts'

const RUNS = 21
const script = (code: string): string[] => ['--input-type=module', '--eval', code]
const ways = Object.entries({
  'Node alone': script(''),
  'toolcrib --help': [CLI, '--help'],
  "import 'toolcrib'": script("import 'toolcrib'"),
  "import 'toolcrib/client'": script("import 'toolcrib/client'"),
  'createCrib(), and close': script("await (await (await import('toolcrib')).createCrib()).close()"),
}).map(([name, args]) => ({ name, args, times: [] as number[] }))

for (let run = 0; run < RUNS; run++) {
  for (const { name, args, times } of ways) {
    const began = performance.now()
    const { status } = spawnSync(process.execPath, args, { cwd: join(import.meta.dirname, '..'), stdio: 'ignore' })
    if (status !== 0) throw new Error(`${name} failed.`)
    times.push(performance.now() - began)
  }
}

const medians = ways.map(({ times }) => percentile(times, 0.5))
printTable(
  ways.map(({ name }, index) => ({
    Start: name,
    'Median, ms': medians[index]!.toFixed(0),
    'Over Node alone': (medians[index]! - medians[0]!).toFixed(0),
  })),
)
