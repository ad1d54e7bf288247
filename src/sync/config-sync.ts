import { createHash } from 'node:crypto'
import { compilePolicy } from '../access/policies.ts'
import { toMilliseconds } from '../base/duration.ts'
import { locateErrors } from '../base/errors.ts'
import { canonicalJson } from '../base/json.ts'
import { DEFAULT_LIMITS, type Limits } from '../base/limits.ts'
import type { Config } from '../config/config.ts'
import { looksSecret } from '../config/import/secrets.ts'
import type { LoadedConfig } from '../config/load.ts'
import { fillVariables } from '../config/variables.ts'
import type { Draft } from '../registry/draft.ts'
import { publishManifests } from '../registry/manifests.ts'
import type { SourceSettings } from '../registry/model.ts'
import { replaceSettings, sourceSettings } from '../registry/settings.ts'
import { connectionOf, type Connection } from '../registry/specs/source.ts'
import { DEFAULT_TIMEOUT_MS } from '../sources/deadline.ts'
import type { Secrets } from '../sources/redaction.ts'
import type { WantedSource } from '../sources/source-set.ts'
import type { Retention } from '../store/call-tables.ts'

const owner = 'file'

/** Replaces all that the file owns, deletions included. Throws, with the place, on anything that a rule refuses. */
export function recordConfig(draft: Draft, { config, manifests, locate, locateManifest }: LoadedConfig): void {
  const consumers = Object.entries(config.consumers ?? {}).map(
    ([name, { token: _, ...spec }]) => ({ name, owner, spec }) as const,
  )
  const policies = (config.policies ?? []).map((spec, index) => {
    locateErrors(locate(['policies', index, 'require']), () => compilePolicy(spec))
    return { name: spec.name ?? `policies[${index}]`, owner, spec } as const
  })
  locateErrors(locate(['sources']), () => replaceSettings(draft, 'source', owner, settingsOfSources(config)))
  locateErrors(locate(['consumers']), () => replaceSettings(draft, 'consumer', owner, consumers))
  locateErrors(locate(['policies']), () => replaceSettings(draft, 'policy', owner, policies))
  publishManifests(draft, manifests, { limits: limitsOf(config), locate: locateManifest })
}

/** Equal for configs that put the same settings in the log. No token or connection goes into it. */
export function configDigest(config: Config): string {
  const holders = [config.consumers, config.operators].map((section = {}) =>
    Object.fromEntries(Object.entries(section).map(([name, spec]) => [name, { ...spec, token: 'token' in spec }])),
  )
  const settings = [...holders, config.policies ?? [], settingsOfSources(config)]
  return createHash('sha256').update(canonicalJson(settings)).digest('hex').slice(0, 12)
}

function settingsOfSources({ sources = {} }: Config): SourceSettings[] {
  const sandboxes = new Set(Object.values(sources).map(({ sandbox }) => sandbox))
  const taken = new Set<string>()
  return Object.entries(sources).map(([name, spec]) => {
    const standIn = sandboxes.has(name) || undefined
    const settings = sourceSettings(name, spec, {
      owner,
      standIn,
      firstInNamespace: !taken.has(spec.namespace ?? name),
    })
    if (!standIn) taken.add(settings.namespace)
    return settings
  })
}

export function limitsOf({ limits = {} }: Config): Limits {
  const pick = (key: keyof Limits): number => limits[key] ?? DEFAULT_LIMITS[key]
  return {
    requestBytes: pick('requestBytes'),
    resultBytes: pick('resultBytes'),
    definitionBytes: pick('definitionBytes'),
    nesting: pick('nesting'),
  }
}

/** For local functions, and for sources that state no `timeout`. */
export function timeoutOf({ limits }: Config): number {
  return limits?.timeout ? toMilliseconds(limits.timeout) : DEFAULT_TIMEOUT_MS
}

export function retentionOf({ calls: { keep, max, keepUsage } = {} }: Config): Partial<Retention> {
  const read = (duration?: string) => (duration === undefined ? undefined : toMilliseconds(duration))
  return { maxAgeMs: read(keep), maxRecords: max, usageAgeMs: read(keepUsage) }
}

/** How to reach each source of the file. One that lacks a variable is broken, and the others serve. */
export function connectionsOf({ config, env, locate }: LoadedConfig): Map<string, WantedSource> {
  return new Map(
    Object.entries(config.sources ?? {}).map(([name, spec]): [string, WantedSource] => {
      const { value, missing, used } = fillVariables(connectionOf(spec), env)
      if (missing.length > 0) return [name, { broken: describeUnset(locate(['sources', name]), missing) }]
      const variables = [...used].map(([variable, text]) => [text, `\${${variable}}`] as const)
      return [name, { ...value, secrets: [...variables, ...writtenSecrets(spec)] }]
    }),
  )
}

/** Code gives its secrets as they are, with no variable to know them by. */
function writtenSecrets({ mcp, openapi, http }: Connection): Secrets {
  const target = mcp ?? openapi ?? http
  const named =
    target && 'command' in target
      ? Object.entries(target.env ?? {})
      : [...Object.entries(target?.headers ?? {}), ...(URL.parse(target?.url ?? '')?.searchParams ?? [])]
  return named
    .filter(([name, value]) => looksSecret(value, name))
    .map(([name, value]) => [value.replace(/^(?:Bearer|Basic) /i, ''), `[${name}]`])
}

export function describeUnset(place: string, missing: readonly string[]): string {
  const [verb, pronoun] = missing.length > 1 ? ['are', 'them'] : ['is', 'it']
  return `${place}: ${missing.join(', ')} ${verb} not set. Export ${pronoun} and restart.`
}
