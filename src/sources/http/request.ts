import type { JsonObject } from '../../base/json.ts'
import { hasDotSegment, PLACEHOLDER } from '../../registry/http-path.ts'
import { memberOf } from '../../schema/pointer.ts'
import { SourceError } from '../source.ts'
import { type EncodedBody, encodeBody } from './body.ts'
import type { Body, Parameter, ToolRoute } from './route.ts'
import {
  badArgument,
  expand,
  isGiven,
  joinPairs,
  ownPairs,
  type EncodedPair,
  percentEncode,
  plainField,
  stemOf,
} from './styles.ts'
import type { HttpRequest } from './transfer.ts'

const NOT_IN_URL = /[^\w!$%&'()*+,./:;=?@~{}[\]-]+/g

/** Puts each argument in its place as a value. Throws a SourceError for one that cannot be. */
export function buildRequest(base: URL, route: ToolRoute, args: JsonObject): HttpRequest {
  const [pathTemplate = '', ...queryTemplates] = route.path.split('?')
  const path = fill(pathTemplate, route, args, true)
  if (hasDotSegment(path)) {
    throw new SourceError('invalid_arguments', 'The request\'s path would have a "." or ".." segment.')
  }
  const fixed = [base.search.slice(1), fill(queryTemplates.join('?'), route, args, false)].filter(Boolean)
  const reserved = new Set(fixed.length > 0 ? new URLSearchParams(fixed.join('&')).keys() : [])
  for (const { name } of route.parameters.values()) reserved.add(name)
  const isReserved = (name: string): boolean => reserved.has(name)
  const imitates = (name: string, stem = stemOf(name)): boolean =>
    reserved.has(name) || (stem !== name && (reserved.has(stem) || Object.hasOwn(args, stem)))

  const query: EncodedPair[][] = []
  const cookies: EncodedPair[][] = []
  const headers: [string, string][] = []
  const others: [string, unknown][] = []
  for (const [argument, value] of Object.entries(args)) {
    const parameter = route.parameters.get(argument)
    if (!parameter && route.body) others.push([argument, value])
    else if (!isGiven(value) || parameter?.in === 'path') continue
    else if (parameter?.in === 'header')
      headers.push([parameter.name.toLowerCase(), headerOf(argument, parameter, value)])
    else if (parameter?.in === 'cookie') cookies.push(ownPairs({ ...parameter, explode: false }, value, isReserved))
    else if (!parameter && imitates(argument))
      throw badArgument(argument, 'would replace another parameter; leave it out')
    else query.push(ownPairs(parameter ?? plainField(argument, value), value, isReserved))
  }
  if (cookies.length > 0) headers.push(['cookie', joinPairs(cookies.flat(), '; ')])
  const search = [...fixed, joinPairs(query.flat(), '&')].filter(Boolean).join('&')
  return {
    origin: base.origin,
    method: route.method,
    path: base.pathname.replace(/\/$/, '') + path + (search && `?${search}`),
    headers: { accept: route.accept ?? 'application/json, */*;q=0.8', ...Object.fromEntries(headers) },
    content: route.body && contentOf(route.body, args, others),
  }
}

function fill(template: string, route: ToolRoute, args: JsonObject, inPath: boolean): string {
  // Splitting on a pattern with a group leaves the placeholders' names at the odd indexes.
  const pieces = template.split(PLACEHOLDER).map((piece, index) => {
    if (index % 2 === 0) return piece.replace(NOT_IN_URL, percentEncode)
    const [argument, parameter] = [...route.parameters].find(
      ([, { name, in: place }]) => place === 'path' && name === piece,
    )!
    const value = memberOf(args, argument)
    if (!isGiven(value)) throw badArgument(argument, 'is required, as part of the address')
    const text = expand(parameter, value, percentEncode)
    if (inPath && text === '') throw badArgument(argument, 'must not be empty, since it is part of a path')
    if (inPath && hasDotSegment(text)) {
      throw badArgument(argument, 'must not have a "." or ".." segment, since it is part of a path')
    }
    return text
  })
  return pieces.join('')
}

function headerOf(argument: string, parameter: Parameter, value: unknown): string {
  const text = expand(parameter, value, String)
  if (/\p{Cc}/u.test(text))
    throw badArgument(argument, 'must have no line break or control character, since it is sent as a header')
  return text
}

function contentOf(body: Body, args: JsonObject, others: readonly [string, unknown][]): EncodedBody | undefined {
  if (body.argument !== undefined) {
    const value = memberOf(args, body.argument)
    return value === undefined ? undefined : encodeBody({ ...body, mediaType: mediaTypeOf(body, args, value) }, value)
  }
  if (others.length === 0 && !body.required) return undefined
  return encodeBody(body, Object.fromEntries(others.map(([key, value]) => [body.renamed?.get(key) ?? key, value])))
}

function mediaTypeOf({ mediaType, listType, typeArgument }: Body, args: JsonObject, value: unknown): string {
  const chosen = typeArgument === undefined ? undefined : memberOf(args, typeArgument)
  if (!isGiven(chosen)) return (Array.isArray(value) && listType) || mediaType
  if (typeof chosen === 'string' && /^[\w.+-]+\/[\w.+-]+$/.test(chosen)) return chosen
  throw badArgument(typeArgument!, 'must be a media type')
}
