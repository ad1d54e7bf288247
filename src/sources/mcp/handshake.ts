import { setTimeout as sleep } from 'node:timers/promises'
import { objectOf, type JsonObject } from '../../base/json.ts'
import { listOf } from '../../schema/keywords.ts'
import { memberOf } from '../../schema/pointer.ts'
import { SourceError } from '../source.ts'
import type { Channel } from './channel.ts'
import { CLIENT_INFO, LEGACY_VERSIONS, MODERN_VERSION, RPC } from './protocol.ts'
import { metaMembers } from './request-text.ts'
import { serverVersionIn } from './results.ts'
import { ConnectionFault } from './transport.ts'

/** What an upstream said of itself. */
export interface Greeting {
  readonly version: string
  readonly capabilities: JsonObject
  readonly instructions?: string
  readonly serverVersion?: string
}

/** Asks in the newest revision. Undefined means that the upstream speaks an older one. */
export async function discover(channel: Channel): Promise<Greeting | undefined> {
  const ask = (method: string): Promise<JsonObject> => {
    const headers = { ...channel.transport.headers, 'mcp-protocol-version': MODERN_VERSION, 'mcp-method': method }
    return channel.request({ method, params: {}, meta: metaMembers(true), headers })
  }
  const answered = new AbortController()
  // Some older commands never answer a method that they do not know. A ping tells that from a slow start.
  const ignored = async (): Promise<undefined> => {
    const pause = (ms: number): Promise<undefined> => sleep(ms, undefined, { signal: answered.signal })
    await pause(1000)
    await Promise.race([ask('ping').catch(() => {}), pause(20_000)])
    return pause(500)
  }
  try {
    const asking = ask('server/discover')
    const result = await (channel.transport.kind === 'stdio' ? Promise.race([asking, ignored()]) : asking).catch(
      supportedAfter,
    )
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
  if (error instanceof ConnectionFault && error.kind !== 'refused' && error.kind !== 'expired') throw error
  const supported = error.rpc?.code === RPC.unsupportedVersion ? memberOf(error.rpc.data, 'supported') : undefined
  return { supportedVersions: listOf(supported).filter((version) => version !== MODERN_VERSION) }
}

function unknownRevision(version: string): ConnectionFault {
  return new ConnectionFault(
    'refused',
    `The server speaks MCP revision ${version.slice(0, 80)}, which toolcrib does not know.`,
  )
}

/** Opens a session in one of the older revisions. */
export async function initialize(channel: Channel, offersRoots: boolean): Promise<Greeting> {
  const { transport } = channel
  const result = await askToInitialize(channel, offersRoots)
  const version = String(result.protocolVersion)
  if (!LEGACY_VERSIONS.includes(version)) throw unknownRevision(version)
  const greeting = greetingOf(version, result)
  transport.headers['mcp-protocol-version'] = version
  await channel.post({ method: 'notifications/initialized' })
  await transport.listen?.()
  return greeting
}

/** By itself, this tells what an older server without sessions now says of itself. */
export function askToInitialize(channel: Channel, offersRoots = false): Promise<JsonObject> {
  // These revisions learn once per session what a client can do, so a session offers what any call may bring.
  const capabilities = { elicitation: { form: {}, url: {} }, sampling: {}, roots: offersRoots ? {} : undefined }
  const params = { protocolVersion: LEGACY_VERSIONS[0], capabilities, clientInfo: CLIENT_INFO }
  return channel.request({ method: 'initialize', params, meta: '', headers: channel.transport.headers })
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
