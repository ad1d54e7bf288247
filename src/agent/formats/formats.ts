import { ToolcribError } from '../../base/errors.ts'
import { isJsonObject } from '../../base/json.ts'
import { anthropic, type AnthropicMessage } from './anthropic.ts'
import { bedrock, type ConverseResponse } from './bedrock.ts'
import { readItems, type Format, type ModelCall } from './format.ts'
import { gemini } from './gemini.ts'
import { mcp } from './mcp.ts'
import { openaiChat } from './openai-chat.ts'
import { openaiResponses } from './openai-responses.ts'

const FORMATS = { 'openai-chat': openaiChat, 'openai-responses': openaiResponses, anthropic, bedrock, gemini, mcp }

/** The model APIs that a turn can speak. */
export type FormatName = keyof typeof FORMATS

export const FORMAT_NAMES = Object.keys(FORMATS) as FormatName[]

/** One entry of a request's `tools`. */
export type ToolIn<Name extends FormatName> = ReturnType<(typeof FORMATS)[Name]['tools']>[number]

/** One item of a model's answer, which may be a call. */
export type CallIn<Name extends FormatName> = Parameters<(typeof FORMATS)[Name]['read']>[0]

/** What `run` takes: the calls in a model's answer, or the whole answer, which tells whether they are finished. */
export type CallsIn<Name extends FormatName> =
  | readonly CallIn<Name>[]
  | (Name extends 'anthropic' ? AnthropicMessage : never)
  | (Name extends 'bedrock' ? ConverseResponse : never)
  | null
  | undefined

/** The answer to one call. */
export type ReplyIn<Name extends FormatName> = ReturnType<(typeof FORMATS)[Name]['reply']>

export function formatNamed(name: FormatName): Format {
  return FORMATS[name]
}

/** The calls in what a host passed to `run`. */
export function readCalls(format: Format, given: unknown): ModelCall[] {
  if (given === undefined || given === null) return []
  const refusal = (more = ''): ToolcribError =>
    new ToolcribError('invalid', 'invalid_calls', `run() takes ${format.takes}.${more}`)
  if (!Array.isArray(given)) {
    const calls = isJsonObject(given) ? format.readMessage?.(given) : undefined
    if (calls) return calls
    throw refusal()
  }
  for (const item of given) {
    if (!isJsonObject(item) || format.spells(item)) continue
    // Read as this format, it would go unanswered, or run without its arguments.
    const other = FORMAT_NAMES.find((name) => FORMATS[name].spells(item))
    if (other) throw refusal(` It was given a call in the ${other} format, which is not this turn's.`)
  }
  return readItems(format, given)
}
