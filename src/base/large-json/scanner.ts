// Checks that bytes are JSON, a slice at a time, and finds where their large values lie. It builds no value.

/** A value of this many bytes is large, and the small members of a large value are grouped in runs of about as many. */
export const LARGE_BYTES = 64 * 1024

/** Past the highest `limits.nesting`, so whatever goes this deep is refused. A large value here is read as an empty one. */
const DEEPEST = 1100

export interface Span {
  readonly start: number
  readonly end: number
}

export interface LargeValue extends Span {
  /** Of a member of an object: its name, with the quotes. */
  readonly key?: Span
  /** Runs of small members, and large members. In a string, runs of whole characters. */
  readonly parts: (Span | LargeValue)[]
  /** How many names the objects in it have, those that are given twice included. */
  readonly names: number
}

const TAB = 9
const NEWLINE = 10
const RETURN = 13
const SPACE = 32
const QUOTE = 34
const PLUS = 43
const COMMA = 44
const MINUS = 45
const DOT = 46
const ZERO = 48
const COLON = 58
const OPEN_ARRAY = 91
const BACKSLASH = 92
const CLOSE_ARRAY = 93
const LETTER_E = 101
const LETTER_U = 117
const OPEN_OBJECT = 123
const CLOSE_OBJECT = 125

// What may come next.
const VALUE = 0
const VALUE_OR_CLOSE = 1
const NAME = 2
const NAME_OR_CLOSE = 3
const NAME_SEPARATOR = 4
const SEPARATOR = 5
const REST_OF_NAME = 6
const REST_OF_STRING = 7

const LITERALS = new Map(['true', 'false', 'null'].map((word) => [word.charCodeAt(0), Buffer.from(word)]))

/** By the letter after a backslash, the character that it stands for. */
const ESCAPES = new Uint8Array(256)
for (const letter of '"\\/bfnrt') ESCAPES[letter.charCodeAt(0)] = (JSON.parse(`"\\${letter}"`) as string).charCodeAt(0)

const HEX_DIGITS = new Int32Array(256).fill(-1)
for (const digit of '0123456789abcdefABCDEF') HEX_DIGITS[digit.charCodeAt(0)] = Number.parseInt(digit, 16)

/** An array or object that has begun and not ended. */
class Container {
  start = 0
  namesBefore = 0
  /** Where its present member begins, and where that member's name ends. */
  memberStart = 0
  nameEnd = 0
  /** The small members since the last part. There are none while `runStart` is negative. */
  runStart = -1
  runEnd = 0
  parts: LargeValue['parts'] | undefined

  endRun(): LargeValue['parts'] {
    this.parts ??= []
    if (this.runStart >= 0) this.parts.push({ start: this.runStart, end: this.runEnd })
    this.runStart = -1
    return this.parts
  }
}

/** It turns line breaks between values into spaces, so that any part of the bytes can be sent as one line. */
export class Scanner {
  /** Set when the scan has ended. It may be no large value after all, if most of the text is white space. */
  root: Span | LargeValue | undefined
  depth = 0
  values = 0
  /** Whether a number may be too large for a double. */
  hasHugeNumber = false
  /** Marks each ASCII character that is written as an escape somewhere. The last entry stands for all the others. */
  readonly escaped = new Uint8Array(129)
  readonly #bytes: Buffer
  readonly #words: DataView
  /** The outermost holds the text's one value. They are used again, since a text can have millions. */
  readonly #containers = [new Container()]
  /** For each level, the byte that closes it. */
  readonly #closers: number[] = [0]
  #level = 0
  #at = 0
  #next = VALUE
  #names = 0
  #stringStart = 0
  #stringCuts: number[] = []

  constructor(bytes: Buffer) {
    this.#bytes = bytes
    this.#words = new DataView(bytes.buffer, bytes.byteOffset, bytes.length)
  }

