// What a turn gives and takes passes to and from each official SDK without a cast.
import type Anthropic from '@anthropic-ai/sdk'
import type * as Bedrock from '@aws-sdk/client-bedrock-runtime'
import type { FunctionCall, Part, Tool } from '@google/genai'
import type { CallToolRequestParams, CallToolResult, Tool as McpTool } from '@modelcontextprotocol/client'
import type OpenAI from 'openai'
import type { CallIn, ReplyIn, Task, ToolIn } from 'toolcrib'
import { expectTypeOf } from 'vitest'

expectTypeOf<ToolIn<'openai-chat'>>().toExtend<OpenAI.ChatCompletionTool>()
expectTypeOf<OpenAI.ChatCompletionMessageToolCall>().toExtend<CallIn<'openai-chat'>>()
expectTypeOf<ReplyIn<'openai-chat'>>().toExtend<OpenAI.ChatCompletionMessageParam>()

expectTypeOf<ToolIn<'openai-responses'>>().toExtend<OpenAI.Responses.Tool>()
expectTypeOf<OpenAI.Responses.ResponseOutputItem>().toExtend<CallIn<'openai-responses'>>()
expectTypeOf<ReplyIn<'openai-responses'>>().toExtend<OpenAI.Responses.ResponseInputItem>()

expectTypeOf<ToolIn<'anthropic'>>().toExtend<Anthropic.Tool>()
expectTypeOf<Anthropic.ContentBlock>().toExtend<CallIn<'anthropic'>>()
expectTypeOf<ReplyIn<'anthropic'>>().toExtend<Anthropic.ToolResultBlockParam>()

expectTypeOf<ToolIn<'bedrock'>>().toExtend<Bedrock.Tool>()
expectTypeOf<Bedrock.ContentBlock>().toExtend<CallIn<'bedrock'>>()
expectTypeOf<ReplyIn<'bedrock'>>().toExtend<Bedrock.ContentBlock>()

expectTypeOf<ToolIn<'gemini'>>().toExtend<Tool>()
expectTypeOf<FunctionCall | Part>().toExtend<CallIn<'gemini'>>()
expectTypeOf<ReplyIn<'gemini'>>().toExtend<Part>()

expectTypeOf<ToolIn<'mcp'>>().toExtend<McpTool>()
expectTypeOf<CallToolRequestParams>().toExtend<CallIn<'mcp'>>()
expectTypeOf<ReplyIn<'mcp'>>().toExtend<CallToolResult>()

declare const task: Task
const turn = await task.turn({ format: 'anthropic' })
expectTypeOf(turn.tools).toEqualTypeOf<ToolIn<'anthropic'>[]>()
expectTypeOf(turn.tools).not.toExtend<OpenAI.ChatCompletionTool[]>()
declare const message: Anthropic.Message
await turn.run(message)
declare const response: Bedrock.ConverseCommandOutput
await (await task.turn({ format: 'bedrock' })).run(response)
// @ts-expect-error There is no such format.
await task.turn({ format: 'openai' })
