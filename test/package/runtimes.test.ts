// These need the folder that .ci/runtimes fills, named by TOOLCRIB_RUNTIMES.
import { execFile, spawn } from 'node:child_process'
import { once } from 'node:events'
import { cpSync, mkdirSync, mkdtempSync, rmSync, writeFileSync } from 'node:fs'
import { join } from 'node:path'
import { promisify } from 'node:util'
import { beforeEach, expect, onTestFinished, test } from 'vitest'
import { needs, ROOT } from '../support/needs.ts'
import { freePort } from '../support/postgres.ts'
import { scratchFolder } from '../support/scratch.ts'
import { bundle, clientServer, librarySources } from './support.ts'

const RUNTIMES = process.env.TOOLCRIB_RUNTIMES ?? ''
const env = { ...process.env, NEXT_TELEMETRY_DISABLED: '1', DENO_NO_UPDATE_CHECK: '1', DO_NOT_TRACK: '1' }

beforeEach((context) => needs(context, RUNTIMES, 'the folder of .ci/runtimes in TOOLCRIB_RUNTIMES'))

const bin = (name: string) => join(RUNTIMES, 'node_modules/.bin', name)
const run = async (file: string, args: string[], cwd: string, more = {}) =>
  (await promisify(execFile)(file, args, { cwd, env: { ...env, ...more } })).stdout

/** The client's program as one module, which prints its result. In workerd that is the worker's test. */
function clientModule(url: string, token: string, isWorker = false): Promise<string> {
  const print = `console.log(JSON.stringify(await useClient('${url}', '${token}')))`
  const main = isWorker ? `export default { async test() { ${print} } }` : print
  return bundle(`import { useClient } from './client.js'\n${main}`, { platform: 'browser', format: 'esm' })
}

test.for([
  { name: 'Node', program: process.execPath, args: [] },
  { name: 'Bun', program: bin('bun'), args: [] },
  { name: 'Deno', program: bin('deno'), args: ['run', '--allow-net=127.0.0.1'] },
])('the client and an adapter run in $name', async ({ program, args }) => {
  const { url, token, expected } = await clientServer()
  const cwd = scratchFolder({ 'main.mjs': await clientModule(url, token) })
  expect(JSON.parse(await run(program, [...args, 'main.mjs'], cwd))).toEqual(expected)
})

test('the client and an adapter run in workerd, without its Node compatibility', async () => {
  const { url, token, expected } = await clientServer()
  const config = `using Workerd = import "/workerd/workerd.capnp";
    const config :Workerd.Config = (services = [
      (name = "main", worker = (
        modules = [(name = "main.mjs", esModule = embed "main.mjs")],
        compatibilityDate = "2025-01-01",
        globalOutbound = "gateway",
      )),
      (name = "gateway", external = (address = "${new URL(url).host}", http = ())),
    ]);`
  const cwd = scratchFolder({ 'main.mjs': await clientModule(url, token, true), 'config.capnp': config })
  const printed = await run(bin('workerd'), ['test', 'config.capnp'], cwd)
  expect(JSON.parse(printed)).toEqual(expected)
})

const ROUTE = `import { connect } from 'toolcrib/client'
import { useLibrary } from './library.js'

export async function POST(request) {
  const { sources, url, token } = await request.json()
  return Response.json({ ...(await useLibrary(sources)), remote: await connect({ url, token }).task().call('shop.echo', {}) })
}`

test('the library and the client run in a standalone Next.js build', { timeout: 240_000 }, async () => {
  const app = mkdtempSync(join(RUNTIMES, 'app-'))
  onTestFinished(() => rmSync(app, { recursive: true }))
  mkdirSync(join(app, 'app/use'), { recursive: true })
  writeFileSync(join(app, 'app/use/route.js'), ROUTE)
  cpSync(`${ROOT}test/package/library.js`, join(app, 'app/use/library.js'))
  writeFileSync(join(app, 'next.config.mjs'), "export default { output: 'standalone' }")
  await run(bin('next'), ['build'], app)

  const deployed = scratchFolder()
  cpSync(join(app, '.next/standalone'), deployed, { recursive: true, verbatimSymlinks: true })
  const port = await freePort()
  const script = join(deployed, app.slice(RUNTIMES.length), 'server.js')
  const server = spawn(process.execPath, [script], { env: { ...env, HOSTNAME: '127.0.0.1', PORT: String(port) } })
  onTestFinished(() => void server.kill('SIGKILL'))
  server.stderr.pipe(process.stderr)
  await once(server.stdout, 'data')

  const [{ sources, expected }, { url, token }] = await Promise.all([librarySources(), clientServer()])
  const body = JSON.stringify({ sources, url, token })
  const response = await fetch(`http://127.0.0.1:${port}/use`, { method: 'POST', body })
  expect(await response.json()).toEqual({ ...expected, remote: 'Hello' })
})
