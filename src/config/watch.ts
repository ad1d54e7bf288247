import { statSync } from 'node:fs'
import { dirname, resolve } from 'node:path'
import { globSync } from 'tinyglobby'
import { ToolcribError } from '../base/errors.ts'
import { loadConfigFile, type LoadedConfig } from './load.ts'

const POLL_MS = 250
const RETRY_MS = 2000

export interface ConfigWatcher {
  take(config: LoadedConfig): Promise<void>
  /** Called again for as long as the fault lasts. */
  refuse(error: unknown): void
}

/**
 * Loads the config again whenever it or a manifest changes. It polls, because editors and Kubernetes replace files
 * in ways that events miss, and waits for the files to be still, because one that is half written may be valid.
 */
export function watchConfig(first: LoadedConfig & { file: string }, watcher: ConfigWatcher): () => void {
  let paths = pathsOf(first)
  let taken = fingerprint(paths)
  // An edit that was made while the process started may have come after the loading.
  const isFresh = (file: string): boolean =>
    (statSync(file, { throwIfNoEntry: false })?.ctimeMs ?? 0) > performance.timeOrigin
  let retryAt = first.files.some(isFresh) ? 0 : Infinity
  let last = taken
  const timer = setTimeout(() => void check(), POLL_MS).unref()
  let watching = true

  async function check(): Promise<void> {
    const now = fingerprint(paths)
    const began = performance.now()
    if ((now !== taken || began >= retryAt) && now === last) {
      taken = now
      retryAt = Infinity
      try {
        const config = await loadConfigFile(first.file)
        await watcher.take(config)
        paths = pathsOf(config)
      } catch (error) {
        watcher.refuse(error)
        // The cure may be in the store, or in a new manifest that is not watched until it has loaded.
        // Loading again must take little of the process's time, but waiting for a store that hangs takes none.
        const busyMs = error instanceof ToolcribError && error.kind === 'unavailable' ? 0 : performance.now() - began
        retryAt = performance.now() + Math.max(RETRY_MS, 20 * busyMs)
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
  const trees = (config.manifests ?? []).flatMap((pattern) =>
    pattern.startsWith('!') ? [] : [dirname(pattern), `${pattern}/**`],
  )
  const branches = globSync(
    trees.filter((tree) => tree !== '.'),
    { cwd: baseDir, absolute: true, onlyDirectories: true, expandDirectories: false, ignore: '**/node_modules/**' },
  )
  return [...new Set([...files, ...folders, ...roots, ...branches])]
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
