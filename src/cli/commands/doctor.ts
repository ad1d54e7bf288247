import { messageOf } from '../../base/errors.ts'
import { examine, type Diagnosis } from '../../operations/monitoring/diagnosis.ts'
import { keysOf } from '../../server/keys.ts'
import type { Outcome } from '../action.ts'
import { loadConfig } from '../config-file.ts'
import { DataFolder, type StoreOptions } from '../data-folder.ts'
import { oneLine, paint, plain, type Style } from '../output.ts'
import { storedCatalog } from '../stored-catalog.ts'

const STYLES: Readonly<Record<Diagnosis['level'], Style>> = { ok: 'green', warning: 'yellow', error: 'red' }

export async function doctor(options: StoreOptions): Promise<Outcome> {
  const config = await loadConfig(options)
  const folder = new DataFolder(options)
  const findings = await examine(await storedCatalog(options), config, folder.path)
  try {
    keysOf(config, { adminToken: process.env.TOOLCRIB_ADMIN_TOKEN ?? '', onLoopback: true })
  } catch (error) {
    findings.push({ level: 'error', subject: 'tokens', message: messageOf(error) })
  }
  const lines = findings.map(
    ({ level, subject, message }) =>
      `${paint(STYLES[level], level.padEnd(7))} ${oneLine(subject)}: ${plain(message).trimEnd().replaceAll('\n', '\n        ')}`,
  )
  const failed = findings.some(({ level }) => level === 'error')
  return { data: { ok: !failed, findings }, text: lines.join('\n'), failed }
}
