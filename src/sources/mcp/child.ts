import { type ChildProcess, type ChildProcessWithoutNullStreams, spawn } from 'node:child_process'
import { once } from 'node:events'
import { setTimeout as sleep } from 'node:timers/promises'
import crossSpawn from 'cross-spawn'
import type { StdioSpec } from '../../registry/specs/source.ts'

const WINDOWS = process.platform === 'win32'

const INHERITED = WINDOWS
  ? 'APPDATA COMSPEC HOMEDRIVE HOMEPATH LOCALAPPDATA PATH PATHEXT PROCESSOR_ARCHITECTURE PROGRAMFILES SYSTEMDRIVE SYSTEMROOT TEMP USERNAME USERPROFILE'
  : 'HOME LANG LC_ALL LOGNAME PATH SHELL TERM TMPDIR TZ USER'

const GRACE_MS = 1000

// Waits for its input to close, which the system does however toolcrib ends, and then ends the process group.
const WATCHDOG = 'read -r _; kill -s TERM -- "-$1" && sleep 1 && kill -s KILL -- "-$1"'

/** A command in a process group of its own, so that all that it starts can be ended with it. */
export class Child {
  readonly process: ChildProcessWithoutNullStreams
  readonly #watchdog: ChildProcess | undefined
  #ending: Promise<void> | undefined

  constructor({ command, args = [], env }: StdioSpec, cwd: string) {
    const inherited = Object.fromEntries(INHERITED.split(' ').map((name) => [name, process.env[name]]))
    const options = { cwd, env: { ...inherited, ...env }, detached: !WINDOWS, windowsHide: true }
    this.process = crossSpawn(command, args, options) as ChildProcessWithoutNullStreams
    const { pid } = this.process
    if (pid === undefined || WINDOWS) return
    this.#watchdog = spawn('/bin/sh', ['-c', WATCHDOG, 'toolcrib-watchdog', String(pid)], {
      detached: true,
      stdio: ['pipe', 'ignore', 'ignore'],
      cwd: '/',
      env: { PATH: '/usr/bin:/bin' },
    })
    // An image without a shell has no watchdog; the child then still sees its input close.
    this.#watchdog.on('error', () => {})
  }

  /** Closes the child's input, then sends its group SIGTERM, then SIGKILL. */
  end(): Promise<void> {
    return (this.#ending ??= this.#end())
  }

  async #end(): Promise<void> {
    const { pid, stdin, stdout, stderr } = this.process
    if (pid === undefined) return
    if (WINDOWS) {
      if (isRunning(this.process)) await exitOf(spawn('taskkill', ['/pid', String(pid), '/t', '/f']))
    } else {
      stdin.end()
      await until(() => !isRunning(this.process), GRACE_MS / 2)
      if (signalGroup(pid, 'SIGTERM')) await until(() => !signalGroup(pid, 0), GRACE_MS)
      if (signalGroup(pid, 'SIGKILL')) await until(() => !isRunning(this.process), GRACE_MS)
    }
    for (const pipe of [stdin, stdout, stderr]) pipe.destroy()
    if (this.#watchdog?.kill('SIGKILL')) await exitOf(this.#watchdog)
  }
}

function isRunning({ exitCode, signalCode }: ChildProcess): boolean {
  return exitCode === null && signalCode === null
}

function exitOf(child: ChildProcess): Promise<unknown> {
  return once(child, 'exit').catch(() => {})
}

/** Whether any process of the group was left to get the signal. */
function signalGroup(leader: number, signal: NodeJS.Signals | 0): boolean {
  try {
    return process.kill(-leader, signal)
  } catch {
    return false
  }
}

async function until(condition: () => boolean, limitMs: number): Promise<void> {
  const deadline = Date.now() + limitMs
  while (!condition() && Date.now() < deadline) await sleep(10)
}
