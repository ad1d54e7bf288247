// What the Python package adds to the bare HTTP request of a turn. The python3 on the PATH needs httpx.
import { spawnSync } from 'node:child_process'
import { join } from 'node:path'
import { ADMIN_TOKEN, folderWith, serve } from './support/server.ts'

const orders = { mcp: { command: process.execPath, args: [join(import.meta.dirname, '../examples/orders/server.js')] } }
const server = await serve(folderWith({ sources: { orders } }))
const env = { ...process.env, PYTHONPATH: join(import.meta.dirname, '../python/src') }
const args = [join(import.meta.dirname, 'python/turn.py'), server.url, ADMIN_TOKEN]
process.exitCode = spawnSync('python3', args, { env, stdio: 'inherit' }).status ?? 1
await server.stop()
