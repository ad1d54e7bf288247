import type { JsonObject } from '../../base/json.ts'
import { partsOf } from './content.ts'
import type { Format } from './format.ts'

export interface GeminiTool {
  functionDeclarations: { name: string; description?: string; parametersJsonSchema: JsonObject }[]
}

interface FunctionCall {
  readonly id?: string
  readonly name?: string
  readonly args?: JsonObject
  /** On Vertex AI, a streamed call comes in pieces. */
  readonly willContinue?: boolean
  readonly partialArgs?: readonly unknown[]
}

/** A function call, or a part of a candidate's content that may hold one. */
export interface GeminiCall extends FunctionCall {
  readonly functionCall?: FunctionCall
  readonly text?: string
}

export interface GeminiResponsePart {
  functionResponse: {
    id?: string
    name: string
    response: { output: string } | { error: string }
    parts?: { inlineData: { mimeType: string; data: string } }[]
  }
}

const IMAGE_TYPES = ['image/jpeg', 'image/png', 'image/webp']

export const gemini: Format<GeminiTool, GeminiCall, GeminiResponsePart> = {
  takes: 'response.functionCalls',
  tools(shown) {
    const functionDeclarations = shown.map(({ definition: { name, description }, projection }) => ({
      name,
      description,
      parametersJsonSchema: projection.schema,
    }))
    return shown.length > 0 ? [{ functionDeclarations }] : []
  },
  spells: (item) => 'functionCall' in item || 'args' in item,
  read(item) {
    const { id, name, args, willContinue, partialArgs } = item.functionCall ?? item
    return name === undefined
      ? undefined
      : { id, name, arguments: args ?? {}, isUnfinished: willContinue === true || Boolean(partialArgs?.length) }
  },
  reply({ id, name }, result) {
    const { text, images } = partsOf(result, IMAGE_TYPES)
    return {
      functionResponse: {
        ...(id !== undefined && { id }),
        name,
        response: result.isError ? { error: text } : { output: text },
        ...(images.length > 0 && { parts: images.map(({ mimeType, data }) => ({ inlineData: { mimeType, data } })) }),
      },
    }
  },
}
