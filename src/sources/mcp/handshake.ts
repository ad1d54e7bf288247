import { setTimeout as sleep } from 'node:timers/promises'
import { isJsonObject, type JsonObject } from '../../base/json.ts'
import { SourceError } from '../source.ts'
import type { Channel } from './channel.ts'
import { CLIENT_INFO, LEGACY_VERSIONS, MODERN_VERSION } from './protocol.ts'
import { metaMembers } from './request-text.ts'
import { Fault } from './transport.ts'

/** What an upstream said of itself. */
export interface Greeting {
  readonly version: string
  readonly capabilities: JsonObject
  readonly instructions?: string
}

/** Asks in the newest revision. Undefined means that the upstream speaks an older one. */
export async function discover(channel: Channel): Promise<Greeting | undefined> {
  const ask = (method: string): Promise<JsonObject> => {
    const headers = { ...channel.headers, 'mcp-protocol-version': MODERN_VERSION, 'mcp-method': method }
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
    const result = await (channel.transport.kind === 'stdio' ? Promise.race([asking, ignored()]) : asking)
    const versions = result?.supportedVersions
    return result && Array.isArray(versions) && versions.includes(MODERN_VERSION)
      ? greetingOf(MODERN_VERSION, result)
      : undefined
  } catch (error) {
    if (error instanceof Fault && error.kind !== 'refused' && error.kind !== 'expired') throw error
    if (error instanceof SourceError && error.code === 'rate_limited') throw error
    return undefined
  } finally {
    answered.abort()
  }
}

/** Opens a session in one of the older revisions. */
export async function initialize(channel: Channel, capabilities: JsonObject): Promise<Greeting> {
  const params = { protocolVersion: LEGACY_VERSIONS[0], capabilities, clientInfo: CLIENT_INFO }
  const result = await channel.request({ method: 'initialize', params, meta: '', headers: channel.newHeaders() })
  const version = String(result.protocolVersion)
  if (!LEGACY_VERSIONS.includes(version)) {
    throw new Fault('refused', `The server speaks MCP revision ${version.slice(0, 40)}, which toolcrib does not know.`)
  }
  const greeting = greetingOf(version, result)
  channel.headers['mcp-protocol-version'] = version
  await channel.post({ method: 'notifications/initialized' })
  await channel.transport.listen?.(channel.newHeaders())
  return greeting
}

function greetingOf(version: string, { capabilities, instructions }: JsonObject): Greeting {
  return {
    version,
    capabilities: isJsonObject(capabilities) ? capabilities : {},
    instructions: typeof instructions === 'string' ? instructions : undefined,
  }
}
