import { execFile, execFileSync, spawn, type ChildProcess } from 'node:child_process'
import { once } from 'node:events'
import { chownSync, existsSync, mkdtempSync, readdirSync, rmSync } from 'node:fs'
import { createServer, type AddressInfo } from 'node:net'
import { tmpdir } from 'node:os'
import { delimiter, join } from 'node:path'
import { setTimeout as sleep } from 'node:timers/promises'
import { promisify } from 'node:util'
import pg from 'pg'

const DEBIAN = '/usr/lib/postgresql'

/** The folder of PostgreSQL's server programs, if they are installed. */
export const POSTGRES_BIN = [
  ...(process.env.PATH ?? '').split(delimiter),
  ...(existsSync(DEBIAN) ? readdirSync(DEBIAN).map((version) => join(DEBIAN, version, 'bin')) : []),
].find((folder) => existsSync(join(folder, 'initdb')) && existsSync(join(folder, 'postgres')))

export async function freePort(): Promise<number> {
  const server = createServer().listen(0, '127.0.0.1')
  await once(server, 'listening')
  const { port } = server.address() as AddressInfo
  await once(server.close(), 'close')
  return port
}

// PostgreSQL refuses to run as root.
function unprivileged(): { uid?: number; gid?: number } {
  if (process.getuid?.() !== 0) return {}
  const id = (flag: string) => Number(execFileSync('id', [flag, 'nobody'], { encoding: 'utf8' }))
  return { uid: id('-u'), gid: id('-g') }
}

/** A throwaway cluster on loopback. Without `durable` it does not wait for the disk. */
export async function startPostgres({ durable = false } = {}) {
  if (!POSTGRES_BIN) throw new Error('PostgreSQL is not installed.')
  const program = (name: string) => join(POSTGRES_BIN, name)
  const folder = mkdtempSync(join(tmpdir(), 'toolcrib-postgres-'))
  const user = { ...unprivileged(), cwd: folder }
  if (user.uid !== undefined && user.gid !== undefined) chownSync(folder, user.uid, user.gid)
  const setup = ['-D', folder, '-U', 'postgres', '-A', 'trust', '-E', 'UTF8', '--no-locale', '--no-sync']
  await promisify(execFile)(program('initdb'), setup, user)
  const port = await freePort()
  const urlOf = (database: string) => `postgres://postgres@127.0.0.1:${port}/${database}`
  let server: ChildProcess | undefined
  let databases = 0
  const abandon = () => server?.kill('SIGQUIT')
  process.once('exit', abandon)

  async function run(statement: string): Promise<void> {
    const client = new pg.Client(urlOf('postgres')).on('error', () => {})
    await client.connect()
    await client.query(statement).finally(() => client.end())
  }

  async function start(): Promise<void> {
    const settings = ['listen_addresses=127.0.0.1', 'unix_socket_directories=', `fsync=${durable}`, `port=${port}`]
    const args = ['-D', folder, ...settings.flatMap((setting) => ['-c', setting])]
    server = spawn(program('postgres'), args, { ...user, stdio: 'ignore' })
    for (const deadline = Date.now() + 30_000; ; await sleep(25)) {
      try {
        return await run('select')
      } catch (error) {
        if (Date.now() > deadline || server.exitCode !== null) throw error
      }
    }
  }

  /** Stops as in a crash: no checkpoint, and no goodbye to clients. */
  async function stop(): Promise<void> {
    if (server?.exitCode === null && server.kill('SIGQUIT')) await once(server, 'exit')
    server = undefined
  }

  await start()
  return {
    port,
    start,
    stop,
    /** The URL of a new, empty database. */
    async createDatabase(): Promise<string> {
      const name = `test_${++databases}`
      await run(`create database ${name}`)
      return urlOf(name)
    },
    async destroy(): Promise<void> {
      await stop()
      process.off('exit', abandon)
      rmSync(folder, { recursive: true, force: true })
    },
  }
}
