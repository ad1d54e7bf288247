import { isSpecType, ProtocolError, ProtocolErrorCode, ResourceNotFoundError } from '@modelcontextprotocol/server'
import { grantsItem } from '../../access/item-grants.ts'
import { isJsonObject, objectOf, type JsonObject } from '../../base/json.ts'
import type { Core } from '../../operations/core.ts'
import { SourceError } from '../../sources/source.ts'
import type { UpstreamDirectory, ItemAddress } from './directory.ts'
import { mask } from './masked-bigints.ts'
import { readItem } from './reads.ts'
import { ask, type Asking, capabilityOf } from './upstreams.ts'

const MAX_COMPLETIONS = 100

export async function getPrompt(
  core: Core,
  directory: UpstreamDirectory,
  params: JsonObject,
  asking: Asking,
): Promise<JsonObject> {
  const place = await findPrompt(directory, String(params.name))
  const result = await readItem(core, 'prompts', place, params, asking)
  if (result.resultType === 'input_required' || isSpecType.GetPromptResult(mask(result))) return result
  throw new SourceError('invalid_output', "The prompt's source sent an answer that is not a valid MCP prompt.")
}

export async function readResource(
  core: Core,
  directory: UpstreamDirectory,
  params: JsonObject,
  asking: Asking,
): Promise<JsonObject> {
  const uri = String(params.uri)
  let failure: unknown
  const places = await directory.findResource(uri)
  for (const { upstream, key } of places) {
    try {
      const result = await readItem(core, 'resources', { upstream, key }, params, asking)
      if (!Array.isArray(result.contents)) return result
      // The older revisions let an upstream say so that it has no such resource.
      if (result.contents.length === 0 && places.length > 1) continue
      const qualifier = uri.endsWith(key) ? uri.slice(0, uri.length - key.length) : ''
      const contents = result.contents.map((part: unknown) =>
        isJsonObject(part) ? { ...part, uri: part.uri === key ? uri : qualifier + String(part.uri) } : part,
      )
      // What a caller may read here is its own, whatever the upstream would let a shared cache do.
      return { ...result, contents, cacheScope: undefined }
    } catch (error) {
      if (!(error instanceof SourceError && error.rpc)) throw error
      failure ??= error
    }
  }
  throw failure ?? new ResourceNotFoundError(uri)
}

export async function complete(
  _: Core,
  directory: UpstreamDirectory,
  params: JsonObject,
  asking: Asking,
): Promise<JsonObject> {
  const ref = params.ref as JsonObject
  const isPrompt = ref.type === 'ref/prompt'
  const place = isPrompt ? await findPrompt(directory, String(ref.name)) : await directory.findTemplate(String(ref.uri))
  if (!place) throw new ResourceNotFoundError(String(ref.uri))
  // The completions of a template are the ids of everyone's resources.
  const { prompts, resources } = place.upstream.grants
  const isGranted = isPrompt ? grantsItem(prompts, place.key) : resources === true
  if (!isGranted || !capabilityOf(place.upstream, 'completions')) return { completion: { values: [] } }
  const upstreamRef = { ...ref, [isPrompt ? 'name' : 'uri']: place.key }
  const result = await ask(place.upstream, 'completion/complete', { ...params, ref: upstreamRef }, asking)
  const { values, ...rest } = objectOf(result.completion)
  if (!Array.isArray(values) || values.length <= MAX_COMPLETIONS) return result
  return { ...result, completion: { ...rest, values: values.slice(0, MAX_COMPLETIONS), hasMore: true } }
}

async function findPrompt(directory: UpstreamDirectory, name: string): Promise<ItemAddress> {
  const place = await directory.findPrompt(name)
  if (place && capabilityOf(place.upstream, 'prompts')) return place
  throw new ProtocolError(ProtocolErrorCode.InvalidParams, `There is no prompt ${JSON.stringify(name.slice(0, 200))}.`)
}
