// The fault suite, with its figures: npm run bench -- faults [long [SEED]]
import { spawnSync } from 'node:child_process'
import { mkdtempSync, readFileSync, rmSync, writeFileSync } from 'node:fs'
import { tmpdir } from 'node:os'
import { join } from 'node:path'
import { printTable } from './support/report.ts'

const [form, seed = '1'] = process.argv.slice(2)
const root = join(import.meta.dirname, '..')
const folder = mkdtempSync(join(tmpdir(), 'toolcrib-faults-'))
const figures = join(folder, 'figures.jsonl')
writeFileSync(figures, '')

const vitest = [join(root, 'node_modules/vitest/vitest.mjs'), 'run', 'test/faults', '--no-file-parallelism']
const env = { ...process.env, FAULTS_LONG: form === 'long' ? '1' : '', FAULTS_SEED: seed, FAULTS_FIGURES: figures }
const { status } = spawnSync(process.execPath, vitest, { cwd: root, env, stdio: ['ignore', 2, 2] })

const lines = readFileSync(figures, 'utf8').split('\n').filter(Boolean)
printTable(lines.map((line) => JSON.parse(line) as Record<string, string>))
rmSync(folder, { recursive: true })
process.exitCode = status ?? 1
