import { messageOf } from '../base/errors.ts'
import { type Connection, kindOf, listsTools } from '../registry/specs/source.ts'
import type { CredentialsOptions } from './auth/credentials.ts'
import { upstreamOf } from './kinds.ts'
import {
  type Credentials,
  loginNeeded,
  type Source,
  type SourceContext,
  SourceError,
  type SourceHealth,
} from './source.ts'

/** A source whose code is loaded at its first use, so that a program without one loads no network library. */
export function openSource(
  connection: Connection,
  login: Pick<CredentialsOptions, 'dataDir' | 'onToken'>,
  context: SourceContext,
): Source {
  const upstream = upstreamOf(connection)
  const lists = listsTools(kindOf(connection))
  const unused: SourceHealth = { state: !lists ? 'up' : connection.start === 'lazy' ? 'idle' : 'starting' }
  let source: Source | undefined
  let credentials: Credentials | undefined
  let loading: Promise<Source> | undefined
  let closing: Promise<void> | undefined

  async function open(): Promise<Source> {
    if (connection.auth) {
      const { createCredentials } = await import('./auth/credentials.ts')
      const onChange = (): void => {
        if (!credentials?.needsLogin) source?.wake?.()
        context.onHealthChanged()
      }
      credentials = createCredentials(connection, { ...login, name: context.name, onChange })
    }
    return upstream.open({ ...context, credentials })
  }

  async function close(): Promise<void> {
    const loaded = await loading
    credentials?.close?.()
    await loaded?.close()
  }

  async function use<Result>(work: (source: Source) => Promise<Result> | undefined): Promise<Result> {
    if (!closing) {
      source = await (loading ??= open().catch((error: unknown) => {
        source = brokenSource(messageOf(error))
        context.onHealthChanged()
        return source
      }))
    }
    const result = source && !closing ? work(source) : undefined
    if (!result) throw new SourceError('unavailable', "The tool's source is not available.")
    return result
  }

  return {
    get health() {
      // An MCP source has a session of its own, and so knows better whether a 401 was about the login.
      if (credentials?.needsLogin && !upstream.speaksMcp) return loginNeeded(context.name)
      return source?.health ?? unused
    },
    get features() {
      return source?.features
    },
    call: (call) => (source ? source.call(call) : use((loaded) => loaded.call(call))),
    list: lists ? () => use((loaded) => loaded.list?.()) : undefined,
    request: upstream.speaksMcp ? (...request) => use((loaded) => loaded.request?.(...request)) : undefined,
    wake: () => source?.wake?.(),
    // An MCP source has health checks of its own.
    probe: upstream.speaksMcp ? undefined : async () => (await source?.probe?.()) ?? true,
    close: () => (closing ??= close()),
  }
}

/** A source that is down for a reason that only a new configuration can mend. */
export function brokenSource(detail: string): Source {
  return {
    health: { state: 'down', detail },
    list: () => Promise.reject(new Error(detail)),
    call: () => Promise.reject(new SourceError('unavailable', "The tool's source is not set up correctly.")),
    close: () => Promise.resolve(),
  }
}
