import { homedir } from 'node:os'
import { basename, delimiter, dirname, resolve, sep } from 'node:path'
import { parse as parseEnv } from 'dotenv'
import { messageOf } from '../../base/errors.ts'
import { canonicalJson } from '../../base/json.ts'
import { parseInput } from '../../base/problems.ts'
import { type SourceSpec, sourceSpec, type StdioSpec } from '../../registry/specs/source.ts'
import { readTextFile } from '../text-file.ts'
import { escapeVariables } from '../variables.ts'
import type { ClientFile } from './client-file.ts'
import { type ClientServer, readClientServer } from './client-server.ts'
import type { SecretFile } from './secret-file.ts'
import { isPlainSetting, looksSecret, variableName } from './secrets.ts'

export interface Imported {
  /** The client's servers, of which the config may have some already. */
  readonly sources: Record<string, SourceSpec>
  /** What the client could use, and what it could not, as tool patterns. */
  readonly granted: string[]
  readonly denied: string[]
  /** Variables that only the client can fill in, so it must hand them to toolcrib; in the client's own syntax. */
  readonly clientEnv: Record<string, string>
  readonly skipped: { readonly name: string; readonly reason: string }[]
  readonly warnings: string[]
}

interface Target {
  /** The config's folder. */
  readonly baseDir: string
  readonly secrets: SecretFile
  /** The sources that the config has so far. */
  readonly existing: Readonly<Record<string, SourceSpec>>
}

/** Turns a client's servers into sources that run the same. One that cannot be is skipped, with the reason. */
export function importServers(client: ClientFile, target: Target): Imported {
  const imported = nothingImported()
  for (const [written, entry] of Object.entries(client.servers)) {
    try {
      const server = readClientServer(entry)
      const reason = client.isOff(written) ? 'It is disabled.' : server.reasonToSkip
      if (reason) {
        imported.skipped.push({ name: written, reason })
        continue
      }
      const convert = (name: string, to: Target, into: Imported): SourceSpec =>
        parseInput(sourceSpec, new ServerImport(name, server, client, to, into).source())
      // A source's name goes into the names of its secrets, so each candidate needs a conversion of its own.
      const [known, same] =
        Object.entries(target.existing).find(([name, spec]) =>
          connectsAlike(spec, convert(name, { ...target, secrets: target.secrets.copy() }, nothingImported())),
        ) ?? []
      const name = known ?? sourceName(written, { ...target.existing, ...imported.sources })
      imported.sources[name] = convert(name, target, imported)
      const namespace = same?.namespace ?? name
      imported.granted.push(...(server.onlyTools ?? ['*']).map((tool) => `${namespace}.${tool}`))
      const hidden = [...server.hiddenTools, ...(client.hiddenTools?.(written) ?? [])]
      imported.denied.push(...hidden.map((tool) => `${namespace}.${tool}`))
      if (server.unknownKeys.length > 0)
        imported.warnings.push(`Not carried over for ${name}: ${server.unknownKeys.join(', ')}.`)
    } catch (error) {
      imported.skipped.push({ name: written, reason: messageOf(error) })
    }
  }
  for (const folder of client.otherProjects)
    imported.warnings.push(`Left out the servers of the project ${folder}. To import them, run this in its folder.`)
  return imported
}

export function nothingImported(): Imported {
  return { sources: {}, granted: [], denied: [], clientEnv: {}, skipped: [], warnings: [] }
}

function connectsAlike(a: SourceSpec, b: SourceSpec): boolean {
  return canonicalJson([a.mcp, a.auth]) === canonicalJson([b.mcp, b.auth])
}

function sourceName(written: string, sources: Record<string, SourceSpec>): string {
  const taken = new Set(Object.entries(sources).flatMap(([name, { namespace = name }]) => [name, namespace]))
  const stem =
    written
      .replace(/[^\w-]+/g, '-')
      .replace(/^[-_]+|[-_]+$/g, '')
      .slice(0, 60) || 'server'
  let name = stem
  for (let number = 2; taken.has(name); number++) name = `${stem}-${number}`
  return name
}

class ServerImport {
  readonly #name: string
  readonly #server: ClientServer
  readonly #client: ClientFile
  readonly #target: Target
  readonly #imported: Imported
  readonly #workspace: string

  constructor(name: string, server: ClientServer, client: ClientFile, target: Target, imported: Imported) {
    this.#name = name
    this.#server = server
    this.#client = client
    this.#target = target
    this.#imported = imported
    this.#workspace = client.workspace ?? target.baseDir
  }

