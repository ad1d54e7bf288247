import { spawn } from 'node:child_process'
import { ROOT } from './needs.ts'

/** The built command: `npm test` builds it first. */
export const CLI = `${ROOT}dist/cli.js`

interface Options {
  cwd?: string
  env?: Record<string, string | undefined>
}

// What the machine that runs the tests has set must not reach the command.
const OUTSIDE = /^(?:TOOLCRIB_|GITHUB_|FORCE_COLOR$|NO_COLOR$)/

/** Starts the command and leaves it running. The caller ends it. */
export function spawnCli(args: readonly string[], { cwd, env }: Options = {}) {
  const inherited = Object.fromEntries(Object.entries(process.env).filter(([name]) => !OUTSIDE.test(name)))
  return spawn(process.execPath, [CLI, ...args], { cwd, env: { ...inherited, ...env } })
}

/** Runs the command to its end. `json` is its standard output, parsed. */
export async function runCli(args: readonly string[], options: Options & { input?: string } = {}) {
  const child = spawnCli(args, options)
  let stdout = ''
  let stderr = ''
  child.stdout.setEncoding('utf8').on('data', (chunk) => (stdout += chunk))
  child.stderr.setEncoding('utf8').on('data', (chunk) => (stderr += chunk))
  child.stdin.on('error', () => {}).end(options.input)
  const code = await new Promise<number | null>((resolve, reject) => child.on('close', resolve).on('error', reject))
  return {
    code,
    stdout,
    stderr,
    get json() {
      return JSON.parse(stdout)
    },
  }
}
