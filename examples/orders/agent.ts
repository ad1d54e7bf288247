// A support agent for any OpenAI-compatible endpoint:
//   OPENAI_BASE_URL=… OPENAI_API_KEY=… MODEL=… npx tsx examples/orders/agent.ts c-1 "Where is my order?"
import { join } from 'node:path'
import { createCrib, type CallIn, type ToolIn } from 'toolcrib'

const MAX_STEPS = 8
const { OPENAI_BASE_URL = 'https://api.openai.com/v1', OPENAI_API_KEY, MODEL } = process.env
const [customer = 'c-1', question = 'Where is my order?'] = process.argv.slice(2)

interface Message {
  content: string | null
  tool_calls?: CallIn<'openai-chat'>[]
}

async function complete(messages: unknown[], tools: ToolIn<'openai-chat'>[]): Promise<Message> {
  const response = await fetch(`${OPENAI_BASE_URL.replace(/\/$/, '')}/chat/completions`, {
    method: 'POST',
    headers: {
      'content-type': 'application/json',
      ...(OPENAI_API_KEY && { authorization: `Bearer ${OPENAI_API_KEY}` }),
    },
    body: JSON.stringify({ model: MODEL, messages, tools }),
  })
  if (!response.ok) throw new Error(`The model answered HTTP ${response.status}: ${await response.text()}`)
  const { choices } = (await response.json()) as { choices: [{ message: Message }] }
  return choices[0].message
}

if (!MODEL) {
  console.error('Set MODEL to the name of a model, and OPENAI_BASE_URL and OPENAI_API_KEY as its endpoint needs.')
  process.exit(2)
}

const crib = await createCrib({ configFile: join(import.meta.dirname, 'toolcrib.yaml') })
try {
  // In a real service the subject comes from the session, never from the conversation.
  const task = crib.task({ consumer: 'support', subject: customer })
  const messages: unknown[] = [
    { role: 'system', content: "You are a shop's support agent. Answer from what your tools tell you." },
    { role: 'user', content: question },
  ]
  for (let step = 1; ; step++) {
    const turn = await task.turn({ format: 'openai-chat' })
    const message = await complete(messages, turn.tools)
    const replies = await turn.run(message.tool_calls)
    if (replies.length === 0) {
      console.log(message.content)
      break
    }
    if (step === MAX_STEPS) throw new Error(`The model had no answer after ${MAX_STEPS} steps.`)
    messages.push(message, ...replies)
  }
} finally {
  await crib.close()
}
