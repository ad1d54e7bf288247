import { createServer } from 'node:http'
import { text } from 'node:stream/consumers'
import { afterEach, describe, expect, test, vi } from 'vitest'
import { DAY_MS } from '../../src/base/duration.ts'
import { embeddingsClient } from '../../src/sources/embeddings/endpoint.ts'
import { listenLocally, startService } from '../support/http-service.ts'
import { find, indexOf, SHOP, tool } from './catalog.ts'

const CONCEPTS = [/weather|umbrella/, /money|reimburse me/, /email/, /secret/]
const others = new Map()

/** A stand-in model: an axis for each concept, one for each unrelated text, and an offset that all texts share. */
function model({ offset = 0, concepts = CONCEPTS } = {}) {
  return vi.fn(async (texts) =>
    texts.map((each) => {
      const vector = [offset, ...concepts.map((concept) => Number(concept.test(each))), ...Array(200).fill(0)]
      if (!others.has(each)) others.set(each, others.size)
      vector[1 + concepts.length + others.get(each)] = concepts.some((concept) => concept.test(each)) ? 0.3 : 1
      return vector
    }),
  )
}

function memoryCache() {
  const kept = new Map()
  return {
    get: async (keys) => new Map(keys.filter((key) => kept.has(key)).map((key) => [key, kept.get(key)])),
    put: async (vectors) => vectors.forEach((vector, key) => kept.set(key, vector)),
    renew: vi.fn(async (_prefix: string) => {}),
    kept,
  }
}

const toolTexts = (embed) => embed.mock.calls.flatMap(([texts]) => texts).filter((each) => each.includes(': '))

afterEach(() => void vi.useRealTimers())

describe.each([0, 2])('with a model whose vectors share an offset of %d', (offset) => {
  const index = indexOf([...SHOP, tool('secret.vault', 'A secret.')], { embed: model({ offset }) })

  test('the first search finds a tool that shares no word with it', async () => {
    expect(await find(index, 'umbrella')).toEqual(['sky.forecast'])
    expect(index.status.semantic).toEqual({ state: 'ready' })
  })

  test('a tool that both rankings hold beats the others, and an exact name beats all', async () => {
    expect(await find(index, 'reimburse me, the customer with invoices')).toEqual([
      'billing.refund',
      'billing.list_invoices',
    ])
    expect((await find(index, 'get_order money'))[0]).toBe('orders.get_order')
  })

  test.each(['launch a rocket', 'what is this', 'secret'])('nothing fits %j', async (query) => {
    expect(await find(index, query, { visible: ({ id }) => id !== 'secret.vault' })).toEqual([])
  })
})

test('each step of a long request finds its tool by meaning, and a shorter request is embedded whole', async () => {
  const concepts = model()
  // As in a real model, the vector of a text about many things is near none of them.
  const embed = vi.fn(async (texts) => concepts(texts.map((each) => (each.includes(', ') ? 'a blur' : each))))
  const index = indexOf(SHOP, { embed })
  const steps = ['pack my umbrella', 'reimburse me tomorrow', 'feed the parrot']
  expect((await find(index, steps.join(', '))).sort()).toEqual(['billing.refund', 'sky.forecast'])
  expect(embed.mock.calls.map(([texts]) => texts)).toContainEqual([steps.join(', '), ...steps])
  await find(index, 'pack my umbrella, feed the parrot')
  expect(embed.mock.lastCall[0]).toHaveLength(1)
})

test('tools are embedded in batches, once for each digest, and only when needed', async () => {
  const embed = model()
  const tools = Array.from({ length: 70 }, (_, n) => tool(`a.t${n}`, 'Text.'))
  const index = indexOf(tools, { embed, vectors: memoryCache(), model: 'm' })
  expect(embed).not.toHaveBeenCalled()
  expect(index.status.semantic.state).toBe('indexing')
  await index.warm()
  expect(embed.mock.calls.slice(1).map(([texts]) => texts.length)).toEqual([32, 32, 6])

  embed.mockClear()
  index.set(tool('b.t1', 'Text.'))
  index.set(tool('a.t2', 'The weather.'))
  expect(await find(index, 'umbrella')).toEqual(['a.t2'])
  expect(toolTexts(embed)).toEqual(['t2: The weather.'])
  index.set(tool('a.t2', 'Other text.'))
  expect(await find(index, 'umbrella')).toEqual([])
})

test.each([
  ['the same name', 'm', 'm', CONCEPTS, 0],
  ['another name', 'm', 'n', CONCEPTS, SHOP.length],
  ['the same name and other vectors', 'm', 'm', [...CONCEPTS, /harpsichord/], SHOP.length],
  ['no name', undefined, undefined, CONCEPTS, 0],
  ['no name and other vectors', undefined, undefined, [/nothing/, ...CONCEPTS], SHOP.length],
])('after a restart with a model of %s', async (_, before, after, concepts, embedded) => {
  const vectors = memoryCache()
  await indexOf(SHOP, { embed: model(), vectors, model: before }).warm()
  const embed = model({ concepts })
  const index = indexOf(SHOP, { embed, vectors, model: after })
  await index.warm()
  expect(toolTexts(embed)).toHaveLength(embedded)
  expect(await find(index, 'umbrella')).toEqual(['sky.forecast'])
})

