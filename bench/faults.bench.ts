// The fault suite, with its figures: npm run bench -- faults [short|long [SEED]]
import { spawnSync } from 'node:child_process'
import { mkdtempSync, readFileSync, rmSync, writeFileSync } from 'node:fs'
import { tmpdir } from 'node:os'
import { join } from 'node:path'
import { printTable } from './support/report.ts'

const [form = 'short', seed = '1'] = process.argv.slice(2)
if (!['short', 'long'].includes(form) || !/^\d{1,9}$/.test(seed)) {
  console.error('Usage: npm run bench -- faults [short|long [SEED]], where SEED is a whole number.')
  process.exit(2)
}
const root = join(import.meta.dirname, '..')
const folder = mkdtempSync(join(tmpdir(), 'toolcrib-faults-'))
const figures = join(folder, 'figures.jsonl')
writeFileSync(figures, '')

const vitest = [join(root, 'node_modules/vitest/vitest.mjs'), 'run', 'test/faults', '--no-file-parallelism']
const env = {
  ...process.env,
  // A test that is skipped for want of PostgreSQL or nginx would leave its figures out unseen.
  TOOLCRIB_TEST_ALL: '1',
  FAULTS_LONG: form === 'long' ? '1' : '',
  FAULTS_SEED: seed,
  FAULTS_FIGURES: figures,
}
const { status } = spawnSync(process.execPath, vitest, { cwd: root, env, stdio: ['ignore', 2, 2] })

const lines = readFileSync(figures, 'utf8').split('\n').filter(Boolean)
printTable(lines.map((line) => JSON.parse(line) as Record<string, string>))
rmSync(folder, { recursive: true })
process.exitCode = status ?? 1
