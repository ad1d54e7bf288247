import * as z from 'zod'
import { messageOf, ToolcribError } from '../../base/errors.ts'
import { outboundFetch } from '../../base/outbound.ts'
import { fitted, type Embed } from '../../search/embedder.ts'
import { RetryLater } from '../../search/retry-schedule.ts'
import { retryAfterMs } from '../http/headers.ts'

export interface EmbeddingsEndpoint {
  /** The API's base, such as `https://api.openai.com/v1`, or the whole `…/embeddings` address. */
  readonly url: string
  readonly model: string
  readonly apiKey?: string
}

const answerSpec = z.object({
  data: z.array(z.object({ index: z.number().optional(), embedding: z.array(z.number()) })),
})

const AZURE_HOST = /\.azure(?:-api)?\.(?:com|net|us|cn)$/
const JWT = /^ey[\w-]+\.[\w-]+\.[\w-]+$/
const TOO_MUCH = new Set([400, 413, 422])
/** No model refuses a text this short for its length. */
const SHORT_TEXT = 250

/** An `Embed` that asks an OpenAI-compatible endpoint. Its errors are shown in the status, so they hold no secret. */
export function embeddingsClient({ url, model, apiKey }: EmbeddingsEndpoint): Embed {
  const address = URL.canParse(url) ? new URL(url) : undefined
  if (!address || !/^https?:$/.test(address.protocol) || address.username || address.password) {
    throw invalid('url must be an http or https address with no password in it, such as https://api.openai.com/v1.')
  }
  const key = apiKey?.trim()
  if (key && /[^ -~]/.test(key)) throw invalid('apiKey holds a line break or another character that a header cannot.')
  // Azure OpenAI takes a key in a header of its own, and as a bearer token only one of Entra ID, which is a JWT.
  const isAzure = AZURE_HOST.test(address.hostname) || address.pathname.includes('/openai/deployments/')
  const headers: Record<string, string> = { 'content-type': 'application/json' }
  if (key && isAzure && !JWT.test(key)) headers['api-key'] = key
  else if (key) headers.authorization = `Bearer ${key}`
  address.pathname = address.pathname.replace(/(\/embeddings)?\/*$/, '/embeddings')

  // Endpoints take from 10 to 2,048 texts, each of 512 tokens or more, and say so in no common way.
  const embedLess = async (texts: string[], signal: AbortSignal): ReturnType<Embed> => {
    if (texts.length === 1)
      return embed(
        texts.map((text) => fitted(text, text.length / 2)),
        signal,
      )
    const half = Math.ceil(texts.length / 2)
    return [...(await embed(texts.slice(0, half), signal)), ...(await embed(texts.slice(half), signal))]
  }

  const embed: Embed = async (texts, signal) => {
    const response = await outboundFetch(address, {
      method: 'POST',
      headers,
      body: JSON.stringify({ model, input: texts }),
      redirect: 'error',
      signal,
    }).catch((error: unknown) => {
      const cause = error instanceof Error && error.cause ? `: ${messageOf(error.cause)}` : '.'
      throw new Error(`The embeddings endpoint at ${address.host} could not be reached${cause}`, { cause: error })
    })
    if (!response.ok) {
      await response.body?.cancel()
      const canBeLess = texts.length > 1 || texts.some(({ length }) => length > SHORT_TEXT)
      if (TOO_MUCH.has(response.status) && canBeLess) return embedLess(texts, signal)
      const message = `The embeddings endpoint at ${address.host} answered HTTP ${response.status}.`
      throw new RetryLater(message, retryAfterMs(Object.fromEntries(response.headers)) ?? 0)
    }
    const answer = answerSpec.safeParse(await response.json().catch(() => undefined))
    if (!answer.success) throw new Error(`The answer from ${address.host} is not a list of embeddings.`)
    return answer.data.data.toSorted((a, b) => (a.index ?? 0) - (b.index ?? 0)).map(({ embedding }) => embedding)
  }
  return embed
}

function invalid(problem: string): ToolcribError {
  return new ToolcribError('invalid', 'invalid_config', `search.embeddings.${problem}`)
}
