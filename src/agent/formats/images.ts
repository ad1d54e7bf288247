// A provider refuses a whole request for one bad image, and then each later request that has it in its history. So an
// image is judged by its own bytes. The remote client holds this file, and is kept too small for an image library.

export const IMAGE_TYPES = ['image/jpeg', 'image/png', 'image/gif', 'image/webp'] as const

export interface Image {
  readonly mimeType: (typeof IMAGE_TYPES)[number]
  /** Base64. */
  readonly data: string
}

// Anthropic's limits, which are the lowest.
const MAX_CHARACTERS = 5 * 2 ** 20
const MAX_SIDE = 8000

/** The image under its true media type, or else what it is that no provider would take: "an empty image". */
export function readImage(written: string): Image | string {
  if (written.length > MAX_CHARACTERS) return 'an image that is too large to show'
  const bytes = decode(written.replace(/^data:[^,]*,/, ''))
  if (bytes === '') return 'an empty image'
  const header = bytes && headerOf(bytes)
  if (!header || !(header.width > 0 && header.height > 0))
    return 'an image that is damaged, or is not PNG, JPEG, GIF or WebP'
  const { mimeType, width, height } = header
  if (Math.max(width, height) <= MAX_SIDE) return { mimeType, data: btoa(bytes) }
  return `an image of ${width} by ${height} pixels, and one with a side over ${MAX_SIDE} cannot be shown. Ask for a smaller part`
}

/** One character for each byte. */
function decode(base64: string): string | undefined {
  try {
    return atob(base64)
  } catch {
    return undefined
  }
}

interface Header {
  readonly mimeType: Image['mimeType']
  readonly width: number
  readonly height: number
}

function headerOf(bytes: string): Header | undefined {
  const bigEndian = (at: number, size: number): number =>
    size === 0 ? 0 : bigEndian(at, size - 1) * 256 + bytes.charCodeAt(at + size - 1)
  const littleEndian = (at: number, size: number): number =>
    size === 0 ? 0 : littleEndian(at + 1, size - 1) * 256 + bytes.charCodeAt(at)

  if (bytes.startsWith('\x89PNG\r\n\x1a\n'))
    return { mimeType: 'image/png', width: bigEndian(16, 4), height: bigEndian(20, 4) }
  if (/^GIF8[79]a/.test(bytes)) return { mimeType: 'image/gif', width: littleEndian(6, 2), height: littleEndian(8, 2) }
  if (bytes.startsWith('RIFF') && bytes.startsWith('WEBPVP8', 8)) {
    // The letter after "VP8" tells an extended file from a lossless one and a lossy one.
    const mimeType = 'image/webp'
    if (bytes[15] === 'X') return { mimeType, width: littleEndian(24, 3) + 1, height: littleEndian(27, 3) + 1 }
    if (bytes[15] !== 'L')
      return { mimeType, width: littleEndian(26, 2) & 0x3fff, height: littleEndian(28, 2) & 0x3fff }
    const sides = littleEndian(21, 4)
    return { mimeType, width: (sides & 0x3fff) + 1, height: ((sides >> 14) & 0x3fff) + 1 }
  }
  if (!bytes.startsWith('\xff\xd8')) return undefined
  // A JPEG is a row of segments, each with a marker and a length. The size is in the one that starts the frame.
  for (let at = 2; bytes[at] === '\xff'; at += bytes[at + 1] === '\xff' ? 1 : 2 + bigEndian(at + 2, 2)) {
    if (/[\xc0-\xc3\xc5-\xc7\xc9-\xcb\xcd-\xcf]/.test(bytes.charAt(at + 1)))
      return { mimeType: 'image/jpeg', width: bigEndian(at + 7, 2), height: bigEndian(at + 5, 2) }
  }
  return undefined
}
