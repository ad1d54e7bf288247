const NEWLINE = 0x0a
const EDGE_BYTES = 256

export interface LineHandlers {
  readonly onLine: (line: Buffer) => void
  /** Gets only the two ends of a line that is over the limit. */
  readonly onLongLine: (head: string, tail: string) => void
}

/** Returns a function that takes a stream's chunks. Unlike `readline`, it never holds more than the limit. */
export function splitLines(limitBytes: number, { onLine, onLongLine }: LineHandlers): (chunk: Buffer) => void {
  let parts: Buffer[] = []
  let size = 0
  let head: string | undefined

  function hold(part: Buffer): void {
    parts.push(part)
    size += part.length
    if (size <= limitBytes) return
    head ??= Buffer.concat(parts, Math.min(size, EDGE_BYTES)).toString()
    parts = [Buffer.concat(parts.slice(-2)).subarray(-EDGE_BYTES)]
  }

  function flush(): void {
    const line = Buffer.concat(parts)
    if (head === undefined) onLine(line)
    else onLongLine(head, line.toString())
    parts = []
    size = 0
    head = undefined
  }

  return (chunk) => {
    let start = 0
    for (let end = chunk.indexOf(NEWLINE); end !== -1; end = chunk.indexOf(NEWLINE, start)) {
      if (size === 0 && end - start <= limitBytes) onLine(chunk.subarray(start, end))
      else {
        hold(chunk.subarray(start, end))
        flush()
      }
      start = end + 1
    }
    if (start < chunk.length) hold(chunk.subarray(start))
  }
}