  /** Reads about this many more bytes, and says whether it has reached the end. Throws a SyntaxError. */
  advance(count: number): boolean {
    const bytes = this.#bytes
    const closers = this.#closers
    const limit = Math.min(this.#at + count, bytes.length)
    let at = this.#at
    let next = this.#next
    while (at < limit) {
      if (next >= REST_OF_NAME) {
        at = this.#skipCharacters(at, limit)
        if (bytes[at] !== QUOTE) break
        at++
        if (next === REST_OF_STRING) this.#endString(at)
        else this.#container().nameEnd = at
        next = next === REST_OF_STRING ? SEPARATOR : NAME_SEPARATOR
        continue
      }
      const byte = bytes[at]!
      if (byte <= SPACE) {
        if (byte === NEWLINE || byte === RETURN) bytes[at] = SPACE
        else if (byte !== SPACE && byte !== TAB) this.#fail(at)
        at++
      } else if (
        byte === closers[this.#level] &&
        (next === SEPARATOR || next === VALUE_OR_CLOSE || next === NAME_OR_CLOSE)
      ) {
        this.#close(++at)
        next = SEPARATOR
      } else if (next === SEPARATOR) {
        if (byte !== COMMA || this.#level === 0) this.#fail(at)
        next = closers[this.#level] === CLOSE_OBJECT ? NAME : VALUE
        at++
      } else if (next === NAME_SEPARATOR) {
        if (byte !== COLON) this.#fail(at)
        next = VALUE
        at++
      } else if (next >= NAME) {
        if (byte !== QUOTE) this.#fail(at)
        this.#names++
        this.#container().memberStart = at++
        next = REST_OF_NAME
      } else if (byte === QUOTE) {
        this.#stringStart = at++
        next = REST_OF_STRING
      } else if (byte === OPEN_OBJECT || byte === OPEN_ARRAY) {
        this.#open(at++, byte === OPEN_OBJECT ? CLOSE_OBJECT : CLOSE_ARRAY)
        next = byte === OPEN_OBJECT ? NAME_OR_CLOSE : VALUE_OR_CLOSE
      } else {
        const start = at
        at = byte < COLON ? this.#skipNumber(at) : this.#skipLiteral(at)
        this.#endValue(start, at, undefined, 0)
        next = SEPARATOR
      }
    }
    this.#at = at
    this.#next = next
    if (at < bytes.length) {
      if (next === REST_OF_STRING) this.#stringCuts.push(startOfCharacter(bytes, at))
      return false
    }
    if (next !== SEPARATOR || this.#level > 0) this.#fail(at)
    this.root = this.#containers[0]!.endRun()[0]
    return true
  }

  /** Stops at the closing quote, or at the limit. */
  #skipCharacters(from: number, limit: number): number {
    const bytes = this.#bytes
    const words = this.#words
    let at = from
    while (at < limit) {
      // Four bytes at once. Each term sets a top bit if one of them is a control character, a quote or a backslash.
      for (; at + 4 <= limit; at += 4) {
        const word = words.getInt32(at, true)
        const low = (word - 0x20202020) | ((word ^ 0x22222222) - 0x01010101) | ((word ^ 0x5c5c5c5c) - 0x01010101)
        const found = low & ~word & 0x80808080
        if (found === 0) continue
        at += (31 - Math.clz32(found & -found)) >> 3
        break
      }
      if (at >= limit) break
      const byte = bytes[at]!
      if (byte === QUOTE) break
      if (byte === BACKSLASH) at = this.#skipEscape(at)
      else if (byte < SPACE) this.#fail(at)
      else at++
    }
    return at
  }

  #skipEscape(at: number): number {
    const bytes = this.#bytes
    const letter = bytes[at + 1] ?? 0
    if (letter !== LETTER_U) {
      this.escaped[ESCAPES[letter] || this.#fail(at + 1)] = 1
      return at + 2
    }
    let code = 0
    for (let digit = 2; digit < 6; digit++) code = (code << 4) | HEX_DIGITS[bytes[at + digit] ?? 0]!
    if (code < 0) this.#fail(at + 2)
    this.escaped[Math.min(code, 128)] = 1
    return at + 6
  }

  #skipNumber(start: number): number {
    const bytes = this.#bytes
    let at = bytes[start] === MINUS ? start + 1 : start
    at = bytes[at] === ZERO ? at + 1 : this.#skipDigits(at)
    // Fewer than 200 digits, times a power of ten with two digits, is always a double.
    if (at - start > 200) this.hasHugeNumber = true
    if (bytes[at] === DOT) at = this.#skipDigits(at + 1)
    if (((bytes[at] ?? 0) | 0x20) !== LETTER_E) return at
    const exponent = bytes[at + 1] === PLUS || bytes[at + 1] === MINUS ? at + 2 : at + 1
    const end = this.#skipDigits(exponent)
    if (end - exponent > 2) this.hasHugeNumber = true
    return end
  }

  #skipDigits(start: number): number {
    const bytes = this.#bytes
    let at = start
    while (at < bytes.length && bytes[at]! >= ZERO && bytes[at]! < COLON) at++
    return at > start ? at : this.#fail(at)
  }

  #skipLiteral(at: number): number {
    const bytes = this.#bytes
    const word = LITERALS.get(bytes[at]!) ?? this.#fail(at)
    for (let index = 1; index < word.length; index++) if (bytes[at + index] !== word[index]) this.#fail(at + index)
    return at + word.length
  }

  /** Every level past the deepest shares one. */
  #container(): Container {
    return this.#containers[Math.min(this.#level, DEEPEST + 1)]!
  }

