import { isAscii, isUtf8 } from 'node:buffer'
import { setImmediate as nextTurn, setTimeout as sleep } from 'node:timers/promises'
import { type JsonObject, parseJson } from '../json.ts'
import { type Deferred, defineDeferred, defineMember } from './deferred.ts'
import { LARGE_BYTES, type LargeValue, Scanner, type Span } from './scanner.ts'

/** About a millisecond of scanning. */
const SCAN_BYTES = 4 * LARGE_BYTES
/** How long all large texts together may hold the thread, before the event loop gets a turn. */
const SLICE_MS = 2
const LONGEST_REST_MS = 10

export interface ReadOptions {
  /** `limits.nesting`. Nothing is deferred in a text that is deeper, so that the usual checks find that. */
  readonly nesting: number
  /** Whether a large member of an object, which is at this path, is left unparsed until someone reads it. */
  readonly defers: (path: readonly string[]) => boolean
}

export interface LargeJson {
  readonly value: unknown
  readonly deferred: readonly Deferred[]
  /** How many values it holds, at any depth. */
  readonly values: number
}

/** Work that can be paused at each `yield`. */
type Steps<Result> = Generator<void, Result>

/** Gives what `parseJson` would, but in slices, so that other calls go on meanwhile. The bytes become the result's own. */
export function readLargeJson(bytes: Buffer, options: ReadOptions): Promise<LargeJson> {
  return inSlices(new Document(isUtf8(bytes) ? bytes : Buffer.from(bytes.toString())).read(options))
}

let turns: Promise<unknown> = Promise.resolve()
/** A slice that makes many objects runs over. Other calls, which need several turns each, then get as long. */
let overrunMs = 0

async function inSlices<Result>(steps: Steps<Result>): Promise<Result> {
  for (;;) {
    // All texts share one line, so a turn of the event loop runs one slice however many there are.
    await (turns = turns.then(() => (overrunMs > SLICE_MS ? sleep(Math.min(overrunMs, LONGEST_REST_MS)) : nextTurn())))
    const until = performance.now() + SLICE_MS
    let step = steps.next()
    while (!step.done && performance.now() < until) step = steps.next()
    overrunMs = performance.now() - until
    if (step.done) return step.value
  }
}

function* thenKeep(steps: Steps<unknown>, keep: (value: unknown) => void): Steps<void> {
  keep(yield* steps)
}

class Document {
  readonly #bytes: Buffer
  readonly #scanner: Scanner
  readonly #deferred: Deferred[] = []

  constructor(bytes: Buffer) {
    this.#bytes = bytes
    this.#scanner = new Scanner(bytes)
  }

  *read({ nesting, defers }: ReadOptions): Steps<LargeJson> {
    const scanner = this.#scanner
    while (!scanner.advance(SCAN_BYTES)) yield
    const root = scanner.root!
    const isPlain = scanner.depth <= nesting && !scanner.hasHugeNumber
    const value = 'parts' in root ? yield* this.#build(root, [], isPlain ? defers : undefined) : this.#parse(root)
    return { value, deferred: this.#deferred, values: scanner.values }
  }

  /** `names` counts the names of the objects that are built. */
  *#build(large: LargeValue, path: string[], defers?: ReadOptions['defers'], names = { count: 0 }): Steps<unknown> {
    const opener = String.fromCharCode(this.#bytes[large.start]!)
    let text = ''
    const items: unknown[] = []
    const object: JsonObject = {}
    for (const part of large.parts) {
      if (opener === '"') text += this.#parse(part, '"', '"') as string
      else if ('parts' in part) {
        const key = part.key ? (this.#parse(part.key) as string) : String(items.length)
        if (part.key && defers?.([...path, key])) defineDeferred(object, key, this.#defer(part))
        else if (part.key) defineMember(object, key, yield* this.#build(part, [...path, key], defers, names))
        else items.push(yield* this.#build(part, [...path, key], defers, names))
      } else {
        const members = (opener === '[' ? this.#parse(part, '[', ']') : this.#parse(part, '{', '}')) as object
        for (const member of Object.values(members)) names.count += countNames(member)
        if (Array.isArray(members)) for (const member of members) items.push(member)
        else for (const [key, member] of Object.entries(members)) defineMember(object, key, member)
      }
      yield
    }
    names.count += Object.keys(object).length
    return opener === '"' ? text : opener === '[' ? items : object
  }

  #defer(large: LargeValue): Deferred {
    const bytes = this.#bytes.subarray(large.start, large.end)
    const { escaped } = this.#scanner
    const names = { count: 0 }
    let parsed: { readonly value: unknown } | undefined
    // Reading it while it is being loaded finishes the same steps.
    const steps = thenKeep(this.#build(large, [], undefined, names), (value) => (parsed = { value }))
    const deferred: Deferred = {
      // With a name given twice, the next parser might take another value than the one that was checked here.
      get bytes() {
        return parsed && names.count !== large.names ? undefined : bytes
      },
      isString: bytes[0] === 0x22,
      value() {
        while (!parsed) steps.next()
        return parsed.value
      },
      load: () => (parsed ? Promise.resolve() : inSlices(steps)),
      mayHold: (text) =>
        text.split('').some((unit) => escaped[Math.min(unit.charCodeAt(0), 128)]) || bytes.includes(text),
    }
    this.#deferred.push(deferred)
    return deferred
  }

  #parse({ start, end }: Span, before = '', after = ''): unknown {
    const bytes = this.#bytes.subarray(start, end)
    return parseJson(before + bytes.toString(isAscii(bytes) ? 'latin1' : 'utf8') + after)
  }
}

function countNames(root: unknown): number {
  if (typeof root !== 'object' || root === null) return 0
  let count = 0
  // A list in place of recursion, since a short text can be thousands of levels deep.
  for (const pending = [root]; pending.length > 0;) {
    const value = pending.pop()!
    const members: unknown[] = Array.isArray(value) ? value : Object.values(value)
    if (members !== value) count += members.length
    for (const member of members) if (typeof member === 'object' && member !== null) pending.push(member)
  }
  return count
}
