// The SDK writes with `JSON.stringify`, which throws on a bigint. So each one crosses it as a marked string.
import { randomBytes } from 'node:crypto'

// Random and never sent, so no text from outside can pass for a masked number.
const MARK = `bigint${randomBytes(16).toString('hex')}:`

// The quotes are escaped where the SDK repeats a value as JSON text.
const MASKED = new RegExp(String.raw`\\?"${MARK}(-?\d+)\\?"|${MARK}`, 'g')

// Anything deeper is refused for its nesting, and walking it could overflow the stack.
const MAX_DEPTH = 1024

export function mask<Value>(value: Value): Value {
  return mapLeaves(value, (leaf) => (typeof leaf === 'bigint' ? `${MARK}${leaf}` : leaf)) as Value
}

export function unmask<Value>(value: Value): Value {
  const restore = (leaf: unknown): unknown =>
    typeof leaf === 'string' && leaf.startsWith(MARK) ? BigInt(leaf.slice(MARK.length)) : leaf
  return mapLeaves(value, restore) as Value
}

/** Turns the masked strings in JSON text back into numbers. */
export function unmaskText(json: string): string {
  return json.includes(MARK) ? json.replace(MASKED, '$1') : json
}

/** Copies only the objects and arrays in which a leaf changed. */
function mapLeaves(value: unknown, change: (leaf: unknown) => unknown, depth = 0): unknown {
  if (typeof value !== 'object' || value === null) return change(value)
  if (depth > MAX_DEPTH) return value
  const before = Object.entries(value as Record<string, unknown>)
  const after = before.map(([key, member]) => [key, mapLeaves(member, change, depth + 1)] as const)
  if (after.every(([, member], index) => member === before[index]?.[1])) return value
  return Array.isArray(value) ? after.map(([, member]) => member) : Object.fromEntries(after)
}
