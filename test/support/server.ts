import { once } from 'node:events'
import { writeFileSync } from 'node:fs'
import { join } from 'node:path'
import { createInterface } from 'node:readline'
import { expect, onTestFinished } from 'vitest'
import { createApi } from '../../src/client/api.ts'
import { runCli, spawnCli } from './cli.ts'
import { scratchFolder } from './scratch.ts'

export const ADMIN_TOKEN = 'admin-token-for-tests'

interface Options {
  /** The folder of an earlier server, to start again on its data. */
  folder?: string
  files?: Record<string, string>
  env?: Record<string, string | undefined>
  args?: string[]
}

/** Starts the built command on a config, and waits until it is ready. It is stopped when the test ends. */
export async function startServer(config: object | string, options: Options = {}) {
  const folder = options.folder ?? scratchFolder(options.files)
  const writeConfig = (next: object | string) =>
    writeFileSync(join(folder, 'toolcrib.yaml'), typeof next === 'string' ? next : JSON.stringify(next, null, 2))
  writeConfig(config)

  const env = { TOOLCRIB_ADMIN_TOKEN: ADMIN_TOKEN, ...options.env }
  const child = spawnCli(['serve', '--port', '0', '--json', ...(options.args ?? [])], { cwd: folder, env })
  const exited = once(child, 'exit')
  let log = ''
  child.stderr.setEncoding('utf8').on('data', (chunk) => (log += chunk))
  const stop = async (signal: NodeJS.Signals = 'SIGTERM') => {
    if (child.exitCode === null && child.signalCode === null) child.kill(signal)
    return (await exited)[0] as number | null
  }
  onTestFinished(async () => {
    await stop()
  })

  const died = exited.then(() => Promise.reject(new Error(`The server ended:\n${log}`)))
  const [line] = await Promise.race([once(createInterface(child.stdout), 'line'), died])
  const { url } = JSON.parse(line) as { url?: string }
  if (!url) throw new Error(`The server did not start:\n${line}\n${log}`)
  await expect.poll(async () => (await fetch(`${url}/readyz`)).status, { timeout: 45_000 }).toBe(200)

  return {
    url,
    folder,
    child,
    stop,
    writeConfig,
    log: () => log,
    /** The HTTP API, as the admin. */
    api: createApi({ url, token: ADMIN_TOKEN }),
    apiAs: (token: string | undefined, headers?: Record<string, string>) => createApi({ url, token, headers }),
    /** The command, which finds the server through the data folder. */
    cli: (...args: string[]) => runCli(args, { cwd: folder, env }),
  }
}
