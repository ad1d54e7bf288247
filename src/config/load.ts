import { existsSync, statSync } from 'node:fs'
import { dirname, resolve } from 'node:path'
import { isJsonObject } from '../base/json.ts'
import { formatPath, type Path } from '../base/problems.ts'
import type { Manifest } from '../registry/specs/manifest.ts'
import { checkDocument, configError, type Written } from './check-document.ts'
import { type Config, configSpec } from './config.ts'
import { clientEntriesIn, conflictsIn, doubtsAbout, reservedKeysIn } from './cross-checks.ts'
import { readTextFile, shownPath } from './text-file.ts'
import type { Environment } from './variables.ts'

export interface LoadedConfig {
  /** Its variables are not filled in. */
  readonly config: Config
  /** What to fill them from: the process's environment, over the config's `envFile`. */
  readonly env: Environment
  /** Relative paths start here. */
  readonly baseDir: string
  readonly file?: string
  /** When the file was last written. It only tells one loading of it from the next. */
  readonly savedAt?: number
  readonly manifests: Manifest[]
  /** The files to watch: the config, its `envFile` and its manifests. */
  readonly files: string[]
  /** Likely mistakes that stop nothing, each with its place. Show them to the operator. */
  readonly warnings: string[]
  /** Such as `toolcrib.yaml:12: consumers.a.token`. */
  readonly locate: (path: Path) => string
  /** Where one of `manifests` was written, such as `tools/stock.yaml:1`. */
  readonly locateManifest: (manifest: Manifest) => string
}

/** Reads toolcrib.yaml, or the same in JSON, and its manifests. Throws an error that lists every problem. */
export async function loadConfigFile(file: string): Promise<LoadedConfig> {
  const path = resolve(file)
  const loaded = await load(await parseConfigText(readTextFile(path), shownPath(path)), dirname(path))
  return { ...loaded, file: path, savedAt: statSync(path).mtimeMs, files: [path, ...loaded.files] }
}

/** The same for a config that is given in code. */
export function loadConfigObject(options: unknown, baseDir: string): Promise<LoadedConfig> {
  // In code 1.10 is already 1.1, so a number stands for text only where it is no version.
  const spellingOf = (path: Path): string | undefined => {
    if (!['args', 'env', 'headers'].includes(String(path.at(-2)))) return undefined
    const value = path.reduce((holder, key) => (holder as Record<PropertyKey, unknown>)[key], options)
    return typeof value === 'number' || typeof value === 'boolean' ? String(value) : undefined
  }
  return load({ value: options, locate: formatPath, spellingOf }, resolve(baseDir))
}

export async function parseConfigText(text: string, name: string): Promise<Written> {
  const { parseOneDocument } = await import('./documents.ts')
  // An editor empties a file before it writes it, and a reload at that moment must not remove everything.
  const document = parseOneDocument(text, name, 'For no settings, write {}.')
  if (!isJsonObject(document.value)) return document
  // A section whose entries are all commented out.
  const sections = Object.entries(document.value).filter(([, section]) => section !== null)
  return { ...document, value: Object.fromEntries(sections) }
}

async function load(written: Written, baseDir: string): Promise<LoadedConfig> {
  const pasted = clientEntriesIn(written.value)
  if (pasted.length > 0) throw configError(written, pasted)
  const checked = checkDocument(configSpec, written)
  const problems = [...reservedKeysIn(written.value), ...(checked.ok ? conflictsIn(checked.value) : checked.problems)]
  if (!checked.ok || problems.length > 0) throw configError(written, problems)

  const config = checked.value
  const patterns = config.manifests ?? []
  const { manifests, files, unmatched } =
    patterns.length > 0
      ? await (await import('./manifests.ts')).readManifests(patterns, baseDir)
      : { manifests: [], files: [], unmatched: [] }
  const doubts = unmatched.map((pattern) => ({
    path: ['manifests', patterns.indexOf(pattern)],
    message: `${JSON.stringify(pattern)} matches no YAML or JSON file in ${baseDir}.`,
  }))
  const envFile = config.envFile === undefined ? undefined : resolve(baseDir, config.envFile)
  const hasEnvFile = envFile !== undefined && existsSync(envFile)
  if (envFile && !hasEnvFile) doubts.push({ path: ['envFile'], message: `There is no file ${shownPath(envFile)}.` })
  const places = new Map(manifests.map(({ manifest, where }) => [manifest, where]))
  return {
    config,
    env: hasEnvFile ? await environmentWith(envFile) : process.env,
    baseDir,
    manifests: [...places.keys()],
    files: envFile ? [envFile, ...files] : files,
    warnings: [...doubts, ...doubtsAbout(config)].map(({ path, message }) => `${written.locate(path)}: ${message}`),
    locate: written.locate,
    locateManifest: (manifest) => places.get(manifest)?.() ?? manifest.id,
  }
}

async function environmentWith(envFile: string): Promise<Environment> {
  // Node 20's own parser loses the variable that follows a line of spaces or an indented comment.
  const { parse: parseEnv } = await import('dotenv')
  const set = Object.entries(process.env).filter(([, value]) => value)
  return { ...parseEnv(readTextFile(envFile)), ...Object.fromEntries(set) }
}
