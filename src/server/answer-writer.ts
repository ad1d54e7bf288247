import type { ServerResponse } from 'node:http'
import type { Holding } from '../base/byte-budget.ts'
import type { JsonText } from '../base/large-json/deferred.ts'

/** A shorter answer goes to the system in one write, which takes it at once. */
const LONG_CHARACTERS = 64 * 1024
const PIECE_BYTES = 1024 * 1024
/** A client that takes no piece of its answer for this long is cut off. */
const STALL_MS = 15_000

export function byteLengthOf(body: JsonText): number {
  return typeof body === 'string' ? Buffer.byteLength(body) : body.reduce((sum, { length }) => sum + length, 0)
}

/**
 * Ends a response with this body. A long one counts against its caller's bytes in flight until it has been written,
 * and the promise, which never rejects, says when that is.
 */
export function endWith(response: ServerResponse, body: JsonText, hold?: () => Holding): Promise<void> | undefined {
  if (typeof body === 'string' && body.length < LONG_CHARACTERS) return void response.end(body)
  if (response.destroyed) return undefined
  const parts = typeof body === 'string' ? [Buffer.from(body)] : body
  const holding = hold?.()
  holding?.add(byteLengthOf(parts))
  const pieces = parts.flatMap(piecesOf)
  const stalled = setTimeout(() => response.destroy(), STALL_MS).unref()

  function writeNext(): void {
    if (response.destroyed) return
    stalled.refresh()
    // The short parts around a long one share its write.
    response.cork()
    let piece = pieces.shift()
    while (piece && pieces.length > 0 && (piece.length < LONG_CHARACTERS || pieces[0]!.length < LONG_CHARACTERS)) {
      response.write(piece)
      piece = pieces.shift()
    }
    const isLast = pieces.length === 0
    if (piece) response.write(piece, isLast ? undefined : () => setImmediate(writeNext))
    response.uncork()
    // Node 24 sends the end of a corked stream ahead of its corked chunks, so the end comes after the uncorking.
    if (isLast) response.end()
  }

  return new Promise((resolve) => {
    response.once('close', () => {
      clearTimeout(stalled)
      holding?.end()
      resolve()
    })
    writeNext()
  })
}

function piecesOf(part: Buffer): Buffer[] {
  const count = Math.ceil(part.length / PIECE_BYTES)
  return Array.from({ length: count }, (_, index) => part.subarray(index * PIECE_BYTES, (index + 1) * PIECE_BYTES))
}
