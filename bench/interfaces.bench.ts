// Every feature through each interface, on made-up catalogs: npm run bench -- interfaces [TOOLS…] [INTERFACE…]
import { execFileSync } from 'node:child_process'
import { cpSync } from 'node:fs'
import { join } from 'node:path'
import { setTimeout as sleep } from 'node:timers/promises'
import { CHROMIUM, launchChromium } from '../test/support/chromium.ts'
import { callOf, searchOf } from './interfaces/agent-stories.ts'
import { cliDriver, consoleDriver, httpDriver, libraryDriver, mcpDriver, writeFiles } from './interfaces/drivers.ts'
import type { Driver } from './interfaces/drivers.ts'
import { configOf, manifestOf, fixtureOf, type Fixture } from './interfaces/fixture.ts'
import { manifestFiles } from './interfaces/repository-stories.ts'
import { startUpstream } from './interfaces/start-upstream.ts'
import { INTERFACES, type Interface } from './interfaces/step.ts'
import { Stopwatch, type Figure } from './interfaces/stopwatch.ts'
import { LEFT_OUT, stepsOf, STORIES, uncovered } from './interfaces/stories.ts'
import { printFigures, printGaps } from './interfaces/tables.ts'
import { createCrib, LIBRARY } from './support/library.ts'
import { percentile } from './support/report.ts'
import { folderWith, serve } from './support/server.ts'

const EARLIER_CALLS = 1000

const words = process.argv.slice(2).map((word) => word.toLowerCase())
const named = INTERFACES.filter((name) => words.includes(name.toLowerCase()))
const numbers = words.map(Number).filter((size) => Number.isInteger(size) && size >= 10)
if (named.length + numbers.length < words.length)
  throw new Error(`Give numbers of tools, from 10 up, and any of: ${INTERFACES.join(', ')}.`)
const sizes = numbers.length > 0 ? numbers : [10, 1000, 100_000]
const chosen = new Set(named.length > 0 ? named : INTERFACES)
if (!CHROMIUM && chosen.delete('console')) console.log('The console is skipped: it needs chromium on the PATH.\n')

const missing = await uncovered()
if (missing.length > 0) throw new Error(`Time these in a story, or say why not in LEFT_OUT: ${missing.join(', ')}.`)

const figures: Figure[] = []
const idleMb: number[] = []

/** Gives the registry its manifests, a past of calls, and a git history. Returns how long its first start took. */
async function settle(fixture: Fixture, folder: string): Promise<number> {
  const { size, orders, shop, toolAt, upstream } = fixture
  const server = await serve(folder)
  while ((await server.api('GET /v1/status', {})).tools < size - orders.length - shop.length) await sleep(50)
  const startMs = performance.now() - server.began
  await server.api('POST /v1/tools', { manifests: [...orders, ...shop].map((tool) => manifestOf(tool)) })
  const http = httpDriver(server.url, upstream)
  for (let serial = 0; serial < EARLIER_CALLS; serial++)
    await http.ready(callOf(orders[serial % 30] ?? toolAt(serial)))()
  await server.stop()

  writeFiles(folder, manifestFiles(shop, 0))
  const git = ['-c', 'user.name=Bench', '-c', 'user.email=bench@example.com']
  for (const command of ['init -q', 'add shop', 'commit -qm Base'])
    execFileSync('git', [...git, ...command.split(' ')], { cwd: folder })
  return startMs
}

async function measureServer(fixture: Fixture, folder: string): Promise<void> {
  const { size, upstream, toolAt } = fixture
  const server = await serve(folder)
  figures.push({ feature: 'restart', through: 'CLI', size, ms: server.startMs })
  await sleep(2000)
  idleMb.push(Math.round(server.residentMb()))

  const http = httpDriver(server.url, upstream)
  const watch = new Stopwatch(fixture, http)
  await watch.take('first search', 'HTTP', http, searchOf(toolAt(0)))
  // The console asks for it on opening, and the stories must not run beside that first, long one.
  await watch.take('first scorecard', 'HTTP', http, { api: ['GET /v1/scorecard', {}], holds: 'no-drift' })
  const browser = chosen.has('console') ? await launchChromium() : undefined
  const page = await browser?.newPage()
  await page?.goto(`${server.url}/#code=${(await server.api('POST /v1/sign-in-links', {})).code}`)
  await page?.getByRole('navigation', { name: 'Console' }).waitFor({ timeout: 120_000 })
  // An open console asks every few seconds.
  await page?.goto('about:blank')
  const drivers: [Interface, Driver | undefined][] = [
    ['MCP', mcpDriver(server.url, upstream)],
    ['HTTP', http],
    ['CLI', cliDriver(folder)],
    ['console', page && consoleDriver(page, server.url, upstream)],
  ]
  for (const story of STORIES)
    for (const [through, driver] of drivers) if (driver && chosen.has(through)) await watch.play(story, through, driver)
  figures.push(...watch.figures)
  await browser?.close()
  await server.stop()
}

async function measureLibrary(fixture: Fixture, folder: string): Promise<void> {
  const began = performance.now()
  const crib = await createCrib({ configFile: join(folder, 'toolcrib.yaml'), store: join(folder, 'copy/toolcrib.db') })
  figures.push({ feature: 'restart', through: 'library', size: fixture.size, ms: performance.now() - began })
  const driver = libraryDriver(crib)
  const watch = new Stopwatch(fixture, driver)
  await watch.take('first search', 'library', driver, searchOf(fixture.toolAt(0)))
  for (const story of STORIES) await watch.play(story, 'library', driver)
  figures.push(...watch.figures)
  await crib.close()
}

for (const size of sizes) {
  const upstream = await startUpstream(size)
  const fixture = fixtureOf(size, upstream.url)
  const folder = folderWith(configOf(fixture))
  figures.push({ feature: 'first start and sync', through: 'CLI', size, ms: await settle(fixture, folder) })
  cpSync(join(folder, '.toolcrib'), join(folder, 'copy'), { recursive: true })
  if (named.join() !== 'library') await measureServer(fixture, folder)
  if (chosen.has('library')) await measureLibrary(fixture, folder)
  upstream.stop()
}

const script = `const began = performance.now(); await import(${JSON.stringify(LIBRARY)}); console.log(performance.now() - began)`
const imports = Array.from({ length: 9 }, () =>
  Number(execFileSync(process.execPath, ['--input-type=module', '-e', script])),
)

console.log(`Medians in ms, at ${sizes.join(' / ')} tools.`)
console.log('The floors are a bare function, bare round trips, bare Node and an empty page.\n')
const names = (await Promise.all(STORIES.map(stepsOf))).flatMap((steps) => [...steps.keys()])
printFigures(figures, ['floor', 'first start and sync', 'restart', 'first search', 'first scorecard', ...names])
if (idleMb.length > 0) console.log(`An idle server takes ${idleMb.join(' / ')} MB.`)
console.log(`import 'toolcrib' takes ${percentile(imports, 0.5).toFixed(0)} ms.`)
for (const [name, reason] of Object.entries(LEFT_OUT)) console.log(`No story has "${name}". ${reason}`)
console.log()
printGaps(figures)
