import { ToolcribError } from '../base/errors.ts'
import type { Catalog } from '../registry/catalog.ts'
import { requireToken } from '../registry/lookup.ts'
import type { Tags } from '../registry/model.ts'
import type { Caller, Contract } from './caller.ts'
import { pendingOf } from './pending-config.ts'
import type { Principal } from './principal.ts'
import { principalOf } from './tokens.ts'

/** What a request says of itself, beside its token. */
export interface Statement {
  readonly consumer?: string
  /** For an operator: the id of the issued token to act as. */
  readonly tokenId?: string
  readonly subject?: string
  readonly tags?: Tags
  readonly stage?: string
  readonly tools?: Contract
}

/** The token is good, but its consumer is revoked or gone, has no such stage, or may not state what it did. */
export class RefusedCaller extends ToolcribError {
  readonly caller: Caller
  /** The setting that refused it, where that is not the consumer as a whole. */
  readonly setting: string | undefined

  constructor(caller: Caller, { kind, code, message }: ToolcribError, setting?: string) {
    super(kind, code, message)
    this.caller = caller
    this.setting = setting
  }
}

/**
 * Token claims beat the config, which beats the request. What a consumer may not state is refused, never ignored.
 * An operator who acts as a consumer is held to the same rules. `claimedTags` are those that come from a JWT's claims.
 */
export function callerFor(
  catalog: Catalog,
  principal: Principal,
  statement: Statement | undefined,
  claimedTags: Tags = {},
): Caller {
  if (!statement) return principal.kind === 'consumer' ? principal.caller : {}
  if (principal.kind === 'consumer') {
    if (statement.tokenId !== undefined) throw forbidden('Only an operator can act as another token.')
    return withStatement(catalog, principal.caller, statement)
  }
  const { consumer, tokenId, subject, tags, stage, tools } = statement
  if (tokenId !== undefined) return withStatement(catalog, holderOf(catalog, tokenId), statement)
  const spec = consumer === undefined ? undefined : catalog.consumers.get(consumer)?.spec
  if (!spec) return { consumer, subject, tags, stage, narrowedTo: tools && [tools] }
  if (!spec.claims) return withStatement(catalog, { consumer }, statement)

  // This consumer signs in with a JWT, which would bring the subject and these tags as claims.
  const tagsThat = (areClaims: boolean): Tags =>
    Object.fromEntries(Object.entries(tags ?? {}).filter(([name]) => Object.hasOwn(claimedTags, name) === areClaims))
  const claims = { consumer, subject, tags: tagsThat(true) }
  return withStatement(catalog, claims, { tags: tagsThat(false), stage, tools })
}

function withStatement(catalog: Catalog, proven: Caller, statement: Statement): Caller {
  const { consumer, subject, tags, stage, tools } = statement
  const name = proven.consumer ?? ''
  const spec = catalog.consumers.get(name)?.spec
  const pending = (pendingOf(catalog) ?? catalog).consumers.get(name)?.spec
  if (consumer !== undefined && consumer !== name)
    throw forbidden(`This token is for the consumer "${name}" and cannot act as another.`)
  const narrowedTo = tools ? [...(proven.narrowedTo ?? []), tools] : proven.narrowedTo
  const stated = [...(subject === undefined ? [] : ['subject']), ...Object.keys(tags ?? {})]
  const refused = stated.find((what) => !spec?.asserts?.includes(what) || !pending?.asserts?.includes(what))
  if (refused !== undefined) {
    const message = `The consumer "${name}" may not state ${JSON.stringify(refused)}. Add it to the consumer's "asserts".`
    const claimed = { consumer: name, subject: subject ?? proven.subject, tags, stage, narrowedTo }
    throw new RefusedCaller(claimed, forbidden(message), `consumers.${name}.asserts`)
  }
  return {
    consumer: name,
    subject: proven.subject ?? subject,
    tags: tags ? { ...tags, ...spec?.tags, ...proven.tags } : proven.tags,
    stage,
    narrowedTo,
  }
}

function holderOf(catalog: Catalog, tokenId: string): Caller {
  const { grant, revoked, expiresAt } = requireToken(catalog, tokenId)
  const principal = principalOf(grant)
  if (principal.kind === 'operator') throw forbidden(`The token ${tokenId} is an operator's, and not a consumer's.`)
  if (revoked || expiresAt <= Date.now()) throw forbidden(`The token ${tokenId} is ${revoked ? 'revoked' : 'expired'}.`)
  return principal.caller
}

function forbidden(message: string): ToolcribError {
  return new ToolcribError('forbidden', 'forbidden', message)
}
