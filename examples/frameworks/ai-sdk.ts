import { generateText, isStepCount, tool, type LanguageModel, type ModelMessage } from 'ai'
import { createCrib } from 'toolcrib'
import { fromAiSdk, toolsFor } from 'toolcrib/ai-sdk'
import * as z from 'zod'

const getWeather = tool({
  description: "Today's weather in a city.",
  inputSchema: z.object({ city: z.string() }),
  execute: ({ city }) => `Sunny in ${city}.`,
})

export const crib = await createCrib()
await crib.register(await fromAiSdk('weather', { getWeather }))

export async function chat(model: LanguageModel, messages: ModelMessage[]): Promise<string> {
  const tools = await toolsFor(crib.task(), { history: messages })
  const { text } = await generateText({ model, messages, stopWhen: isStepCount(10), ...tools })
  return text
}
