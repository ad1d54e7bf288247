import { isJsonObject } from '../base/json.ts'
import { truncate } from '../base/truncate.ts'

const CHARACTERS_PER_STEP = 60
/** A row is of use only with all of its columns, so an object keeps many more members than a list does. */
const KEYS_PER_STEP = 12

/** A smaller value of the same form, in which every cut is marked. A larger `size` keeps more. */
export function abridge(value: unknown, size: number, depth = 0): unknown {
  if (typeof value === 'string') {
    const kept = size * CHARACTERS_PER_STEP
    return value.length > kept + 40 ? `${truncate(value, kept)} [cut: ${value.length - kept} more characters]` : value
  }
  if (Array.isArray(value)) {
    const kept = depth > size + 1 ? 0 : size
    const items = value.slice(0, kept).map((item) => abridge(item, size, depth + 1))
    return value.length > kept ? [...items, `[cut: ${value.length - kept} more items]`] : items
  }
  if (!isJsonObject(value)) return value
  const keys = Object.keys(value)
  const kept = depth > size + 1 ? 0 : size * KEYS_PER_STEP
  const members = keys.slice(0, kept).map((key) => [truncate(key), abridge(value[key], size, depth + 1)])
  if (keys.length > kept) members.push(['…', `[cut: ${keys.length - kept} more keys]`])
  return Object.fromEntries(members)
}
