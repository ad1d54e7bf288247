import { request } from 'node:http'
import type { Browser, Locator } from 'playwright-core'
import { afterAll, expect, onTestFinished } from 'vitest'
import { CHROMIUM, launchChromium } from '../support/chromium.ts'
import { reply, startService } from '../support/http-service.ts'
import { needs } from '../support/needs.ts'
import { startServer } from '../support/server.ts'

let browser: Promise<Browser> | undefined
let hasOwner = false

/** One browser for the file that calls this. Each page has storage of its own, and fails its test on a script error. */
export function useBrowser() {
  // The first to ask closes it, so a file can keep it open for all of its suites.
  if (!hasOwner) afterAll(async () => (await browser)?.close())
  hasOwner = true
  return async (context) => {
    needs(context, CHROMIUM, 'chromium on the PATH')
    const page = await (await (browser ??= launchChromium())).newPage()
    page.setDefaultTimeout(20_000)
    const faults: string[] = []
    page.on('pageerror', (error) => faults.push(error.message))
    page.on(
      'console',
      (message) => /Content.Security.Policy|Trusted/.test(message.text()) && faults.push(message.text()),
    )
    onTestFinished(async () => {
      await page.close()
      expect(faults).toEqual([])
    })
    return page
  }
}

export function manifest(id, version, properties = {}, more = {}) {
  return {
    id,
    version,
    description: 'Looks up one invoice.',
    effect: 'read' as const,
    inputSchema: { type: 'object', properties, required: Object.keys(properties) },
    http: { source: 'billing', method: 'GET' as const, path: `/${version}` },
    ...more,
  }
}

/** A tool with a released 1.0.0, a compatible 1.1.0 that always fails, and a breaking 2.0.0. Both are held. */
export async function startBilling() {
  const service = await startService(({ url }, response) =>
    reply(response, url.startsWith('/1.1.0') ? 500 : 200, { 'content-type': 'application/json' }, '{"total":49}'),
  )
  const server = await startServer({
    sources: { billing: { http: { url: service.url } } },
    consumers: {
      support: { token: 'support', tools: { 'billing.*': '^1.0.0' } },
      finance: { token: 'finance', tools: { 'billing.*': 'latest-stable' } },
    },
    operators: { auditor: { token: 'auditor', role: 'viewer' } },
  })
  const number = { type: 'string' }
  const versions = { '1.0.0': { number }, '1.1.0': { number }, '2.0.0': { number, account: { type: 'string' } } }
  for (const [version, properties] of Object.entries(versions))
    await server.api('POST /v1/tools', { manifests: [manifest('billing.get_invoice', version, properties)] })
  return server
}

/** A reverse proxy that serves each server under a path of its own, and nothing else. */
export async function startProxy(servers: Record<string, string>) {
  return startService(({ method, url, headers, bytes }, response) => {
    const [, name, path] = /^\/(\w+)(\/.*)/.exec(url) ?? []
    if (!servers[name]) return reply(response, 404)
    return request(servers[name] + path, { method, headers }, (answer) => {
      answer.pipe(response.writeHead(answer.statusCode!, answer.headers))
    })
      .on('error', () => response.destroy())
      .end(bytes)
  })
}

export async function signIn(page, url, token) {
  await page.goto(url)
  await page.getByLabel('Token').fill(token)
  await page.keyboard.press('Enter')
  await page.getByRole('navigation', { name: 'Console' }).waitFor()
}

/** Waits for what the operator reads, with all white space as one blank. */
export function textOf(locator: Locator) {
  return expect.poll(async () => (await locator.allInnerTexts()).join(' ').replaceAll(/\s+/g, ' '))
}

/** Goes to an address as Back and Forward do, which costs no new load of the page. */
export async function visit(page, path) {
  await page.evaluate(`history.pushState(null, '', ${JSON.stringify(path)}); dispatchEvent(new Event('popstate'))`)
}
