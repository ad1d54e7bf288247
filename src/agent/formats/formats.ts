import { ToolcribError } from '../../base/errors.ts'
import { anthropic } from './anthropic.ts'
import type { Format } from './format.ts'
import { gemini } from './gemini.ts'
import { mcp } from './mcp.ts'
import { openaiChat } from './openai-chat.ts'
import { openaiResponses } from './openai-responses.ts'

const FORMATS = { 'openai-chat': openaiChat, 'openai-responses': openaiResponses, anthropic, gemini, mcp }

/** The model APIs that a turn can speak. */
export type FormatName = keyof typeof FORMATS

export const FORMAT_NAMES = Object.keys(FORMATS) as FormatName[]

/** One entry of a request's `tools`. */
export type ToolIn<Name extends FormatName> = ReturnType<(typeof FORMATS)[Name]['tools']>[number]

/** One item of a model's answer, which may be a call. */
export type CallIn<Name extends FormatName> = Parameters<(typeof FORMATS)[Name]['read']>[0]

/** The answer to one call. */
export type ReplyIn<Name extends FormatName> = ReturnType<(typeof FORMATS)[Name]['reply']>

export function formatNamed(name: FormatName): Format {
  if (Object.hasOwn(FORMATS, name)) return FORMATS[name]
  const message = `${JSON.stringify(name)} is not a format. Use one of: ${FORMAT_NAMES.join(', ')}.`
  throw new ToolcribError('invalid', 'unknown_format', message)
}
