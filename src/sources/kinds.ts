// Everything that differs between the kinds of source. To add a kind, give its config shape in
// `registry/specs/source.ts`, and its row here.
import { unescape } from 'node:querystring'
import { WEB_ADDRESS } from '../base/addresses.ts'
import { type Connection, kindOf, type SourceKind } from '../registry/specs/source.ts'
import type { Source, SourceContext } from './source.ts'

export type NamedValue = readonly [name: string, value: string]

/** What the rest of toolcrib needs to know of a source's upstream, whatever its kind. */
export interface Upstream {
  /** The kind's own section of the config. */
  readonly spec: object
  /** Whether it speaks MCP, and so has sessions, prompts and resources. */
  readonly speaksMcp?: boolean
  /** Whether toolcrib starts it as a process. */
  readonly isCommand?: boolean
  /** Whether a caller's first call waits for a process of its own to start. */
  readonly startsPerCaller?: boolean
  /** That process's arguments. */
  readonly args?: readonly string[]
  /** Whether toolcrib reads its description from a file on this machine. */
  readonly readsFile?: boolean
  /** Where its requests go, if the config says. */
  readonly address?: string
  /** The values in its config that may be secrets. */
  readonly secrets: readonly NamedValue[]
  /** Loads the kind's code only now, so that a program without such a source does not pay for it. */
  open(context: SourceContext): Promise<Source>
}

type Describe<Kind extends SourceKind> = (spec: NonNullable<Connection[Kind]>, connection: Connection) => Upstream

const KINDS: { readonly [Kind in SourceKind]: Describe<Kind> } = {
  mcp: (spec) => ({
    spec,
    speaksMcp: true,
    ...('command' in spec
      ? {
          isCommand: true,
          startsPerCaller: spec.perCaller !== false,
          args: spec.args,
          secrets: Object.entries(spec.env ?? {}),
        }
      : { address: spec.url, secrets: secretsIn(spec.headers, spec.url) }),
    open: async (context) => new (await import('./mcp/mcp-source.ts')).McpSource(spec, context),
  }),
  openapi: (spec, { forward = {} }) => ({
    spec,
    readsFile: !WEB_ADDRESS.test(spec.spec),
    address: spec.url,
    secrets: secretsIn(spec.headers, spec.url, spec.spec),
    open: async (context) =>
      (await import('./openapi/openapi-source.ts')).createOpenApiSource(spec, context, Object.keys(forward)),
  }),
  http: (spec) => ({
    spec,
    address: spec.url,
    secrets: secretsIn(spec.headers, spec.url),
    open: async (context) => (await import('./http/http-source.ts')).createHttpSource(spec, context),
  }),
}

export function upstreamOf(connection: Connection): Upstream {
  const kind = kindOf(connection)
  const spec = connection[kind]
  if (!spec) throw new Error('A source needs one of mcp, openapi and http.')
  return (KINDS[kind] as Describe<SourceKind>)(spec, connection)
}

function secretsIn(headers: Record<string, string> = {}, ...addresses: (string | undefined)[]): NamedValue[] {
  const inAddresses = addresses.flatMap((address = ''): NamedValue[] => {
    const url = URL.parse(address)
    if (!url) return []
    const login = Object.entries({ user: unescape(url.username), password: unescape(url.password) })
    return [...login.filter(([, value]) => value !== ''), ...url.searchParams]
  })
  return [...Object.entries(headers), ...inAddresses]
}
