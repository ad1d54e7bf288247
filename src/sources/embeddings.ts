import { z } from 'zod'
import { messageOf } from '../base/errors.ts'
import type { Embed } from '../search/embedder.ts'

export interface EmbeddingsEndpoint {
  /** The API's base, such as `https://api.openai.com/v1`, or the whole `…/embeddings` address. */
  readonly url: string
  readonly model: string
  readonly apiKey?: string
}

const answerSpec = z.object({
  data: z.array(z.object({ index: z.number().optional(), embedding: z.array(z.number()) })),
})

/** An `Embed` that asks an OpenAI-compatible endpoint. Its errors are shown in the status, so they hold no secret. */
export function embeddingsClient({ url, model, apiKey }: EmbeddingsEndpoint): Embed {
  return async (texts, signal) => {
    const address = new URL(url)
    address.pathname = address.pathname.replace(/(\/embeddings)?\/*$/, '/embeddings')
    const response = await fetch(address, {
      method: 'POST',
      headers: { 'content-type': 'application/json', ...(apiKey && { authorization: `Bearer ${apiKey}` }) },
      body: JSON.stringify({ model, input: texts }),
      redirect: 'error',
      signal,
    }).catch((error: unknown) => {
      const cause = error instanceof Error && error.cause ? `: ${messageOf(error.cause)}` : '.'
      throw new Error(`The embeddings endpoint at ${address.host} could not be reached${cause}`, { cause: error })
    })
    if (!response.ok) {
      await response.body?.cancel()
      throw new Error(`The embeddings endpoint at ${address.host} answered HTTP ${response.status}.`)
    }
    const answer = answerSpec.safeParse(await response.json().catch(() => undefined))
    if (!answer.success) throw new Error(`The answer from ${address.host} is not a list of embeddings.`)
    return answer.data.data.toSorted((a, b) => (a.index ?? 0) - (b.index ?? 0)).map(({ embedding }) => embedding)
  }
}
