import { isUtf8 } from 'node:buffer'
import { once } from 'node:events'
import { parseJson } from '../../base/json.ts'
import { workerScript } from '../../base/worker-script.ts'
import { parseYamlDocument } from './yaml.ts'

/** Up to this length, YAML is parsed sooner than a thread starts. */
const MAX_INLINE_YAML = 2 ** 18

/** The value in a JSON or YAML file. Throws for one that is neither. */
export async function parseDocument(bytes: Buffer, signal?: AbortSignal): Promise<unknown> {
  if (!isUtf8(bytes)) throw new Error('This is not UTF-8 text. Save it as UTF-8.')
  const text = new TextDecoder().decode(bytes)
  if (/^\s*\{\s*"/.test(text)) return parseJson(text)
  // In a user's bundle there is no script, and calls wait while a large document is parsed.
  const script = text.length > MAX_INLINE_YAML && workerScript('yaml-worker')
  if (!script) return parseYamlDocument(text)
  const { Worker } = await import('node:worker_threads')
  const worker = new Worker(script, { workerData: text, execArgv: [] })
  try {
    const messages: unknown[] = await once(worker, 'message', { signal })
    return messages[0]
  } finally {
    await worker.terminate()
  }
}
