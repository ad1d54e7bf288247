import { objectOf } from '../../base/json.ts'
import { PLACEHOLDER } from '../../registry/http-path.ts'
import type { OpenApiSpec } from '../../registry/specs/source.ts'
import { listOf } from '../../schema/keywords.ts'
import { memberOf } from '../../schema/pointer.ts'
import { type OpenApiDocument, stringOf } from './document.ts'
import type { ApiOperation } from './operation.ts'

function addressesOf(servers: unknown): string[] {
  return listOf(servers).flatMap((server) => {
    const { url, variables } = objectOf(server)
    const filled = stringOf(url)?.replace(PLACEHOLDER, (whole, name: string) => {
      const value = memberOf(memberOf(variables, name), 'default')
      return typeof value === 'string' || typeof value === 'number' ? String(value) : whole
    })
    return filled ?? []
  })
}

/** Where calls go: the configured `url`, else the document's first server. */
export function baseUrlOf(spec: OpenApiSpec, document: OpenApiDocument, location: URL | undefined): URL {
  if (spec.url !== undefined) return new URL(spec.url)
  const [address = '/'] = addressesOf(document.root.servers)
  const url = URL.parse(address, location?.href)
  if (!url || !/^https?:$/.test(url.protocol) || address.includes('{')) {
    throw new Error('The document names no server by a whole http(s) URL. Set openapi.url.')
  }
  // Otherwise whoever can change a fetched document could have the calls and their credentials sent anywhere.
  if (location && url.origin !== location.origin) {
    throw new Error(`The document's server, ${url.origin}, is not where the document is. Set openapi.url to allow it.`)
  }
  return url
}

/** An operation may name a server of its own, but only within the origin of the source. */
export function operationUrlOf({ fields, pathItem }: ApiOperation, document: OpenApiDocument, base: URL): URL {
  const own = [fields.servers, pathItem.servers].map(addressesOf).find((addresses) => addresses.length > 0)
  const common = addressesOf(document.root.servers)
  if (!own || own.some((address) => common.includes(address))) return base
  const urls = own.flatMap((address) => URL.parse(address, base.href) ?? [])
  const inside = urls.find(({ origin }) => origin === base.origin)
  if (inside) return Object.assign(new URL(base), { pathname: inside.pathname })
  if (common.length === 0) return base
  // The document's own host under another scheme or path is still the service that the source's URL stands for.
  for (const usual of common.flatMap((address) => URL.parse(address, base.href) ?? [])) {
    const { pathname } = urls.find(({ host }) => host === usual.host) ?? {}
    if (pathname !== undefined) return pathname === usual.pathname ? base : Object.assign(new URL(base), { pathname })
  }
  throw new Error(`It runs on another server, ${own[0]}. Give it a source of its own, with that url.`)
}
