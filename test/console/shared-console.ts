import { mkdtempSync, rmSync } from 'node:fs'
import { tmpdir } from 'node:os'
import { join } from 'node:path'
import { afterAll, expect, onTestFinished, type TestContext } from 'vitest'
import { silentLogger } from '../../src/base/logger.ts'
import { createApi } from '../../src/client/api.ts'
import { loadConfigObject } from '../../src/config/load.ts'
import { registerFunctions } from '../../src/operations/releases/local-functions.ts'
import { startServer } from '../../src/server/server.ts'
import { ADMIN_TOKEN } from '../support/server.ts'
import { useBrowser, visit } from './support.ts'

/** One server in this process and one browser, for all the tests of a file or suite. Each test keeps to a namespace of its own. */
export function useSharedConsole(config: object = {}) {
  const newPage = useBrowser()
  let started: ReturnType<typeof start> | undefined
  afterAll(async () => (await started)?.close())

  async function start() {
    const dataDir = mkdtempSync(join(tmpdir(), 'toolcrib-'))
    const server = await startServer({
      config: await loadConfigObject(config, dataDir),
      host: '127.0.0.1',
      port: 0,
      store: join(dataDir, 'store.db'),
      dataDir,
      adminToken: ADMIN_TOKEN,
      logger: silentLogger,
    })
    return { server, close: () => server.close().then(() => rmSync(dataDir, { recursive: true })) }
  }

  return async (context: TestContext) => {
    const page = await newPage(context)
    const { url, core } = (await (started ??= start())).server
    const apiAs = (token: string, headers?: Record<string, string>) => createApi({ url, token, headers })
    const api = apiAs(ADMIN_TOKEN)
    await page.clock.install()
    return {
      page,
      url,
      core,
      api,
      apiAs,
      dialog: page.getByRole('dialog'),
      main: page.locator('main'),
      button: (name: string) => page.getByRole('button', { name, exact: true }),
      region: (name: string) => page.getByRole('region', { name, exact: true }),
      register: (...tools: any[]) => registerFunctions(core, tools),
      /** Makes a consumer, and gives the API as it. */
      consumer: async (name: string, spec: object, grant: object = {}) => {
        await api('PUT /v1/consumers/{name}', { name, spec })
        onTestFinished(async () => {
          await api('DELETE /v1/consumers/{name}', { name })
        })
        const { token, id } = await api('POST /v1/tokens', { grant: { consumer: name, ...grant } })
        return Object.assign(apiAs(token), { token, id })
      },
      /** Signs in, and shows a page. */
      open: async (path: string, token = ADMIN_TOKEN) => {
        const { code } = await apiAs(token)('POST /v1/sign-in-links', {})
        await page.goto(`${url}${path}#code=${code}`)
        await page.locator('aside .state').waitFor()
      },
      visit: (path: string) => visit(page, path),
      /** Waits for what a page shows once it has asked for news, without the seconds that lie between its questions. */
      soon: (locator: ReturnType<typeof page.locator>) =>
        expect.poll(async () => {
          await page.clock.fastForward(3000)
          return (await locator.allInnerTexts()).join(' ').replaceAll(/\s+/g, ' ')
        }),
    }
  }
}
