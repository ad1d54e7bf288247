import { existsSync } from 'node:fs'
import { count } from '../../base/count.ts'
import { readRecordFile, writeRecordFile } from '../../config/record-file.ts'
import { lockFileSpec } from '../../registry/specs/lock.ts'
import type { Outcome } from '../action.ts'
import { badUsage } from '../bad-usage.ts'
import { connectToServer, readPages, type ConnectionOptions } from '../connection.ts'
import { oneLine, paint, table } from '../output.ts'

interface LockOptions extends ConnectionOptions {
  readonly file: string
  readonly check?: boolean
  readonly exact?: boolean
  readonly register?: string
  readonly unregister?: string
  readonly list?: boolean
  readonly reason?: string
}

export async function lock(selectors: string[], options: LockOptions): Promise<Outcome> {
  const { check, register, unregister, list } = options
  if (!check && !list && register === undefined && unregister === undefined) return write(selectors, options)
  if (selectors.length > 0) throw badUsage('Tools are named only to write a lock. Its file is given with --file.')
  if (list) return listLocks(options)
  if (unregister !== undefined) return unregisterLock(unregister, options)

  const { stage, tags, ...saved } = readRecordFile(options.file, lockFileSpec)
  const api = connectToServer({ consumer: saved.consumer, stage, tags, ...options })
  if (register !== undefined) {
    const data = await api('PUT /v1/locks/{label}', { label: register, lock: saved, reason: options.reason })
    const head = data.changed ? paint('green', 'registered') : paint('dim', 'unchanged')
    return { data, text: `${head} the lock "${register}" of ${saved.consumer}` }
  }
  const { holds, tools } = await api('POST /v1/lock/check', { lock: saved })
  const moved = tools.filter(({ status }) => status !== 'same')
  const ok = options.exact ? moved.length === 0 : holds
  const rows = moved.map(({ tool, locked, status, message }) => [`${tool}@${locked}`, status, message])
  const summary = `${options.file} ${ok ? 'holds' : 'no longer holds'}: ${tools.length - moved.length} of ${count(tools.length, 'tool')} as locked.`
  const text = [table(rows), paint(ok ? 'green' : 'red', oneLine(summary))].filter(Boolean).join('\n')
  return { data: { holds: ok, tools }, text, failed: !ok }
}

async function write(selectors: string[], options: LockOptions): Promise<Outcome> {
  // Also refuses to overwrite a file that is no lock.
  const earlier = existsSync(options.file) ? readRecordFile(options.file, lockFileSpec) : undefined
  const kept = !options.consumer || options.consumer === earlier?.consumer ? earlier : undefined
  const { consumer = kept?.consumer, stage = kept?.stage, tags = kept?.tags } = options
  const only = selectors.length > 0 ? selectors : kept?.only
  const { tools, ...about } = await connectToServer({ ...options, consumer, stage, tags })('POST /v1/lock', { only })
  const data = { ...about, stage, tags, tools }
  writeRecordFile(options.file, data)

  const ids = earlier ? [...new Set([...Object.keys(earlier.tools), ...Object.keys(tools)])].sort() : []
  const rows = ids
    .map((id) => [id, earlier?.tools[id]?.version ?? 'none', '→', tools[id]?.version ?? 'none'])
    .filter(([, from, , to]) => from !== to)
  const summary = `${count(Object.keys(tools).length, 'tool')} of ${about.consumer} in ${oneLine(options.file)}`
  return { data, text: [table(rows), `${paint('green', 'locked')} ${summary}`].filter(Boolean).join('\n') }
}

async function unregisterLock(label: string, options: LockOptions): Promise<Outcome> {
  const { file, reason } = options
  const consumer = options.consumer ?? (existsSync(file) ? readRecordFile(file, lockFileSpec).consumer : undefined)
  const data = await connectToServer(options)('DELETE /v1/locks/{label}', { label, consumer, reason })
  return { data, text: `${paint('green', 'unregistered')} the lock "${label}"` }
}

async function listLocks(options: LockOptions): Promise<Outcome> {
  const api = connectToServer(options)
  const all = await readPages((page) => api('GET /v1/locks', page))
  const data = all.filter(({ consumer }) => consumer === (options.consumer ?? consumer))
  const rows = data.map(({ consumer, label, tools, registered, problems }) => [
    consumer,
    label,
    Object.keys(tools).length,
    registered.time,
    problems.length > 0 ? oneLine(`no: ${problems.map(({ tool }) => tool).join(', ')}`, 200) : 'yes',
  ])
  const head = ['CONSUMER', 'LABEL', 'TOOLS', 'REGISTERED', 'HOLDS']
  return { data, text: rows.length > 0 ? table(rows, head) : 'No lock is registered.' }
}
