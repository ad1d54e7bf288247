import type { BaseChatModel } from '@langchain/core/language_models/chat_models'
import { createAgent, tool } from 'langchain'
import { createCrib } from 'toolcrib'
import { fromLangChain, toolcribMiddleware } from 'toolcrib/langchain'
import * as z from 'zod'

const getWeather = tool(({ city }) => `Sunny in ${city}.`, {
  name: 'getWeather',
  description: "Today's weather in a city.",
  schema: z.object({ city: z.string() }),
})

export const crib = await createCrib()
await crib.register(fromLangChain('weather', [getWeather]))

export async function chat(model: BaseChatModel, question: string): Promise<string | undefined> {
  const agent = createAgent({ model, middleware: [toolcribMiddleware(crib.task())] })
  const { messages } = await agent.invoke({ messages: [{ role: 'user', content: question }] })
  return messages.at(-1)?.text
}
