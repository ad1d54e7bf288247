import { setTimeout as sleep } from 'node:timers/promises'
import { objectOf, type JsonObject } from '../../base/json.ts'
import { listOf } from '../../schema/keywords.ts'
import { memberOf } from '../../schema/pointer.ts'
import { SourceError } from '../source.ts'
import type { Channel } from './channel.ts'
import { APPS_EXTENSION, CLIENT_INFO, LEGACY_VERSIONS, MODERN_VERSION, RPC } from './protocol.ts'
import { requestMeta } from './request-text.ts'
import { serverVersionIn } from './results.ts'
import { ConnectionFault } from './transport.ts'

/** What an upstream said of itself. */
export interface Greeting {
  readonly version: string
  readonly capabilities: JsonObject
  readonly instructions?: string
  readonly serverVersion?: string
}

const HTTP_SILENCE_MS = 10_000

/** Asks in the newest revision. Undefined means that the upstream speaks an older one. */
export async function discover(channel: Channel): Promise<Greeting | undefined> {
  const ask = (method: string): Promise<JsonObject> => {
    const headers = { ...channel.transport.headers, 'mcp-protocol-version': MODERN_VERSION, 'mcp-method': method }
    return channel.request({ method, params: {}, meta: requestMeta(true), headers })
  }
  const answered = new AbortController()
  const pause = (ms: number): Promise<undefined> => sleep(ms, undefined, { signal: answered.signal })
  // Some older servers never answer a method that they do not know. A ping tells that from a slow start.
  const ignored = async (): Promise<undefined> => {
    await pause(1000)
    await Promise.race([ask('ping').catch(() => {}), pause(20_000)])
    return pause(500)
  }
  try {
    const asking = ask('server/discover')
    const silence = channel.transport.kind === 'stdio' ? ignored() : pause(HTTP_SILENCE_MS)
    const result = await Promise.race([asking, silence]).catch(supportedAfter)
    const versions = listOf(result?.supportedVersions).map(String)
    if (result && versions.includes(MODERN_VERSION)) return greetingOf(MODERN_VERSION, result)
    if (versions.length > 0 && !versions.some((version) => LEGACY_VERSIONS.includes(version)))
      throw unknownRevision(versions.join(', '))
    return undefined
  } finally {
    answered.abort()
  }
}

/** Older servers refuse the question in many ways. Only a newer one says which revisions it does speak. */
function supportedAfter(error: unknown): JsonObject {
  if (!(error instanceof SourceError) || error.code === 'rate_limited' || error.retryAfterMs) throw error
  const hungUp = error instanceof ConnectionFault && error.kind === 'unreachable' && error.sent
  if (error instanceof ConnectionFault && !hungUp && error.kind !== 'refused' && error.kind !== 'expired') throw error
  const supported = error.rpc?.code === RPC.unsupportedVersion ? memberOf(error.rpc.data, 'supported') : undefined
  return { supportedVersions: listOf(supported).filter((version) => version !== MODERN_VERSION) }
}

function unknownRevision(version: string): ConnectionFault {
  return new ConnectionFault(
    'refused',
    `The server speaks MCP revision ${version.slice(0, 80)}, which toolcrib does not know.`,
  )
}

/** What a session offers of roots, if anything. */
export type RootsOffer = { readonly listChanged?: true } | undefined

/** Opens a session in one of the older revisions. */
export async function initialize(channel: Channel, roots: RootsOffer): Promise<Greeting> {
  const { transport } = channel
  const result = await askToInitialize(channel, roots)
  const version = revisionFor(result.protocolVersion)
  const greeting = greetingOf(version, result)
  transport.headers['mcp-protocol-version'] = version
  await channel.post({ method: 'notifications/initialized' })
  await transport.listen?.()
  return greeting
}

/** Hand-written servers name a date that was never a revision, a version of their own, or nothing, and work all the same. */
function revisionFor(stated: unknown): string {
  const oldest = LEGACY_VERSIONS.at(-1)!
  if (typeof stated !== 'string' || !/^\d{4}-\d\d-\d\d$/.test(stated)) return '2025-03-26'
  if (stated < oldest || stated > MODERN_VERSION) throw unknownRevision(stated)
  return stated === MODERN_VERSION ? LEGACY_VERSIONS[0]! : stated
}

/**
 * By itself, this tells what an older server without sessions now says of itself. A server should answer with a revision
 * that it knows, but some refuse a later one, or a capability of a later one. Those are asked again in earlier terms.
 */
export async function askToInitialize(channel: Channel, roots?: RootsOffer): Promise<JsonObject> {
  // These revisions learn once per session what a client can do, so a session offers what any call may bring.
  const offers = {
    '2025-11-25': { elicitation: { form: {}, url: {} }, extensions: APPS_EXTENSION },
    '2025-06-18': { elicitation: {} },
    '2025-03-26': {},
    '2024-11-05': {},
  }
  let first: unknown
  for (const [protocolVersion, offer] of Object.entries(offers)) {
    const params = { protocolVersion, capabilities: { ...offer, sampling: {}, roots }, clientInfo: CLIENT_INFO }
    try {
      return await channel.request({ method: 'initialize', params, meta: {}, headers: channel.transport.headers })
    } catch (error) {
      first ??= error
      const isRefusal =
        error instanceof SourceError && (error.rpc !== undefined || error.status === 400 || error.status === 500)
      if (!isRefusal || error.retryAfterMs) break
    }
  }
  throw first
}

function greetingOf(version: string, result: JsonObject): Greeting {
  const { capabilities, instructions } = result
  return {
    version,
    capabilities: objectOf(capabilities),
    instructions: typeof instructions === 'string' ? instructions : undefined,
    serverVersion: serverVersionIn(result),
  }
}
