import { isUtf8 } from 'node:buffer'
import { once } from 'node:events'
import { createRequire } from 'node:module'
import { dirname, join } from 'node:path'
import { parseJson } from '../../base/json.ts'
import { parseYamlDocument } from './yaml.ts'

/** Up to this length, YAML is parsed sooner than a thread starts. */
const MAX_INLINE_YAML = 2 ** 18

/** The value in a JSON or YAML file. Throws for one that is neither. */
export async function parseDocument(bytes: Buffer, signal?: AbortSignal): Promise<unknown> {
  if (!isUtf8(bytes)) throw new Error('This is not UTF-8 text. Save it as UTF-8.')
  const text = new TextDecoder().decode(bytes)
  if (/^\s*\{\s*"/.test(text)) return parseJson(text)
  if (text.length <= MAX_INLINE_YAML) return parseYamlDocument(text)
  const { Worker } = await import('node:worker_threads')
  const root = dirname(createRequire(import.meta.url).resolve('toolcrib/package.json'))
  const worker = new Worker(join(root, 'dist/yaml-worker.js'), { workerData: text, execArgv: [] })
  try {
    const messages: unknown[] = await once(worker, 'message', { signal })
    return messages[0]
  } finally {
    await worker.terminate()
  }
}
