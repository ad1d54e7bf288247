import { placeholdersOf } from '../../registry/http-path.ts'
import type { HttpRoute } from '../../registry/specs/manifest.ts'
import type { HttpSpec } from '../../registry/specs/source.ts'
import { type Source, type SourceContext, SourceError } from '../source.ts'
import { HttpClient } from './client.ts'
import type { ToolRoute } from './route.ts'

/** Runs the tools whose manifests bind them to a method and a path under one URL. */
export function createHttpSource(spec: HttpSpec, context: SourceContext): Source {
  const base = new URL(spec.url)
  const client = new HttpClient(spec.headers, context)
  return {
    health: { state: 'up' },
    async call(call) {
      if (call.binding.kind !== 'http') throw new SourceError('unavailable', 'The source no longer lists this tool.')
      return client.call(base, manifestRoute(call.binding), call)
    },
    probe: () => client.probe(),
    close: () => client.close(),
  }
}

/** Placeholders take the arguments of their name; the rest are the query of a GET or DELETE, or else a JSON body. */
export function manifestRoute({ method, path }: HttpRoute): ToolRoute {
  const hasBody = method !== 'GET' && method !== 'DELETE'
  return {
    method,
    path,
    parameters: new Map(
      placeholdersOf(path).map((name) => [name, { name, in: 'path', style: 'simple', explode: false }]),
    ),
    body: hasBody ? { mediaType: 'application/json', encoding: 'json', required: true } : undefined,
  }
}