test('a model in use renews its vectors at the start, and then once a day', async () => {
  const vectors = memoryCache()
  const index = indexOf(SHOP, { embed: model(), vectors, model: 'm' })
  await index.warm()
  await find(index, 'umbrella')
  expect(vectors.renew).toHaveBeenCalledOnce()
  const [[prefix]] = vectors.renew.mock.calls
  expect([...vectors.kept.keys()].filter((key) => key.startsWith(prefix))).toHaveLength(SHOP.length)

  const clock = vi.spyOn(Date, 'now').mockReturnValue(Date.now() + DAY_MS)
  await find(index, 'umbrella').finally(() => clock.mockRestore())
  expect(vectors.renew.mock.calls).toEqual([[prefix], [prefix]])
})

test('tools are embedded again when the model changes its dimensions under one name', async () => {
  const vectors = memoryCache()
  const embed = model()
  const index = indexOf(SHOP, { embed, vectors, model: 'm' })
  await index.warm()
  embed.mockImplementation(model({ concepts: [/nothing/, ...CONCEPTS] }))
  expect(await find(index, 'umbrella refund')).toEqual(['billing.refund'])
  expect(await find(index, 'umbrella')).toEqual(['sky.forecast'])
})

test('among thousands of dense vectors, the nearest is found', async () => {
  const noise = (seed) => Array.from({ length: 256 }, (_, at) => (Math.sin(seed * 257 + at) * 43_758.5453) % 1)
  const vectorOf = (each) => {
    const number = Number(/\d+/.exec(each)?.[0] ?? -each.length)
    const blur = noise(each.startsWith('near') ? 9999 : number)
    return noise(number).map((value, at) => 1 + value + blur[at])
  }
  const tools = Array.from({ length: 3000 }, (_, n) => tool(`a.t${n}`))
  const index = indexOf(tools, { embed: async (texts) => texts.map(vectorOf) })
  await index.warm()
  for (const n of [7, 1500, 2999]) expect((await find(index, `near x0${n}`))[0]).toBe(`a.t${n}`)
})

test("a long query is embedded with both its ends, and a long description with the tool's examples", async () => {
  const pasted = 'lorem ipsum '.repeat(500)
  const index = indexOf([tool('a.long', pasted, { examples: ['the weather'] })], { embed: model() })
  expect(await find(index, `${'dolor sit '.repeat(500)} umbrella`)).toEqual(['a.long'])
})

test('a broken cache only costs work', async () => {
  const broken = () => Promise.reject(new Error('disk full'))
  expect(
    await find(indexOf(SHOP, { embed: model(), vectors: { get: broken, put: broken, renew: broken } }), 'umbrella'),
  ).toEqual(['sky.forecast'])
})

test.each([
  ['throws', () => Promise.reject(new Error('down')), /down/],
  ['hangs', () => new Promise(() => {}), /within 2000 ms/],
  ['gives too few vectors', async () => [], /one for each text/],
  ['gives no numbers', async (texts) => texts.map(() => [Number.NaN]), /finite numbers/],
])('when the model %s, keywords answer until it recovers', async (fault, failure, error) => {
  vi.useFakeTimers({ toFake: ['setTimeout', 'clearTimeout', 'Date'] })
  const embed = vi.fn(failure)
  const index = indexOf(SHOP, { embed })
  const first = find(index, 'refund')
  await vi.advanceTimersByTimeAsync(fault === 'hangs' ? 2000 : 0)
  expect(await first).toEqual(['billing.refund'])
  expect(index.status.semantic).toEqual({ state: 'failing', error: expect.stringMatching(error) })

  embed.mockClear()
  expect(await find(index, 'invoices')).toEqual(['billing.list_invoices'])
  expect(embed).not.toHaveBeenCalled()

  embed.mockImplementation(model())
  await vi.advanceTimersByTimeAsync(60_000)
  expect(await find(index, 'umbrella')).toEqual(['sky.forecast'])
  expect(index.status.semantic).toEqual({ state: 'ready' })
})

test('a request that takes longer than a search waits goes on, so that a server can load its model', async () => {
  vi.useFakeTimers({ toFake: ['setTimeout', 'clearTimeout', 'Date'] })
  const answer = model()
  let isLoaded = true
  const load = (signal) =>
    new Promise((resolve) => {
      const timer = setTimeout(() => resolve((isLoaded = true)), 45_000)
      signal.addEventListener('abort', () => clearTimeout(timer))
    })
  const index = indexOf(SHOP, { embed: async (texts, signal) => (isLoaded || (await load(signal))) && answer(texts) })
  await index.warm()

  isLoaded = false
  const first = find(index, 'umbrella refund')
  await vi.advanceTimersByTimeAsync(2000)
  expect(await first).toEqual(['billing.refund'])
  await vi.advanceTimersByTimeAsync(43_000)
  expect(await find(index, 'umbrella')).toEqual(['sky.forecast'])
})

