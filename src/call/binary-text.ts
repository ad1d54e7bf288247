// A 120 KB picture is about 100,000 tokens as base64, and tells a model nothing.
import { isJsonObject } from '../base/json.ts'
import type { ContentBlock, ToolResult } from '../base/tool.ts'
import { mapValues } from '../schema/keywords.ts'

/** Shorter data costs little, and may be a key or a cursor that the model has to pass on. */
const SHORTEST = 1024
/** From this length on, data that is not text is no cursor, whatever kind of file it is. */
const LONGEST_TOKEN = 16_384

// The backslash is for JSON's `\/` and `\n`. Counting and repeating apart keeps the engine's stack flat on a long run.
const BASE64_RUN = /(?<![\w+/\\])[A-Za-z\d+/\\]{1024}[A-Za-z\d+/\\]*(?<!\\)={0,2}/g
// The `base64` command, OpenSSL and e-mail write lines of 76 or 64 characters, and then a shorter one. The lines in the
// middle are passed character by character, which keeps the stack flat too.
const LINE = String.raw`[A-Za-z\d+/]{64}(?:[A-Za-z\d+/]{12})?\r?\n`
const LAST_LINE = String.raw`(?:[A-Za-z\d+/]{4}){0,18}[A-Za-z\d+/]{2}[A-Za-z\d+/=]{2}$`
const BASE64_LINES = new RegExp(String.raw`^(?=(?:${LINE}){14})[^]*?\n(?!${LINE})(?:${LAST_LINE})?`, 'gm')
/** How PNG, JPEG, GIF, WebP and WAV, PDF, ZIP, MP3, Ogg, FLAC, TIFF and MP4 files start in base64. */
const FILE_START = /^(?:iVBORw0K|\/9j\/|R0lGOD|UklGR|JVBERi|UEsDB|SUQz|T2dnUw|ZkxhQ|SUkqA|TU0AK|AAAA..Z0eX)/

/** A text in which each file that is written out as base64 is replaced with a note. */
export function withoutBinaryData(text: string): string {
  if (text.length < SHORTEST) return text
  const noteFor = (run: string): string =>
    isBinary(run) ? `[${Math.round((run.length * 3) / 4096)} KB of binary data left out]` : run
  return text.replace(BASE64_RUN, noteFor).replace(BASE64_LINES, noteFor)
}

function isBinary(run: string): boolean {
  const start = run
    .slice(0, SHORTEST)
    .replace(/\\[nr]?|\s/g, '')
    .slice(0, 512)
  if (FILE_START.test(start)) return true
  // Hex digits, or the letters of a gene, are not base64 though they use its characters.
  if (
    run.length < LONGEST_TOKEN ||
    start.length % 4 !== 0 ||
    ![/[a-z]/, /[A-Z]/, /\d/].every((kind) => kind.test(start))
  )
    return false
  return /[^\t-\r -\xff]/.test(atob(start))
}

/** The base64 data of an image, a sound or an embedded file. */
export function dataOf(block: ContentBlock): string | undefined {
  const data = isJsonObject(block.resource) ? block.resource.blob : block.data
  return typeof data === 'string' ? data : undefined
}

/** A result whose text and structured part do not repeat the data of its other blocks. Nothing is lost. */
export function withoutRepeatedData(result: ToolResult): ToolResult {
  const attached = result.content.flatMap((block) => dataOf(block) ?? []).filter(({ length }) => length >= SHORTEST)
  if (attached.length === 0) return result
  return mapTexts(result, (text) =>
    attached.reduce((rest, data) => rest.replaceAll(data, '[in the attached content]'), text),
  )
}

/** A result for a reader that can only be a model. */
export function withoutBinaryText(result: ToolResult): ToolResult {
  return mapTexts(withoutRepeatedData(result), withoutBinaryData)
}

function mapTexts(result: ToolResult, change: (text: string) => string): ToolResult {
  let isChanged = false
  const inValue = (value: unknown): unknown => {
    if (Array.isArray(value)) return value.map(inValue)
    // What a local function returns may be a date or the like, of which only the JSON travels.
    if (isJsonObject(value) && !('toJSON' in value)) return mapValues(value, inValue)
    if (typeof value !== 'string' || value.length < SHORTEST) return value
    const changed = change(value)
    isChanged ||= changed !== value
    return changed
  }
  const content = result.content.map((block) =>
    block.type === 'text' ? { ...block, text: inValue(block.text) as string } : block,
  )
  const structuredContent = inValue(result.structuredContent)
  return isChanged ? { ...result, content, ...(structuredContent !== undefined && { structuredContent }) } : result
}
