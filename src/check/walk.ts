import { existsSync, readdirSync, readFileSync, statSync } from 'node:fs'
import { dirname, join, relative, sep } from 'node:path'
import ignore, { type Ignore } from 'ignore'

interface Rules {
  readonly folder: string
  readonly patterns: Ignore
}

const NEVER = new Set(['.git', 'node_modules'])

/** The files under an absolute folder whose names fit, less what .gitignore excludes. It needs no repository. */
export function walk(root: string, wanted: RegExp): string[] {
  const files: string[] = []
  const visit = (folder: string, outer: readonly Rules[]): void => {
    const entries = readdirSync(folder, { withFileTypes: true })
    const has = (name: string): boolean => entries.some((entry) => entry.name === name)
    const rules = [...(has('.git') ? [] : outer), ...(has('.gitignore') ? rulesIn(folder) : [])]
    for (const entry of entries) {
      if (NEVER.has(entry.name)) continue
      const path = join(folder, entry.name)
      if (entry.isDirectory()) {
        if (!isIgnored(path, rules, '/')) visit(path, rules)
      } else if (wanted.test(entry.name) && !isIgnored(path, rules, '') && (entry.isFile() || isFile(path))) {
        files.push(path)
      }
    }
  }
  // A folder that was asked for by name is read even where it is ignored, as a checkout made in CI often is.
  visit(
    root,
    rulesAbove(root).filter((rules) => !isIgnored(root, [rules], '/')),
  )
  return files.sort()
}

export function isFile(path: string): boolean {
  return existsSync(path) && statSync(path).isFile()
}

export function posixRelative(from: string, to: string): string {
  return relative(from, to).replaceAll(sep, '/')
}

function rulesIn(folder: string): Rules[] {
  const file = join(folder, '.gitignore')
  return isFile(file) ? [{ folder, patterns: ignore({ ignorecase: false }).add(readFileSync(file, 'utf8')) }] : []
}

/** Up to the root of the repository; outside one, there are none. */
function rulesAbove(start: string): Rules[] {
  const rules: Rules[] = []
  for (let folder = start; !existsSync(join(folder, '.git')); folder = dirname(folder)) {
    if (dirname(folder) === folder) return []
    rules.unshift(...rulesIn(dirname(folder)))
  }
  return rules
}

function isIgnored(path: string, rules: readonly Rules[], suffix: '/' | ''): boolean {
  for (const { folder, patterns } of rules.toReversed()) {
    const { ignored, unignored } = patterns.test(posixRelative(folder, path) + suffix)
    if (ignored || unignored) return ignored
  }
  return false
}
