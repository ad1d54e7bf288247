import { type ChildProcess, type ChildProcessWithoutNullStreams, spawn } from 'node:child_process'
import { once } from 'node:events'
import crossSpawn from 'cross-spawn'
import { waitAtMost } from '../../base/wait.ts'
import type { StdioSpec } from '../../registry/specs/source.ts'

const WINDOWS = process.platform === 'win32'

const WINDOWS_GRACE_MS = 2000

const INHERITED = WINDOWS
  ? 'APPDATA COMSPEC HOMEDRIVE HOMEPATH LOCALAPPDATA PATH PATHEXT PROCESSOR_ARCHITECTURE PROGRAMFILES SYSTEMDRIVE SYSTEMROOT TEMP USERNAME USERPROFILE'
  : 'HOME LANG LC_ALL LOGNAME PATH SHELL TERM TMPDIR TZ USER'

/**
 * Runs beside each child, and ends its tree when its own input closes, which the system does however toolcrib ends.
 * It holds the child's input open (as file 3) until it has found the descendants that left the process group.
 */
const WATCHDOG = `
descendants() { for pid in $(cat /proc/$1/task/*/children || pgrep -P $1); do echo $pid; descendants $pid; done; }
running() { for pid; do kill -s 0 -- $pid && return; done; }
settle() { ticks=$1; shift; while running "$@" && [ $((ticks -= 1)) -gt 0 ]; do sleep 0.02; done; }
read -r _
tree="-$1 $(descendants $1)"
exec 3>&-
settle 25 $1
kill -s TERM -- $tree
settle 50 $tree
kill -s KILL -- $tree
`

/** A command that can be ended together with every process that it started. */
export class Child {
  readonly process: ChildProcessWithoutNullStreams
  readonly #exited: Promise<unknown>
  readonly #watchdog: { readonly process: ChildProcess; readonly exited: Promise<unknown> } | undefined
  #ending: Promise<void> | undefined

  constructor({ command, args = [], env }: StdioSpec, cwd: string) {
    const inherited = Object.fromEntries(INHERITED.split(' ').map((name) => [name, process.env[name]]))
    const options = { cwd, env: { ...inherited, ...env }, detached: !WINDOWS, windowsHide: true }
    this.process = crossSpawn(command, args, options) as ChildProcessWithoutNullStreams
    this.#exited = exitOf(this.process)
    const { pid, stdin } = this.process
    if (pid === undefined || WINDOWS) return
    const watchdog = spawn('/bin/sh', ['-c', WATCHDOG, 'toolcrib-watchdog', String(pid)], {
      detached: true,
      stdio: ['pipe', 'ignore', 'ignore', stdin],
      cwd: '/',
      env: { PATH: `/usr/bin:/bin:${process.env.PATH}` },
    })
    this.#watchdog = { process: watchdog, exited: exitOf(watchdog) }
  }

  /** Closes the child's input, then sends its tree SIGTERM, then SIGKILL. */
  end(): Promise<void> {
    return (this.#ending ??= this.#end())
  }

  async #end(): Promise<void> {
    const { pid, stdin, stdout, stderr } = this.process
    if (pid === undefined) return
    stdin.destroy()
    this.#watchdog?.process.stdin?.destroy()
    // Windows has no signal that asks a process to end, so the end of its input is its only notice.
    await (this.#watchdog?.exited ?? waitAtMost(WINDOWS_GRACE_MS, this.#exited))
    // What is left where there is no shell to run a watchdog.
    if (this.process.exitCode === null && this.process.signalCode === null) await forceEnd(pid)
    await waitAtMost(1000, this.#exited)
    stdout.destroy()
    stderr.destroy()
  }
}

/** Also resolves if the process could not be started. */
function exitOf(child: ChildProcess): Promise<unknown> {
  return once(child, 'exit').catch(() => {})
}

async function forceEnd(pid: number): Promise<void> {
  try {
    if (WINDOWS) await exitOf(spawn('taskkill', ['/pid', String(pid), '/t', '/f']))
    else process.kill(-pid, 'SIGKILL')
  } catch {
    // It has just ended.
  }
}
