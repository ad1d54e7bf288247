import { existsSync } from 'node:fs'
import { createRequire } from 'node:module'
import { dirname, join } from 'node:path'

/** The built script of a worker thread. Nothing inside a user's bundle, which leaves such scripts behind. */
export function workerScript(name: 'model-worker' | 'script-worker' | 'yaml-worker'): string | undefined {
  try {
    const script = join(dirname(createRequire(import.meta.url).resolve('toolcrib/package.json')), 'dist', `${name}.js`)
    return existsSync(script) ? script : undefined
  } catch {
    return undefined
  }
}
