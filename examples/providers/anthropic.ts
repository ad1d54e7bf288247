import type Anthropic from '@anthropic-ai/sdk'
import type { Task } from 'toolcrib'

export async function chat(anthropic: Anthropic, model: string, task: Task, question: string) {
  const messages: Anthropic.MessageParam[] = [{ role: 'user', content: question }]
  for (;;) {
    const turn = await task.turn({ format: 'anthropic', search: 'native' })
    const { content } = await anthropic.messages.create({ model, max_tokens: 1024, messages, tools: turn.tools })
    const replies = await turn.run(content)
    if (replies.length === 0) return content.find((block) => block.type === 'text')?.text
    messages.push({ role: 'assistant', content }, { role: 'user', content: replies })
  }
}
