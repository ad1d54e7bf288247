import { generateText, tool, type LanguageModel } from 'ai'
import type { Task } from 'toolcrib'
import { toolsFor } from 'toolcrib/ai-sdk'
import { expectTypeOf } from 'vitest'
import * as z from 'zod'

declare const task: Task
declare const model: LanguageModel

const count = tool({ inputSchema: z.object({ text: z.string() }), execute: ({ text }) => text.length })
const { staticToolResults } = await generateText({ model, prompt: '', ...(await toolsFor(task, { tools: { count } })) })
expectTypeOf(staticToolResults[0]?.toolName).toEqualTypeOf<'count' | undefined>()
expectTypeOf(staticToolResults[0]?.output).toEqualTypeOf<number | undefined>()

await generateText({ model, prompt: '', ...(await toolsFor(task)) })
