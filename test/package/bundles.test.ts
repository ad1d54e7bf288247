import { execFile } from 'node:child_process'
import { createServer } from 'node:http'
import { promisify } from 'node:util'
import { expect, onTestFinished, test } from 'vitest'
import { CHROMIUM, launchChromium } from '../support/chromium.ts'
import { listenLocally } from '../support/http-service.ts'
import { needs } from '../support/needs.ts'
import { scratchFolder } from '../support/scratch.ts'
import { bundle, clientServer, librarySources } from './support.ts'

const LIBRARY = `import { useLibrary } from './library.js'
useLibrary(...JSON.parse(process.argv[2])).catch((error) => error.message).then((out) => console.log(JSON.stringify(out)))`

test.for([
  ['esm', 'main.mjs'],
  ['cjs', 'main.cjs'],
])('the library runs from an %s bundle, away from node_modules and with no setting', async ([format, file]) => {
  const cwd = scratchFolder({ [file]: await bundle(LIBRARY, { platform: 'node', format }) })
  const run = async (...args) =>
    JSON.parse((await promisify(execFile)(process.execPath, [file, JSON.stringify(args)], { cwd })).stdout)
  const { sources, expected } = await librarySources()
  expect(await run(sources)).toEqual(expected)
  // Only a Node without a sound SQLite of its own needs the addon.
  expect(await run({}, 'store.db')).toEqual(
    process.versions.sqlite ? expect.anything() : expect.stringContaining('--external:@photostructure/sqlite'),
  )
})

test('a script in a bundle names the setting that it needs', async () => {
  const program = "import { useScript } from './library.js'\nuseScript().then(console.log)"
  const cwd = scratchFolder({ 'main.mjs': await bundle(program, { platform: 'node', format: 'esm' }) })
  const { stdout } = await promisify(execFile)(process.execPath, ['main.mjs'], { cwd })
  expect(stdout).toMatch(/^unavailable: .*keep the toolcrib package out of the bundle/)
})

test.for(['node', 'browser', 'neutral'])('the client is under 50 KB for %s, and imports nothing', async (platform) => {
  const options = { platform, format: 'esm', minify: true, mainFields: ['module', 'main'] }
  const code = await bundle("export * from 'toolcrib/client'", options)
  expect(Buffer.byteLength(code)).toBeLessThan(50_000)
  expect(code).not.toMatch(/"node:|\bprocess\.|\bBuffer\b/)
})

test('the client and an adapter run in a browser, on an origin that the config names and on no other', async (context) => {
  needs(context, CHROMIUM, 'chromium on the PATH')
  const code = await bundle("export * from './client.js'", { platform: 'browser', globalName: 'program' })
  const site = () => listenLocally(createServer((_, response) => response.end('<!doctype html>')))
  const [named, other] = await Promise.all([site(), site()])
  const { url, token, expected } = await clientServer([named])
  const browser = await launchChromium()
  onTestFinished(() => browser.close())
  const useFrom = async (origin: string) => {
    const page = await browser.newPage()
    await page.goto(origin)
    await page.addScriptTag({ content: code })
    return page.evaluate(`program.useClient('${url}', '${token}').catch((error) => error.code)`)
  }
  expect(await useFrom(named)).toEqual(expected)
  expect(await useFrom(other)).toBe('unreachable')
})

test('a named origin can read a refusal, and an origin must be written as a browser sends it', async () => {
  const origin = 'https://app.example.com'
  const { url } = await clientServer([origin])
  const { status, headers } = await fetch(`${url}/mcp`, { method: 'POST', headers: { origin } })
  expect([status, headers.get('access-control-allow-origin')]).toEqual([401, origin])
  expect((await fetch(`${url}/v1/status`, { headers: { origin: 'http://app.example.com' } })).status).toBe(403)
  for (const wrong of ['*', 'https://*.example.com', `${origin}/`])
    await expect(clientServer([wrong])).rejects.toThrow('as a browser sends it')
})
