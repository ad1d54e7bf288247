import type OpenAI from 'openai'
import { toResponseInputItems } from 'openai/lib/responses/ResponseInputItems'
import type { Task } from 'toolcrib'

export async function chat(openai: OpenAI, model: string, task: Task, question: string) {
  const messages: OpenAI.ChatCompletionMessageParam[] = [{ role: 'user', content: question }]
  for (;;) {
    const turn = await task.turn({ format: 'openai-chat', query: question })
    const { choices } = await openai.chat.completions.create({ model, messages, tools: turn.tools })
    const message = choices[0]?.message
    if (!message?.tool_calls?.length) return message?.content
    messages.push(message, ...(await turn.run(message.tool_calls)))
  }
}

export async function respond(openai: OpenAI, model: string, task: Task, question: string) {
  const input: OpenAI.Responses.ResponseInput = [{ role: 'user', content: question }]
  for (;;) {
    const turn = await task.turn({ format: 'openai-responses', search: 'native', strict: true })
    const response = await openai.responses.create({ model, input, tools: turn.tools })
    const replies = await turn.run(response.output)
    if (replies.length === 0) return response.output_text
    input.push(...toResponseInputItems(response.output), ...replies)
  }
}
