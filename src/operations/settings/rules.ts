// What the API may set. Commands, variables and secrets come only from the config file.
import { compilePolicy } from '../../access/policies.ts'
import { ToolcribError } from '../../base/errors.ts'
import { stringifyJson } from '../../base/json.ts'
import type { Draft } from '../../registry/draft.ts'
import { isPrimarySource } from '../../registry/primary-source.ts'
import { putSetting, sourceSettings } from '../../registry/settings.ts'
import type { ConsumerSpec } from '../../registry/specs/consumer.ts'
import type { PolicySpec } from '../../registry/specs/policy.ts'
import { connectionOf, type SourceSpec } from '../../registry/specs/source.ts'
import { upstreamOf } from '../../sources/kinds.ts'

export function putConsumer(draft: Draft, name: string, spec: ConsumerSpec): void {
  if (spec.anonymous) throw fileOnly('An anonymous consumer')
  putSetting(draft, 'consumer', { name, owner: 'api', spec })
}

export function putPolicy(draft: Draft, name: string, spec: PolicySpec): void {
  compilePolicy(spec)
  putSetting(draft, 'policy', { name, owner: 'api', spec })
}

export function putSource(draft: Draft, name: string, spec: SourceSpec): void {
  const connection = connectionOf(spec)
  const { isCommand, readsFile, secrets } = upstreamOf(connection)
  if (isCommand) throw fileOnly('A command')
  if (stringifyJson(connection).includes('${')) throw fileOnly('A variable')
  if (readsFile) throw fileOnly('A document on disk')
  const hasSecret = secrets.length > 0 || (spec.auth ?? 'oauth') !== 'oauth'
  if (hasSecret) throw fileOnly('What may be a secret (headers, client credentials, a query or password in a URL)')
  if (spec.sandbox) throw fileOnly('A sandbox')

  const { namespace = name } = spec
  const others = [...draft.catalog.sources.values()].filter((other) => other.namespace === namespace && !other.standIn)
  const sharing = [...new Set([...others.map((other) => other.name), name])]
  const firstInNamespace = isPrimarySource(draft.catalog, { name, namespace }, sharing)
  putSetting(draft, 'source', { ...sourceSettings(name, spec, { owner: 'api', firstInNamespace }), connection })
}

function fileOnly(what: string): ToolcribError {
  return new ToolcribError('refused', 'file_only', `${what} can come only from the config file, never over the API.`)
}
