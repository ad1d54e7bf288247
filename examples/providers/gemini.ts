import type { Content, GoogleGenAI } from '@google/genai'
import type { Task } from 'toolcrib'

export async function chat(google: GoogleGenAI, model: string, task: Task, question: string) {
  const contents: Content[] = [{ role: 'user', parts: [{ text: question }] }]
  for (;;) {
    const turn = await task.turn({ format: 'gemini' })
    const response = await google.models.generateContent({ model, contents, config: { tools: turn.tools } })
    const parts = await turn.run(response.functionCalls)
    if (parts.length === 0) return response.text
    contents.push(response.candidates?.[0]?.content ?? {}, { role: 'user', parts })
  }
}
