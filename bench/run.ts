// Runs each benchmark in a process of its own: npm run bench [-- NAME [ARGUMENTS…]]
import { spawnSync } from 'node:child_process'
import { readdirSync } from 'node:fs'
import { cpus } from 'node:os'
import { join } from 'node:path'

const SUFFIX = '.bench.ts'
const all = readdirSync(import.meta.dirname)
  .filter((file) => file.endsWith(SUFFIX))
  .map((file) => file.slice(0, -SUFFIX.length))
const [chosen, ...rest] = process.argv.slice(2)

if (chosen && !all.includes(chosen)) {
  console.error(`No benchmark is named ${chosen}. Choose from: ${all.join(', ')}.`)
  process.exit(2)
}

console.log(`Node ${process.version}, ${cpus().length} × ${cpus()[0]?.model}`)
for (const name of chosen ? [chosen] : all) {
  console.log(`\n## ${name}\n`)
  const args = [...process.execArgv, '--expose-gc', join(import.meta.dirname, name + SUFFIX), ...rest]
  if (spawnSync(process.execPath, args, { stdio: 'inherit' }).status !== 0) process.exitCode = 1
}
