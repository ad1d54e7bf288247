import { ToolcribError } from '../base/errors.ts'
import type { Catalog } from '../registry/catalog.ts'
import type { Tags } from '../registry/model.ts'
import type { Caller, Contract } from './caller.ts'
import { pendingOf } from './pending-config.ts'
import type { Principal } from './principal.ts'

/** What a request says of itself, beside its token. */
export interface Statement {
  readonly consumer?: string
  readonly subject?: string
  readonly tags?: Tags
  readonly stage?: string
  readonly tools?: Contract
}

/** Token claims beat the config, which beats the request. What a consumer may not state is refused, never ignored. */
export function callerFor(catalog: Catalog, principal: Principal, statement: Statement | undefined): Caller {
  const proven: Caller = principal.kind === 'consumer' ? principal.caller : {}
  if (!statement) return proven
  const { consumer, subject, tags, stage, tools } = statement
  const narrowedTo = tools ? [...(proven.narrowedTo ?? []), tools] : proven.narrowedTo
  if (principal.kind === 'operator') return { consumer, subject, tags, stage, narrowedTo }

  const name = principal.caller.consumer
  const spec = catalog.consumers.get(name)?.spec
  const pending = (pendingOf(catalog) ?? catalog).consumers.get(name)?.spec
  if (consumer !== undefined && consumer !== name)
    throw forbidden(`This token is for the consumer "${name}" and cannot act as another.`)
  const stated = [...(subject === undefined ? [] : ['subject']), ...Object.keys(tags ?? {})]
  const refused = stated.find((what) => !spec?.asserts?.includes(what) || !pending?.asserts?.includes(what))
  if (refused !== undefined)
    throw forbidden(
      `The consumer "${name}" may not state ${JSON.stringify(refused)}. Add it to the consumer's "asserts".`,
    )
  return {
    consumer: name,
    subject: proven.subject ?? subject,
    tags: tags ? { ...tags, ...spec?.tags, ...proven.tags } : proven.tags,
    stage,
    narrowedTo,
  }
}

function forbidden(message: string): ToolcribError {
  return new ToolcribError('forbidden', 'forbidden', message)
}
