import { resolve } from 'node:path'
import { WEB_ADDRESS } from '../../base/addresses.ts'
import { Cancellation } from '../../base/cancellation.ts'
import { messageOf } from '../../base/errors.ts'
import { objectOf } from '../../base/json.ts'
import type { OpenApiSpec } from '../../registry/specs/source.ts'
import { DEFAULT_TIMEOUT_MS, withDeadline } from '../deadline.ts'
import { HttpClient } from '../http/client.ts'
import { manifestRoute } from '../http/http-source.ts'
import { type Source, type SourceContext, SourceError, type SourceHealth } from '../source.ts'
import { convertDocument } from './convert.ts'
import { Endpoints } from './endpoints.ts'
import { filesOnDisk } from './files-on-disk.ts'
import { filesOnWeb, WebCache } from './files-on-web.ts'
import { readIfChanged, type Revision } from './revision.ts'
import { baseUrlOf } from './servers.ts'

interface Loaded {
  readonly revision: Revision
  readonly endpoints: Endpoints
  readonly version: string | undefined
}

const MAX_LOGGED_FAULTS = 20

/** The operations of an OpenAPI document as tools. `forwarded` names the headers that carry the caller's identity. */
export function createOpenApiSource(
  spec: OpenApiSpec,
  context: SourceContext,
  forwarded: readonly string[] = [],
): Source {
  const client = new HttpClient(spec.headers, context)
  const location = WEB_ADDRESS.test(spec.spec) ? new URL(spec.spec) : undefined
  const cache = new WebCache()
  let health: SourceHealth = { state: 'idle' }
  let loaded: Loaded | undefined
  let loading: { readonly done: Promise<Loaded>; readonly cancellation: Cancellation } | undefined

  async function load(cancellation: Cancellation): Promise<Loaded> {
    const files = location
      ? filesOnWeb(location, new URL(spec.url ?? location).origin, client, cancellation, cache)
      : filesOnDisk(resolve(context.baseDir, spec.spec))
    const changed = await readIfChanged(files, loaded?.revision, cancellation.signal)
    if (!changed) return loaded!
    const { document, revision } = changed
    const base = baseUrlOf(spec, document, location)
    const converted = await convertDocument(document, { ...spec, query: base.searchParams, forwarded })
    const faults = [...new Set(converted.tools.flatMap((tool) => tool.faults))].slice(0, MAX_LOGGED_FAULTS)
    if (faults.length > 0)
      context.logger.warn({ source: context.name, faults }, 'its tools do without these parts of the document')
    // YAML reads `version: 2` as a number.
    const { version } = objectOf(document.root.info)
    const stated = typeof version === 'string' || typeof version === 'number' ? String(version) : undefined
    return { revision, endpoints: new Endpoints(converted, document, base), version: stated }
  }

  function setHealth(next: SourceHealth): void {
    const changed = next.state !== health.state
    health = next
    if (changed) context.onHealthChanged()
  }

  async function reload(cancellation: Cancellation): Promise<Loaded> {
    try {
      loaded = await withDeadline(DEFAULT_TIMEOUT_MS, cancellation, load)
      setHealth({ state: 'up' })
      return loaded
    } catch (cause) {
      // A URL's query or password may be a secret.
      const detail = `${location ? location.origin + location.pathname : spec.spec}: ${messageOf(cause)}`
      // The API itself may be well, so the last good document stays in use.
      setHealth({ state: loaded ? 'up' : 'down', detail })
      throw new Error(detail, { cause })
    } finally {
      loading = undefined
    }
  }

  function refresh(): Promise<Loaded> {
    const cancellation = new Cancellation()
    loading ??= { done: reload(cancellation), cancellation }
    return loading.done
  }

  return {
    get health() {
      return health
    },
    async list() {
      const readBefore = cache.bytesRead
      const { revision, endpoints, version } = await refresh()
      // Only a document that the service itself gives says what runs there.
      const recheck = !location ? 'optional' : location.origin === endpoints.base.origin ? 'required' : 'never'
      const bytesRead = location ? cache.bytesRead - readBefore : revision.bytes
      const { tools, formerTools, responseSchemas, problems } = endpoints
      return { digest: revision.digest, tools, formerTools, responseSchemas, problems, version, recheck, bytesRead }
    },
    probe: () => client.probe(),
    async call(call) {
      const { endpoints } =
        loaded ??
        (await refresh().catch((cause: unknown) => {
          throw new SourceError('unavailable', 'The description of the service could not be read.', { cause })
        }))
      if (call.binding.kind === 'http') return client.call(endpoints.base, manifestRoute(call.binding), call)
      const endpoint = endpoints.find(call.definition)
      if (!endpoint) throw new SourceError('unavailable', 'The source no longer lists this tool.')
      return client.call(endpoint.base, endpoint.route, call)
    },
    // The document may need the login too.
    wake: context.onToolsChanged,
    close() {
      loading?.cancellation.cancel()
      return client.close()
    },
  }
}
