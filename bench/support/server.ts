import { spawn } from 'node:child_process'
import { once } from 'node:events'
import { mkdtempSync, readFileSync, rmSync, writeFileSync } from 'node:fs'
import { tmpdir } from 'node:os'
import { join } from 'node:path'
import { createInterface } from 'node:readline'
import { setTimeout as sleep } from 'node:timers/promises'
import { createApi } from '../../src/client/api.ts'
import type { Api } from '../../src/operations/table.ts'

export const CLI = join(import.meta.dirname, '../../dist/cli.js')
export const ADMIN_TOKEN = 'admin-token-for-benchmarks'

export interface BenchServer {
  readonly url: string
  readonly pid: number
  readonly api: Api
  /** When the process was started, by `performance.now()`. */
  readonly began: number
  /** From starting the process to the first 200 from /readyz. */
  readonly startMs: number
  residentMb(): number
  /** The CPU time that its main thread has used, which a busy machine changes less than it does wall time. */
  threadMs(): number
  stop(): Promise<void>
}

/** A folder with this config in it, removed when the benchmark ends. */
export function folderWith(config: object): string {
  const folder = mkdtempSync(join(tmpdir(), 'toolcrib-bench-'))
  process.on('exit', () => rmSync(folder, { recursive: true, force: true }))
  writeFileSync(join(folder, 'toolcrib.yaml'), JSON.stringify(config))
  return folder
}

/** Starts the built command. */
export async function serve(folder: string, nodeOptions: readonly string[] = []): Promise<BenchServer> {
  const began = performance.now()
  const env = { ...process.env, TOOLCRIB_ADMIN_TOKEN: ADMIN_TOKEN, TOOLCRIB_LOG: 'error' }
  const child = spawn(process.execPath, [...nodeOptions, CLI, 'serve', '--port', '0', '--json'], {
    cwd: folder,
    env,
    stdio: ['ignore', 'pipe', 'inherit'],
  })
  const kill = (): boolean => child.kill()
  process.on('exit', kill)
  const [line] = (await once(createInterface(child.stdout), 'line')) as [string]
  const { url } = JSON.parse(line) as { url: string }
  while (!(await fetch(`${url}/readyz`)).ok) await sleep(10)
  return {
    url,
    pid: child.pid!,
    api: createApi({ url, token: ADMIN_TOKEN }),
    began,
    startMs: performance.now() - began,
    residentMb: () => Number(/VmRSS:\s*(\d+)/.exec(readFileSync(`/proc/${child.pid}/status`, 'utf8'))?.[1]) / 1024,
    threadMs: () => Number.parseInt(readFileSync(`/proc/${child.pid}/schedstat`, 'utf8')) / 1e6,
    async stop() {
      process.off('exit', kill)
      kill()
      await once(child, 'exit')
    },
  }
}
