import type { JsonObject } from '../../base/json.ts'
import { resultText } from './content.ts'
import { parseArguments, type Format } from './format.ts'

export interface ChatTool {
  type: 'function'
  function: { name: string; description?: string; parameters: JsonObject; strict?: boolean }
}

export interface ChatToolCall {
  readonly id: string
  readonly type?: string
  readonly function?: { readonly name: string; readonly arguments: string }
}

export interface ChatToolMessage {
  role: 'tool'
  tool_call_id: string
  content: string
}

export const openaiChat: Format<ChatTool, ChatToolCall, ChatToolMessage> = {
  takes: 'message.tool_calls',
  tools: (shown) =>
    shown.map(({ definition: { name, description }, projection: { schema, strict } }) => ({
      type: 'function',
      function: { name, description, parameters: schema, ...(strict && { strict: true }) },
    })),
  spells: (item) => 'function' in item,
  read: ({ id, function: call }) => call && { id, name: call.name, arguments: parseArguments(call.arguments) },
  reply: ({ id = '' }, result) => ({ role: 'tool', tool_call_id: id, content: resultText(result) }),
}
