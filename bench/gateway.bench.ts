// What toolcrib adds to a call, beside a bare pass-through and its peers. See gateway/README.md.
import { spawnSync } from 'node:child_process'
import { join } from 'node:path'

const given = process.argv.slice(2)
const chosen = given.length > 0 ? given : ['floor', 'mcp-hub', 'toolcrib', '--seconds', '2.5']
const args = [join(import.meta.dirname, 'gateway/bench.mjs'), '--checkout', join(import.meta.dirname, '..'), ...chosen]
process.exitCode = spawnSync(process.execPath, args, { stdio: 'inherit' }).status ?? 1