  source(): SourceSpec {
    const { command, timeout } = this.#server
    return { ...(command === undefined ? this.#remote() : { mcp: this.#local(command) }), ...(timeout && { timeout }) }
  }

  #remote(): SourceSpec {
    const { type, url = '', headers, passedHeaders, oauth } = this.#server
    const passed = passedHeaders.map(
      ({ header, prefix, variable }) => [header, prefix + this.#passed(variable)] as const,
    )
    const own = this.#values(headers, () => true)
    const mcp = {
      url: this.#value(url, 'url', looksSecret(url)),
      headers: passed.length > 0 ? { ...own, ...Object.fromEntries(passed) } : own,
      transport: type === 'sse' ? ('sse' as const) : undefined,
    }
    if (!oauth) return { mcp }
    this.#imported.warnings.push(`${this.#name} needs a login of its own: toolcrib source login ${this.#name}`)
    return { mcp, auth: { oauth: this.#values(oauth, (_, name) => name === 'clientSecret') ?? {} } }
  }

  #local(command: string): StdioSpec {
    const { args, env, passedEnv, envFile, cwd = '.' } = this.#server
    const isVsCode = this.#client.dialect === 'vscode'
    const untilde = (text: string): string => (isVsCode ? text.replace(/^~(?=$|[\\/])/, homedir) : text)
    const fromFile = envFile ? parseEnv(readTextFile(resolve(this.#workspace, this.#translate(envFile)))) : {}
    const inherited = Object.fromEntries(Object.entries(fromFile).filter(([name]) => !Object.hasOwn(env ?? {}, name)))
    const variables = {
      // Codex starts the server without one that is not set.
      ...Object.fromEntries(passedEnv.map((name) => [name, this.#passed(name, ':-')])),
      ...this.#values(inherited, () => true),
      ...this.#values(env, (value, name) => !isPlainSetting(value, name)),
    }
    // VS Code adds to the PATH, where other clients replace it.
    if (isVsCode && variables.PATH) variables.PATH = `\${PATH}${delimiter}${variables.PATH}`
    const written = this.#translate(untilde(cwd))
    const folder = written.startsWith('${') ? written : resolve(this.#workspace, written)
    return {
      command: this.#value(untilde(command), 'command', /\s/.test(command) && looksSecret(command)),
      args: args?.map((arg, index) => {
        const flag = /^--?([\w-]+)$/.exec(args[index - 1] ?? '')?.[1]
        const isSecret = looksSecret(arg, arg.startsWith('--') ? '' : flag)
        return this.#value(untilde(arg), flag ?? `arg${index + 1}`, isSecret)
      }),
      env: Object.keys(variables).length > 0 ? variables : undefined,
      cwd: folder === this.#target.baseDir ? undefined : folder,
    }
  }

  #values(
    written: Record<string, string | null | undefined> | null | undefined,
    isSecret: (value: string, name: string) => boolean,
  ): Record<string, string> | undefined {
    const entries = Object.entries(written ?? {}).flatMap(([name, value]) =>
      typeof value === 'string' ? [[name, this.#value(value, name, isSecret(value, name))] as const] : [],
    )
    return entries.length > 0 ? Object.fromEntries(entries) : undefined
  }

  /** A variable that toolcrib gets from the client's environment. */
  #passed(name: string, fallback = ''): string {
    this.#imported.clientEnv[name] = name
    return `\${${name}${fallback}}`
  }

  /** opencode puts a file's text in place of `{file:PATH}`, which is how its users keep secrets out of the config. */
  #withFiles(text: string): string {
    if (this.#client.dialect !== 'opencode') return text
    return text.replace(/\{file:([^}]+)\}/g, (_, path: string) =>
      readTextFile(resolve(dirname(this.#client.file), path.replace(/^~(?=\/)/, homedir))).trim(),
    )
  }

  #value(given: string, label: string, looksLikeSecret: boolean): string {
    const written = this.#withFiles(given)
    const isSecret = looksLikeSecret || written !== given
    const translated = this.#translate(written)
    if (!isSecret || written === '') return translated
    const usesVariables = translated !== escapeVariables(written)
    const name = usesVariables ? undefined : this.#target.secrets.keep(this.#prefixed(label), written)
    if (name) return `\${${name}}`
    // Around a variable there is mostly a word such as "Bearer", but a default may be the secret itself.
    if (!usesVariables || /:-[^}]/.test(written) || looksSecret(written.replace(/\$\{[^}]*\}/g, ''))) {
      this.#imported.warnings.push(`The ${label} of ${this.#name} may hold a secret, and is in the config as it was.`)
    }
    return translated
  }

  #prefixed(label: string): string {
    return variableName(label).startsWith(`${variableName(this.#name)}_`) ? label : `${this.#name}_${label}`
  }

  /** Rewrites the client's variables as ours, and fills in those that stand for a folder. */
  #translate(text: string): string {
    const { dialect } = this.#client
    if (dialect === 'claude-desktop' || dialect === 'codex' || dialect === 'zed') return escapeVariables(text)
    if (dialect === 'opencode') {
      return escapeVariables(text).replace(/\{env:([A-Za-z_]\w*)\}/g, (written, name: string) => {
        this.#imported.clientEnv[name] = written
        return `\${${name}}`
      })
    }
    const braced = dialect === 'gemini' ? text.replace(/\$([A-Za-z_]\w*)/g, '$${$1}') : text
    const places = new Map([
      ['workspaceFolder', this.#workspace],
      ['workspaceFolderBasename', basename(this.#workspace)],
      ['userHome', homedir()],
      ['pathSeparator', sep],
      ['/', sep],
    ])
    return braced.replace(/\$\{([^}]*)\}/g, (written, inner: string) => {
      const place = places.get(inner)
      if (place !== undefined) return place
      const [, name, fallback = ''] = /^(?:env:)?([A-Za-z_]\w*)(:-.*)?$/.exec(inner) ?? []
      // A server such as mcp-remote fills in its own arguments from the `env` that it is given.
      const own = name === inner ? this.#server.env?.[inner] : undefined
      if (typeof own === 'string' && !own.includes(written) && own !== `$${inner}`) return escapeVariables(written)
      const variable = name ?? variableName(inner.replace(/^input:/, ''))
      this.#imported.clientEnv[variable] = written
      return `\${${variable}${fallback}}`
    })
  }
}
