// Reading a resource or a prompt is no call of a tool, but it is granted, blocked, limited and recorded as one is.
import { randomUUID } from 'node:crypto'
import { ProtocolError } from '@modelcontextprotocol/server'
import { grantsItem, type ItemKind } from '../../access/item-grants.ts'
import type { JsonObject } from '../../base/json.ts'
import type { CallCode } from '../../base/tool.ts'
import { askedFor, blocked, Refusal } from '../../call/refusal.ts'
import type { Core } from '../../operations/core.ts'
import { blockOf } from '../../registry/blocks.ts'
import { SourceError } from '../../sources/source.ts'
import { parseTraceparent } from '../../telemetry/traceparent.ts'
import type { ItemAddress } from './directory.ts'
import { ask, type Asking, idOfReads } from './upstreams.ts'
import { FORBIDDEN } from './wire-error.ts'

/** Asks an upstream for a resource or prompt, if the caller may have it now, and leaves one record. */
export async function readItem(
  core: Core,
  kind: ItemKind,
  place: ItemAddress,
  params: JsonObject,
  asking: Asking,
): Promise<JsonObject> {
  const { deployment } = core.gateway
  const { upstream, key } = place
  const { scope, settings } = upstream
  const tool = idOfReads(settings.namespace, kind)
  const [time, started] = [Date.now(), performance.now()]
  const record = (code?: CallCode): void =>
    deployment.record({
      id: `read_${randomUUID()}`,
      time,
      durationMs: performance.now() - started,
      resolveMs: 0,
      via: 'mcp',
      consumer: scope.caller.consumer,
      subject: scope.caller.subject,
      asked: askedFor({ name: key }),
      tool,
      source: settings.name,
      code,
      traceId: parseTraceparent(asking.meta?.traceparent)?.traceId,
    })
  const refuse = ({ code, message }: Refusal): never => {
    record(code)
    throw new ProtocolError(FORBIDDEN, `${code}: ${message}`)
  }

  if (blockOf(core.catalog, tool)) refuse(blocked(`the ${kind} of ${settings.namespace}`))
  if (!grantsItem(upstream.grants[kind], key))
    refuse(new Refusal('forbidden', `This is not among the ${kind} of ${settings.namespace} that you are granted.`))
  if (upstream.headers instanceof Refusal) refuse(upstream.headers)
  // A request that comes back with the answers to a question has been counted already.
  const isCounted = asking.relay?.requestState !== undefined
  const entered = await deployment.limiter.enter(scope, { tool, cost: 0, isCounted })
  if (typeof entered === 'string') return refuse(new Refusal('rate_limited', entered))
  try {
    const [method, field] = kind === 'prompts' ? ['prompts/get', 'name'] : ['resources/read', 'uri']
    const result = await ask(upstream, method, { ...params, [field]: key }, asking)
    if (result.resultType !== 'input_required') record()
    return result
  } catch (error) {
    record(error instanceof SourceError ? error.code : 'unavailable')
    throw error
  } finally {
    await Promise.all(entered.flatMap((taken) => taken.end(0) ?? []))
  }
}
