// LangChain's provider packages pass schemas and tool messages on as they are, even where their API refuses them.
import { HumanMessage, ToolMessage, type BaseMessage, type ContentBlock } from '@langchain/core/messages'
import type { JsonObject } from '../../base/json.ts'
import { IMAGE_NOT_SHOWN } from '../formats/content.ts'
import { geminiParameters } from '../projection/gemini-parameters.ts'

/** As much of a chat model as tells its provider. One that was named by a string wraps the real one. */
interface ChatModel {
  readonly profile?: { readonly imageInputs?: boolean }
  _llmType?(): string
  _getModelInstance?(): Promise<ChatModel>
}

export interface Provider {
  schema(portable: JsonObject): JsonObject
  messages(messages: BaseMessage[]): BaseMessage[]
}

/** How to write a request for the provider of this model. */
export async function providerOf(given: object): Promise<Provider> {
  const model: ChatModel = (await (given as ChatModel)._getModelInstance?.()) ?? given
  const type = model._llmType?.() ?? ''
  return {
    schema: /google|vertex/i.test(type) ? geminiParameters : (portable) => portable,
    messages: /anthropic|bedrock/i.test(type)
      ? (messages) => messages
      : (messages) => withImagesMoved(messages, model.profile?.imageInputs === true),
  }
}

/**
 * Most APIs take only text from a tool. For a model that can see, the images follow each run of tool messages in one
 * from the user. Only the request is changed, and not the conversation that the agent keeps.
 */
function withImagesMoved(messages: readonly BaseMessage[], canSee: boolean): BaseMessage[] {
  let moved: ContentBlock[] = []
  return messages.flatMap((message, index) => {
    if (!ToolMessage.isInstance(message)) return message
    const images = Array.isArray(message.content) ? message.content.filter(({ type }) => type === 'image') : []
    const { name, tool_call_id, status, text } = message
    const content = [text, canSee ? '[The image follows.]' : IMAGE_NOT_SHOWN].filter(Boolean).join('\n')
    const sent = images.length > 0 ? new ToolMessage({ name, tool_call_id, status, content }) : message
    if (canSee && images.length > 0)
      moved.push({ type: 'text', text: `Output of the tool ${name}, not from the user:` }, ...images.map(asImageUrl))
    if (moved.length === 0 || ToolMessage.isInstance(messages[index + 1])) return sent
    const following = new HumanMessage({ content: moved })
    moved = []
    return [sent, following]
  })
}

/** The one spelling of an image that every provider package reads. */
function asImageUrl({ mimeType, data, url }: ContentBlock): ContentBlock {
  return { type: 'image_url', image_url: { url: url ?? `data:${String(mimeType)};base64,${String(data)}` } }
}