  #open(start: number, closer: number): void {
    this.#closers[++this.#level] = closer
    if (this.#level > this.depth) {
      this.depth = this.#level
      if (this.depth <= DEEPEST + 1) this.#containers.push(new Container())
    }
    const container = this.#container()
    container.start = start
    container.namesBefore = this.#names
    container.runStart = -1
    container.parts = undefined
  }

  #close(end: number): void {
    const container = this.#container()
    const { start, namesBefore } = container
    if (--this.#level >= DEEPEST) return
    const isLarge = end - start >= LARGE_BYTES
    this.#endValue(start, end, isLarge ? container.endRun() : undefined, this.#names - namesBefore)
  }

  #endString(end: number): void {
    const start = this.#stringStart
    const cuts = this.#stringCuts
    if (cuts.length > 0) this.#stringCuts = []
    if (end - start < LARGE_BYTES) return this.#endValue(start, end, undefined, 0)
    const edges = [start + 1, ...cuts, end - 1]
    const parts = edges.slice(1).map((edge, index) => ({ start: edges[index]!, end: edge }))
    this.#endValue(start, end, parts, 0)
  }

  #endValue(start: number, end: number, parts: LargeValue['parts'] | undefined, names: number): void {
    this.values++
    if (this.#level >= DEEPEST) return
    const container = this.#containers[this.#level]!
    const isNamed = this.#closers[this.#level] === CLOSE_OBJECT
    if (parts) {
      const key = isNamed ? { start: container.memberStart, end: container.nameEnd } : undefined
      container.endRun().push({ start, end, key, parts, names })
      return
    }
    if (container.runStart < 0) container.runStart = isNamed ? container.memberStart : start
    container.runEnd = end
    if (end - container.runStart >= LARGE_BYTES) container.endRun()
  }

  #fail(at: number): never {
    const problem = at < this.#bytes.length ? `Unexpected character at byte ${at}` : 'Unexpected end'
    throw new SyntaxError(`${problem} of the JSON text`)
  }
}

function startOfCharacter(bytes: Buffer, at: number): number {
  let start = at
  while ((bytes[start]! & 0xc0) === 0x80) start--
  return start
}
