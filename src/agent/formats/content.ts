import { isJsonObject, objectOf, stringifyJson } from '../../base/json.ts'
import type { ContentBlock, ToolResult } from '../../base/tool.ts'
import { dataOf, withoutBinaryData, withoutRepeatedData } from '../../call/binary-text.ts'
import { sameJson } from '../../schema/same-json.ts'
import { type Image, IMAGE_TYPES, readImage } from './images.ts'

export const IMAGE_NOT_SHOWN = '[The tool returned an image, which this model cannot be shown.]'

export interface Parts {
  readonly text: string
  readonly images: Image[]
}

/** A result as text and images, which is what model APIs take. Any other media is named in the text. */
export function partsOf(result: ToolResult, imageTypes: readonly string[] = IMAGE_TYPES): Parts {
  // Anthropic refuses an error that holds anything but text, and half of a surrogate pair anywhere.
  const { text, images } = contentOf(result, result.isError ? [] : imageTypes)
  const parts = { text: withoutBinaryData(text).replace(/\p{Cs}/gu, '\uFFFD'), images }
  if (!result.isError) return parts
  // A tool's own error has only its flag, which some APIs lack, and may have no text at all.
  const call = result._meta?.['dev.toolcrib/call']
  const label = `${isJsonObject(call) && typeof call.code === 'string' ? call.code : 'tool_error'}: `
  return parts.text.startsWith(label) ? parts : { ...parts, text: label + (parts.text || 'The tool gave no reason.') }
}

function contentOf(result: ToolResult, imageTypes: readonly string[]): Parts {
  const [first] = result.content
  if (result.content.length === 1 && first?.type === 'text' && first.text && !first.text.startsWith('Notice: '))
    return { text: first.text, images: [] }
  const { content, structuredContent } = withoutRepeatedData(result)
  const lines: string[] = []
  const images: Image[] = []
  for (const block of content) {
    const image = imageTypes.length > 0 ? imageIn(block) : undefined
    if (typeof image === 'string') lines.push(`[The tool returned ${image}.]`)
    else if (image && imageTypes.includes(image.mimeType)) {
      if (!images.some(({ data }) => data === image.data)) images.push(image)
    } else if (!repeatsText(block, content)) lines.push(describe(block))
  }
  // A notice of toolcrib's comes after the data, and is no part of it.
  const own = content.filter(({ text }) => !text?.startsWith('Notice: '))
  const isSaid = own.some(({ text }) => text) || onlyRepeats(structuredContent, own)
  if (structuredContent !== undefined && !isSaid) lines.unshift(stringifyJson(structuredContent))
  const text = lines.join('\n')
  // Beside an image the text is a block of its own, which must not be blank.
  return { text: images.length > 0 && text.trim() === '' ? '' : text, images }
}

export function resultText(result: ToolResult): string {
  return partsOf(result, []).text
}

export function dataUrlOf({ mimeType, data }: Image): string {
  return `data:${mimeType};base64,${data}`
}

function imageIn(block: ContentBlock): Image | string | undefined {
  const isImage = block.type === 'image' || String(objectOf(block.resource).mimeType).startsWith('image/')
  const data = isImage ? dataOf(block) : undefined
  return data === undefined ? undefined : readImage(data)
}

function repeatsText({ resource }: ContentBlock, content: readonly ContentBlock[]): boolean {
  const { text } = objectOf(resource)
  return text !== undefined && content.some((other) => other.text === text)
}

/** Servers that must give a structured result often wrap their content blocks, or one embedded text, in an object. */
function onlyRepeats(structured: unknown, content: readonly ContentBlock[]): boolean {
  const [only, ...others] = Object.values(objectOf(structured))
  if (only === undefined || others.length > 0 || content.length === 0) return false
  const repeated = withoutRepeatedData({ content, structuredContent: content }).structuredContent
  return sameJson([only].flat(), repeated) || content.some(({ resource }) => objectOf(resource).text === only)
}

function describe(block: ContentBlock): string {
  if (block.type === 'text') return block.text ?? ''
  if (block.type === 'resource_link') return stringifyJson(block)
  const { text, mimeType, uri } = isJsonObject(block.resource) ? block.resource : block
  if (typeof text === 'string') return text
  const about = [block.type, mimeType, uri].filter((part) => typeof part === 'string').join(', ')
  return `[The tool returned content that cannot be shown here: ${about}]`
}
