import { randomBytes } from 'node:crypto'
import { crc32, deflateSync } from 'node:zlib'

function chunk(type: string, data: Buffer) {
  const body = Buffer.concat([Buffer.from(type), data])
  const framed = Buffer.concat([Buffer.alloc(4), body, Buffer.alloc(4)])
  framed.writeUInt32BE(data.length)
  framed.writeUInt32BE(crc32(body), framed.length - 4)
  return framed
}

/** A real grey PNG in base64. One of noise does not compress, and so takes a byte for each pixel. */
export function png(width: number, height: number, { isNoise = false } = {}) {
  const header = Buffer.from([0, 0, 0, 0, 0, 0, 0, 0, 8, 0, 0, 0, 0])
  header.writeUInt32BE(width)
  header.writeUInt32BE(height, 4)
  const row = () => Buffer.concat([Buffer.alloc(1), isNoise ? randomBytes(width) : Buffer.alloc(width)])
  const pixels = deflateSync(Buffer.concat(Array.from({ length: height }, row)))
  const chunks = [chunk('IHDR', header), chunk('IDAT', pixels), chunk('IEND', Buffer.alloc(0))]
  return Buffer.concat([Buffer.from('\x89PNG\r\n\x1a\n', 'latin1'), ...chunks]).toString('base64')
}

/** A picture of one pixel. */
export const DOT = png(1, 1)