test('closing aborts the requests in flight', async () => {
  const embed = vi.fn(() => new Promise(() => {}))
  const index = indexOf(SHOP, { embed })
  const warming = index.warm()
  await expect.poll(() => embed.mock.calls.length).toBe(1)
  index.close()
  await warming
  expect(embed.mock.calls[0][1].aborted).toBe(true)
})

describe('the endpoint client', () => {
  async function endpoint(answer) {
    const requests = []
    const server = createServer((request, response) => {
      void text(request).then((body) => {
        requests.push({ url: request.url, authorization: request.headers.authorization, ...JSON.parse(body) })
        answer(response, JSON.parse(body).input)
      })
    })
    return { origin: await listenLocally(server), requests }
  }
  const { signal } = new AbortController()

  test.each(['/v1', '/v1/', '/v1/embeddings'])('speaks the OpenAI protocol, given %s', async (path) => {
    const data = [1, 0].map((index) => ({ index, embedding: [index, 0.5] }))
    const { origin, requests } = await endpoint((response) => response.end(JSON.stringify({ data })))
    const embed = embeddingsClient({ url: `${origin}${path}?v=1`, model: 'm', apiKey: 'key' })
    expect(await embed(['a', 'b'], signal)).toEqual([0, 1].map((index) => [index, 0.5]))
    expect(requests).toEqual([
      { url: '/v1/embeddings?v=1', authorization: 'Bearer key', model: 'm', input: ['a', 'b'] },
    ])
  })

  test.each([
    ['key', { 'api-key': 'key' }],
    ['eyJh.eyJz.c2ln', { authorization: 'Bearer eyJh.eyJz.c2ln' }],
  ])('gives Azure %s in the header that it wants', async (apiKey, expected) => {
    const { url, requests } = await startService((_, response) => response.end('{"data":[]}'))
    await embeddingsClient({ url: `${url}/openai/deployments/small?api-version=1`, model: 'm', apiKey })([], signal)
    const { authorization, 'api-key': key } = requests[0].headers
    expect({ authorization, 'api-key': key }).toEqual(expected)
  })

  test('halves a batch or a text until the endpoint takes it, and keeps the order', async () => {
    const { origin } = await endpoint((response, input) => {
      if (input.length > 10 || input.some(({ length }) => length > 600)) return response.writeHead(400).end()
      response.end(JSON.stringify({ data: input.map((each) => ({ embedding: [Number.parseInt(each)] })) }))
    })
    const texts = Array.from({ length: 32 }, (_, n) => String(n).padEnd(n === 7 ? 1000 : 5, '字'))
    expect(await embeddingsClient({ url: origin, model: 'm' })(texts, signal)).toEqual(texts.map((_, n) => [n]))
  })

  test('is left alone for as long as Retry-After asks', async () => {
    const { origin, requests } = await endpoint((response) => response.writeHead(429, { 'retry-after': '300' }).end())
    vi.useFakeTimers({ toFake: ['Date'] })
    const index = indexOf(SHOP, { embed: embeddingsClient({ url: origin, model: 'm' }) })
    for (const [seconds, count] of [
      [0, 1],
      [299, 1],
      [2, 2],
    ]) {
      vi.setSystemTime(Date.now() + seconds * 1000)
      await index.warm()
      expect(requests).toHaveLength(count)
    }
  })

  test.each([
    [(response) => response.writeHead(400).end(), /answered HTTP 400/],
    [(response) => response.writeHead(401).end('Wrong key: sk-secret'), /answered HTTP 401/],
    [(response) => response.end('<html>'), /not a list of embeddings/],
    [(response) => response.destroy(), /could not be reached/],
  ])('names a failure, and no secret', async (answer, message) => {
    const { origin } = await endpoint(answer)
    const embed = embeddingsClient({ url: `${origin}/?key=sk-secret`, model: 'm', apiKey: 'sk-secret' })
    const error = await embed(['a'], signal).catch((thrown) => thrown)
    expect(error.message).toMatch(message)
    expect(error.message).not.toContain('sk-secret')
  })

  test.each([
    { url: 'localhost/sk-secret' },
    { url: 'http://user:sk-secret@127.0.0.1/v1' },
    { url: 'http://127.0.0.1/v1', apiKey: 'sk-secret\nx' },
  ])('refuses %j at once, without repeating it', (settings) => {
    expect(() => embeddingsClient({ model: 'm', ...settings })).toThrow(/^search\.embeddings\.(?!.*sk-secret)/)
  })
})
