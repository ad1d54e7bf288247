// The frameworks' real provider packages, against a service on loopback that answers as each provider's API does.
import { createAnthropic } from '@ai-sdk/anthropic'
import { createGoogleGenerativeAI } from '@ai-sdk/google'
import { createOpenAI } from '@ai-sdk/openai'
import { ChatAnthropic } from '@langchain/anthropic'
import { ChatGoogleGenerativeAI } from '@langchain/google-genai'
import { ChatOpenAI } from '@langchain/openai'
import { generateText, isStepCount } from 'ai'
import { createAgent } from 'langchain'
import { describe, expect, test } from 'vitest'
import { toolsFor } from '../../src/agent/adapters/ai-sdk.ts'
import { toolcribMiddleware } from '../../src/agent/adapters/langchain.ts'
import { openCrib } from '../support/crib.ts'
import { reply, startService } from '../support/http-service.ts'
import { png } from '../support/images.ts'
import { needsNode22 } from '../support/needs.ts'

const PHOTO = png(100, 100, { isNoise: true })
const name = 'art__draw'
const OPTIONS = { search: false, preload: ['art.*'] }

const inputSchema = {
  type: 'object',
  properties: {
    kind: { const: 'sketch' },
    title: { type: ['string', 'null'], examples: ['A'] },
    size: { type: 'integer', enum: [1, 2], exclusiveMinimum: 0 },
    layer: { $ref: '#/$defs/Layer' },
    fill: { oneOf: [{ type: 'string', format: 'color' }, { type: 'array' }] },
  },
  $defs: { Layer: { type: 'object', properties: { above: { $ref: '#/$defs/Layer' } }, additionalProperties: false } },
}

/** For each API: an answer with a call, and one with text. */
const ANSWERS = {
  chat: [
    { tool_calls: [{ id: 'a', type: 'function', function: { name, arguments: '{}' } }] },
    { content: 'Done.' },
  ].map((message) => ({
    id: String(Object.keys(message)),
    choices: [
      {
        index: 0,
        message: { role: 'assistant', content: null, ...message },
        finish_reason: message.content ? 'stop' : 'tool_calls',
      },
    ],
  })),
  anthropic: [
    { type: 'tool_use', id: 'a', name, input: {} },
    { type: 'text', text: 'Done.' },
  ].map((block) => ({
    type: 'message',
    id: block.type,
    role: 'assistant',
    content: [block],
    stop_reason: block.text ? 'end_turn' : 'tool_use',
    usage: { input_tokens: 1, output_tokens: 1 },
  })),
  gemini: [{ functionCall: { name, args: {} } }, { text: 'Done.' }].map((part) => ({
    candidates: [{ content: { role: 'model', parts: [part] }, finishReason: 'STOP' }],
  })),
}

async function open(api: keyof typeof ANSWERS) {
  const crib = await openCrib()
  const content = [{ type: 'image', mimeType: 'image/png', data: PHOTO }]
  await crib.register({
    id: 'art.draw',
    description: 'Draws.',
    inputSchema,
    run: () => ({ content, structuredContent: { content } }),
  })
  const { url, requests } = await startService((_, response) =>
    reply(response, 200, { 'content-type': 'application/json' }, JSON.stringify(ANSWERS[api][requests.length - 1])),
  )
  return { task: crib.task(), url, sent: () => JSON.parse(requests[1].body) }
}

/** The paths in a request at which the picture stands. */
function placesOfPhoto(value: unknown, path = ''): string[] {
  if (typeof value === 'string') return value.includes(PHOTO.slice(100, 200)) ? [path] : []
  return Object.entries(value ?? {}).flatMap(([key, member]) => placesOfPhoto(member, `${path}/${key}`))
}

describe('LangChain', () => {
  async function run(api: keyof typeof ANSWERS, modelAt: (url: string) => any) {
    const { task, url, sent } = await open(api)
    await createAgent({ model: modelAt(url), middleware: [toolcribMiddleware(task, OPTIONS)] }).invoke({
      messages: 'Draw.',
    })
    return sent()
  }
  const openai = (model: string) => (baseURL: string) =>
    new ChatOpenAI({ model, apiKey: 'none', configuration: { baseURL } })

  test("OpenAI gets an image after the tool's message, and only if its model can see", async () => {
    const request = await run('chat', openai('gpt-4o'))
    expect(request.messages.map(({ role }) => role)).toEqual(['user', 'assistant', 'tool', 'user'])
    expect(placesOfPhoto(request)).toEqual(['/messages/3/content/1/image_url/url'])
    expect(placesOfPhoto(await run('chat', openai('a-text-model')))).toEqual([])
  })

  test("Anthropic gets it in the tool's result", async () => {
    const request = await run(
      'anthropic',
      (anthropicApiUrl) => new ChatAnthropic({ model: 'claude-sonnet-4-5', apiKey: 'none', anthropicApiUrl }),
    )
    expect(placesOfPhoto(request)).toEqual(['/messages/2/content/0/content/0/source/data'])
  })

  test('Gemini gets it as inline data, and a schema in its own subset', async () => {
    const request = await run(
      'gemini',
      (baseUrl) => new ChatGoogleGenerativeAI({ model: 'gemini-2.5-flash', apiKey: 'none', baseUrl }),
    )
    expect(placesOfPhoto(request)).toEqual(['/contents/3/parts/1/inlineData/data'])
    const layer = (above) => ({ type: 'object', properties: { above }, required: [] })
    expect(request.tools[0].functionDeclarations[0].parameters.properties).toEqual({
      kind: { type: 'string', enum: ['sketch'] },
      title: { type: 'string', nullable: true },
      size: { type: 'integer', description: '{"exclusiveMinimum":0,"enum":[1,2]}' },
      layer: layer(layer({ type: 'object' })),
      fill: {
        anyOf: [
          { type: 'string', description: '{"format":"color"}' },
          { type: 'array', items: { anyOf: expect.any(Array) } },
        ],
      },
    })
  })
})

describe('the AI SDK', () => {
  test.for<[string, keyof typeof ANSWERS, (settings: object) => any, RegExp]>([
    ['openai.chat() gets no image', 'chat', (settings) => createOpenAI(settings).chat('gpt-4o'), /^$/],
    [
      'Anthropic gets an image',
      'anthropic',
      (settings) => createAnthropic(settings)('claude-sonnet-4-5'),
      /^[^,]*source\/data$/,
    ],
    [
      'Gemini gets an image',
      'gemini',
      (settings) => createGoogleGenerativeAI(settings)('gemini-2.5-flash'),
      /^[^,]*inlineData\/data$/,
    ],
  ])('%s', async ([, api, modelWith, places], context) => {
    needsNode22(context)
    const { task, url, sent } = await open(api)
    const model = modelWith({ baseURL: url, apiKey: 'none' })
    await generateText({ model, prompt: 'Draw.', stopWhen: isStepCount(2), ...(await toolsFor(task, OPTIONS)) })
    expect(placesOfPhoto(sent()).join()).toMatch(places)
  })
})
