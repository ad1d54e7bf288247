import { isJsonObject, objectOf } from '../base/json.ts'
import { didYouMean, type Path, type Problem } from '../base/problems.ts'
import { CALLER_REFERENCE, SOURCE_KINDS } from '../registry/specs/source.ts'
import type { Config } from './config.ts'
import { hasMalformedVariable } from './variables.ts'

/** What is wrong between the parts of a config whose parts are each right. */
export function conflictsIn(config: Config): Problem[] {
  return [...sandboxConflicts(config), ...consumerConflicts(config), ...policyConflicts(config)]
}

/** What is allowed, but is more often a mistake. */
export function doubtsAbout({ sources, consumers = {}, policies = [], search }: Config): Problem[] {
  const doubts: Problem[] = []
  for (const [path, value] of walk({ sources, consumers, search })) {
    if (typeof value !== 'string') continue
    const mayNameCaller = ['mcp.args', 'mcp.env', 'resources', 'prompts'].some((place) =>
      path.slice(2).join('.').startsWith(place),
    )
    if (!hasMalformedVariable(mayNameCaller ? value.replace(CALLER_REFERENCE, '') : value)) continue
    doubts.push({
      path,
      message: 'This is passed on as it is. Write ${NAME} or ${NAME:-default}, or $${ for a literal ${.',
    })
  }
  const names = Object.keys(consumers)
  policies.forEach((policy, index) => {
    policy.consumers?.forEach((name, position) => {
      if (names.includes(name)) return
      const message = `No consumer in this config is named "${name}".${didYouMean(name, names)}`
      doubts.push({ path: ['policies', index, 'consumers', position], message })
    })
  })
  return doubts
}

/** The schema check would drop this key without a word. */
export function reservedKeysIn(written: unknown): Problem[] {
  return [...walk(written)]
    .filter(([path]) => path.at(-1) === '__proto__')
    .map(([path]) => ({ path, message: 'This name is reserved. Choose another.' }))
}

/** Servers that were pasted as an MCP client's config has them. The schema check would only list unknown keys. */
export function clientEntriesIn(written: unknown): Problem[] {
  if (!isJsonObject(written)) return []
  if ('mcpServers' in written) {
    const message =
      'Here servers go under "sources", each as NAME: { mcp: { … } }. "toolcrib init --from" converts a client\'s config.'
    return [{ path: ['mcpServers'], message }]
  }
  return Object.entries(objectOf(written.sources)).flatMap(([name, source]) => {
    if (!isJsonObject(source) || SOURCE_KINDS.some((kind) => source[kind])) return []
    const key = ['command', 'url'].find((each) => each in source)
    const message = `Put "${key}" and what goes with it under the kind of source, such as ${name}: { mcp: { ${key}: … } }.`
    return key ? [{ path: ['sources', name], message }] : []
  })
}

function* sandboxConflicts({ sources = {} }: Config): Iterable<Problem> {
  const names = Object.keys(sources)
  for (const [name, { sandbox }] of Object.entries(sources)) {
    if (sandbox === undefined) continue
    const path = ['sources', name, 'sandbox']
    if (sandbox === name) {
      yield { path, message: 'A source cannot be its own sandbox: copied calls would take effect twice.' }
    } else if (!names.includes(sandbox)) {
      yield { path, message: `No source is named "${sandbox}".${didYouMean(sandbox, names)}` }
    } else if (sources[sandbox]?.sandbox !== undefined) {
      yield { path, message: `"${sandbox}" has a sandbox of its own, so it cannot be one.` }
    }
  }
}

function* consumerConflicts({ consumers = {} }: Config): Iterable<Problem> {
  const holders = new Map<string, string>()
  let firstAnonymous: string | undefined
  for (const [name, { token, anonymous }] of Object.entries(consumers)) {
    if (anonymous && (firstAnonymous ??= name) !== name) {
      const message = `Only one consumer can be anonymous, and "${firstAnonymous}" is. Give this one a token.`
      yield { path: ['consumers', name, 'anonymous'], message }
    }
    if (token === undefined) continue
    const path = ['consumers', name, 'token']
    const holder = holders.get(token)
    if (holder) yield { path, message: `"${holder}" has the same token. Give each consumer its own.` }
    else holders.set(token, name)
    // Either would leave a token that anyone can guess.
    if (hasMalformedVariable(token) || /^\$[A-Z_][A-Z\d_]*$/.test(token) || /\$\{\w+:-\s*\}/.test(token)) {
      yield { path, message: 'Write a variable as ${NAME}.' }
    }
  }
}

function* policyConflicts({ policies = [] }: Config): Iterable<Problem> {
  const seen = new Set<string>()
  for (const [index, { name }] of policies.entries()) {
    if (name === undefined) continue
    if (seen.has(name)) yield { path: ['policies', index, 'name'], message: `Another policy is named "${name}".` }
    seen.add(name)
  }
}

// No setting lies deeper, and options given in code may be cyclic.
const DEEPEST = 8

function* walk(value: unknown, path: Path = []): Iterable<[Path, unknown]> {
  yield [path, value]
  if (typeof value !== 'object' || value === null || path.length === DEEPEST) return
  const members: Iterable<[PropertyKey, unknown]> = Array.isArray(value) ? value.entries() : Object.entries(value)
  for (const [key, member] of members) yield* walk(member, [...path, key])
}
