import { spawn } from 'node:child_process'
import { once } from 'node:events'
import { readFileSync, renameSync, writeFileSync } from 'node:fs'
import { join } from 'node:path'
import { onTestFinished } from 'vitest'
import { ROOT } from './needs.ts'
import { scratchFolder } from './scratch.ts'

/** What a tool does when called. By default it answers with the JSON text of `{ tool, arguments }`. */
interface Behaviour {
  result?: object
  /** The result's JSON text, sent as it is. */
  rawResult?: string
  /** A text result of this length. */
  characters?: number
  error?: { code: number; message: string; data?: unknown }
  delayMs?: number
  hang?: boolean
  exit?: number
  /** How many progress notifications come first, `stepMs` apart. */
  progress?: number
  stepMs?: number
  /** Logs one message at each of these levels. */
  log?: string[]
  /** Asks the client this, and answers with the JSON text of what the client said. */
  ask?: { method: string; params?: object }
  stdout?: string
  /** Written `times` times. */
  stderr?: string
  times?: number
  /** On HTTP: answers with this status, or drops the connection. */
  status?: number
  drop?: boolean
}

export interface UpstreamScript {
  /** Default: modern. */
  revision?: 'modern' | 'legacy' | 'both'
  /** Refuses every request, and says that it speaks only these revisions. */
  speaks?: string[]
  /** MCP tools; `inputSchema` defaults to any object. */
  tools?: ({ does?: Behaviour; [key: string]: unknown } | null)[]
  /** What it reports as its own version. */
  version?: string
  pageSize?: number
  cursors?: 'endless' | 'repeating'
  instructions?: string
  capabilities?: object
  /** Fixed results, by method. */
  answers?: Record<string, object>
  /** What is sent when the script changes. Default: that the tools changed. */
  announce?: { method: string; params?: object }[]
  /** Methods that it never answers, and that it does not know. */
  ignores?: string[]
  lacks?: string[]
  exitsOn?: string
  /** Writes this to stderr and exits at start. */
  crash?: string
  /** Outlives its input and SIGTERM, and starts children that do too; or only they do. */
  stubborn?: boolean | 'children'
  /** On legacy HTTP: gives session ids. A new `epoch` forgets them all, and answers `lostStatus` (404). */
  stateful?: boolean
  epoch?: number
  lostStatus?: number
  /** On HTTP: the Authorization header that it requires, and the path that it redirects to. */
  authorization?: string
  movedTo?: string
}

/**
 * A scripted MCP server. `mcp` is what goes in a source's config. On stdio (the default) whoever connects starts the
 * process; on HTTP it runs until the test ends.
 */
export async function startUpstream({
  transport = 'stdio',
  ...first
}: UpstreamScript & { transport?: 'stdio' | 'http' | 'sse' } = {}) {
  let script: UpstreamScript = {
    tools: [{ name: 'echo' }],
    ...(transport === 'sse' && { revision: 'legacy' }),
    ...first,
  }
  const folder = scratchFolder({ 'script.json': JSON.stringify(script), journal: '' })
  const args = [join(ROOT, 'test/fixtures/upstream.js'), folder, transport]
  let port = '0'
  let stop = async () => {}

  async function start() {
    const server = spawn(process.execPath, [...args, port], { stdio: ['pipe', 'pipe', 'inherit'] })
    const exited = once(server, 'exit')
    stop = async () => {
      server.kill('SIGKILL')
      await exited
    }
    port = String((await once(server.stdout, 'data'))[0]).trim()
  }

  /** Each message that arrived, with `pid`, `raw` and on HTTP `headers`; and `{ started }` and `{ hungUp }` entries. */
  function journal(): any[] {
    const lines = readFileSync(join(folder, 'journal'), 'utf8').split('\n').slice(0, -1)
    return lines.map((line) => JSON.parse(line))
  }

  if (transport !== 'stdio') {
    onTestFinished(() => stop())
    await start()
  }
  return {
    mcp: transport === 'stdio' ? { command: process.execPath, args } : { url: `http://127.0.0.1:${port}/mcp` },
    journal,
    received: (method: string) => journal().filter((entry) => entry.method === method),
    starts: () => journal().filter((entry) => entry.started),
    /** Holds for the next request, and is announced to those who listen. */
    update(changes: UpstreamScript) {
      script = { ...script, ...changes }
      writeFileSync(join(folder, 'next.json'), JSON.stringify(script))
      renameSync(join(folder, 'next.json'), join(folder, 'script.json'))
    },
    /** On HTTP: kills the server, and starts it again on the same port. */
    stop: () => stop(),
    start,
  }
}
