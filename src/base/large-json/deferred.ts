// A large argument or result mostly passes through toolcrib unread. Such a member is a getter over its bytes: whoever
// reads it gets its value, and `jsonParts` writes the bytes as they came. Its value must not be changed in place.
import { randomBytes } from 'node:crypto'
import { type JsonObject, stringifyJson } from '../json.ts'

export interface Deferred {
  /** Its JSON text, on one line. Undefined if that could be read as something else than its value. */
  readonly bytes: Buffer | undefined
  readonly isString: boolean
  /** Parses it at once, if that has not been done. */
  value(): unknown
  /** Parses it without holding the thread. */
  load(): Promise<void>
  /** False only if no string or name in it holds this text. */
  mayHold(text: string): boolean
}

// Random and never sent, so that no text from outside can pass for a stand-in.
const MARK = `deferred${randomBytes(16).toString('hex')}:`
const WRITTEN_STAND_IN = new RegExp(`"${MARK}(\\d+)"`)

/** Set during `skim`. */
let skipped: Deferred[] | undefined

export function defineDeferred(holder: JsonObject, key: string, deferred: Deferred): void {
  Object.defineProperty(holder, key, {
    enumerable: true,
    configurable: true,
    get() {
      if (!skipped || !deferred.bytes) return deferred.value()
      const mark = MARK + (skipped.push(deferred) - 1)
      return deferred.isString ? mark : { toJSON: () => mark }
    },
    set(value: unknown) {
      defineMember(holder, key, value)
    },
  })
}

/** Unlike an assignment, this takes `__proto__` for a name like any other. */
export function defineMember(holder: JsonObject, key: string, value: unknown): void {
  Object.defineProperty(holder, key, { value, enumerable: true, configurable: true, writable: true })
}

/**
 * Runs synchronous work that sees a small stand-in for each deferred member, and says which members those were. The
 * work must keep nothing that it reads. A deferred member is valid JSON, within `limits.nesting`, with finite numbers.
 */
export function skim<Result>(work: () => Result): [result: Result, skipped: readonly Deferred[]] {
  const outer = skipped
  const own: Deferred[] = (skipped = [])
  try {
    return [work(), own]
  } finally {
    skipped = outer
  }
}

export async function loadAll(members: Iterable<Deferred>): Promise<void> {
  for (const member of members) await member.load()
}

/** JSON text. Where it is a list, the text is its parts in their order. */
export type JsonText = string | readonly Buffer[]

/** `write` gives JSON text, as from `stringifyJson`. The deferred members that it comes upon are not parsed for that. */
export function withDeferredBytes(write: () => string): JsonText {
  const [text, members] = skim(write)
  if (members.length === 0) return text
  // Splitting on a pattern with a group leaves the members' numbers at the odd indexes.
  return text
    .split(WRITTEN_STAND_IN)
    .map((piece, index) => (index % 2 === 0 ? Buffer.from(piece) : members[Number(piece)]!.bytes!))
}

export function jsonParts(value: unknown): JsonText {
  return withDeferredBytes(() => stringifyJson(value))
}
