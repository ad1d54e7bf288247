import { statSync } from 'node:fs'
import { dirname, resolve } from 'node:path'
import { loadConfigFile, type LoadedConfig } from './load.ts'

const POLL_MS = 250

export interface ConfigWatcher {
  take(config: LoadedConfig): Promise<void>
  /** Returns whether to try the same file again, as when only the store was away. */
  refuse(error: unknown): boolean
}

/**
 * Loads the config again whenever it or a manifest changes. It polls, because editors and Kubernetes replace files
 * in ways that events miss, and waits for the files to be still, because one that is half written may be valid.
 */
export function watchConfig(first: LoadedConfig & { file: string }, watcher: ConfigWatcher): () => void {
  let paths = pathsOf(first)
  let taken = fingerprint(paths)
  let last = taken
  const timer = setTimeout(() => void check(), POLL_MS).unref()
  let watching = true

  async function check(): Promise<void> {
    const now = fingerprint(paths)
    if (now !== taken && now === last) {
      taken = now
      try {
        const config = await loadConfigFile(first.file)
        await watcher.take(config)
        paths = pathsOf(config)
      } catch (error) {
        if (watcher.refuse(error)) taken = ''
      }
    }
    last = now
    if (watching) timer.refresh()
  }

  return () => {
    watching = false
    clearTimeout(timer)
  }
}

// A folder's time changes when a manifest is added to it.
function pathsOf({ file, files, baseDir, config }: LoadedConfig): string[] {
  const folders = files.filter((each) => each !== file).map((manifest) => dirname(manifest))
  const roots = (config.manifests ?? []).map((pattern) => resolve(baseDir, dirname(pattern.replace(/[*?[{].*/, '_'))))
  return [...new Set([...files, ...folders, ...roots])]
}

function fingerprint(paths: readonly string[]): string {
  return paths.map(stateOf).join()
}

function stateOf(path: string): string {
  try {
    const { ino, size, ctimeMs } = statSync(path)
    return `${ino} ${size} ${ctimeMs}`
  } catch {
    return 'unreadable'
  }
}
