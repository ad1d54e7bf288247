import { Agent, run, tool, type Model } from '@openai/agents'
import { createCrib } from 'toolcrib'
import { fromOpenAiAgents, withTools } from 'toolcrib/openai-agents'
import * as z from 'zod'

const getWeather = tool({
  name: 'getWeather',
  description: "Today's weather in a city.",
  parameters: z.object({ city: z.string() }),
  execute: ({ city }) => `Sunny in ${city}.`,
})

export const crib = await createCrib()
await crib.register(fromOpenAiAgents('weather', [getWeather]))

export async function chat(model: Model, question: string): Promise<string | undefined> {
  const agent = new Agent({ name: 'Assistant', model })
  const { finalOutput } = await run(withTools(agent, crib.task()), question)
  return finalOutput
}
