// The console in Chromium, on a large catalog: npm run bench -- console [TOOLS]
import { setTimeout as sleep } from 'node:timers/promises'
import { launchChromium } from '../test/support/chromium.ts'
import { percentile, printTable } from './support/report.ts'
import { folderWith, serve } from './support/server.ts'

const TOOLS = Number(process.argv[2] ?? 100_000)
const PER_NAMESPACE = 1000
const ROUNDS = 3

const range = (length: number): number[] => Array.from({ length }, (_, index) => index)
const namespaces = range(Math.ceil(TOOLS / PER_NAMESPACE)).map((index) => `team${index}`)

const server = await serve(
  folderWith({
    sources: Object.fromEntries(namespaces.map((name) => [name, { http: { url: 'http://127.0.0.1:9' } }])),
    consumers: { agent: { token: 'agent', expose: 'search', tools: { '*': '^1.0.0' } } },
  }),
)
for (const source of namespaces) {
  const manifests = range(PER_NAMESPACE).map((index) => ({
    id: `${source}.lookup_${index}`,
    version: '1.0.0',
    description: `Finds records in collection ${index} of ${source} by free text.`,
    inputSchema: { type: 'object', properties: { query: { type: 'string' } } },
    http: { source, method: 'GET' as const, path: `/collections/${index}` },
  }))
  await server.api('POST /v1/tools', { manifests })
}

const browser = await launchChromium()
const page = await browser.newPage()
page.setDefaultTimeout(120_000)
await page.goto(`${server.url}/#code=${(await server.api('POST /v1/sign-in-links', {})).code}`)
await page.getByText('Nothing waits.').waitFor()

/** Each page, and what it shows once its data has come. */
const PAGES = {
  '/tools': 'tbody tr',
  '/tools?q=lookup_77': 'tbody tr',
  '/tools?q=records+in+collection+512': 'tbody tr',
  '/tools/team0.lookup_7': 'tbody tr',
  '/consumers/agent': 'tbody tr',
  '/sources': 'tbody tr',
  '/audit': 'tbody tr',
  '/': 'text=Nothing waits.',
  '/scorecard': 'tbody tr',
}

const rows = []
for (const [path, selector] of Object.entries(PAGES)) {
  const times: number[] = []
  while (times.length < ROUNDS) {
    const began = performance.now()
    await page.goto(server.url + path, { waitUntil: 'commit' })
    // Playwright's own waiting backs off by up to half a second.
    while ((await page.locator(selector).count()) === 0) await sleep(10)
    times.push(performance.now() - began)
  }
  rows.push({
    page: path,
    'first load, ms': Math.round(times[0] ?? 0),
    'median, ms': Math.round(percentile(times, 0.5)),
  })
}
console.log(`${namespaces.length * PER_NAMESPACE} tools, from opening the address to seeing its data\n`)
printTable(rows)

await browser.close()
await server.stop()
