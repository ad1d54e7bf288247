import {
  COLLECTION_STYLE,
  constructFromEvents,
  CORE_SCHEMA,
  EVENT_ID,
  type Event,
  intCoreTag,
  mergeTag,
  SCALAR_STYLE,
  YAMLException,
} from 'js-yaml'
import { DEEPEST, type Events, eventsIn, offsetOf } from './events.ts'
import type { Fault } from './faults.ts'

const exactIntTag = {
  ...intCoreTag,
  resolve(source: string, isExplicit: boolean, tagName: string) {
    const value = intCoreTag.resolve(source, isExplicit, tagName)
    return !Number.isSafeInteger(value) && /^[-+]?\d+$/.test(source) ? BigInt(source) : value
  },
}

const SCHEMA = CORE_SCHEMA.withTags(mergeTag, exactIntTag)

/** What aliases may add to a file, in values and characters. */
const MOST_REPEATED = 2 ** 24

/**
 * The value of each document, or the first fault. A file that is someone else's cannot be mended, so `lenient` lets
 * likely mistakes pass, and takes the last of a key that appears twice.
 */
export function parseYaml(written: string, { lenient = false } = {}): unknown[] | Fault {
  try {
    const parsed = eventsIn(written)
    const { text, events } = parsed
    if (!lenient) settle(parsed)
    const values = constructFromEvents([...events], {
      source: text,
      schema: SCHEMA,
      json: lenient,
      maxTotalMergeKeys: 1e6,
    })
    const alias = events.find((event) => event.type === EVENT_ID.ALIAS)
    if (!alias || fitsIn(text.length + MOST_REPEATED, values)) return values
    return { reason: 'nesting exceeded', text, offset: alias.anchorStart }
  } catch (error) {
    if (error instanceof YAMLException) {
      return { reason: error.reason, text: error.mark?.buffer ?? written, offset: error.mark?.position ?? 0 }
    }
    // The parser throws others too: a URIError for a tag such as `!%ff`.
    return { reason: '', text: written, offset: 0 }
  }
}

interface Collection {
  readonly isMapping: boolean
  readonly isFlow: boolean
  members: number
}

/** Keeps keys as they were typed, and refuses what is valid YAML but hardly ever meant. */
function settle({ text, events }: Events): void {
  const open: Collection[] = []
  for (const [index, event] of events.entries()) {
    if (event.type === EVENT_ID.POP) {
      open.pop()
      continue
    }
    const parent = open.at(-1)
    const isKey = parent?.isMapping === true && parent.members++ % 2 === 0
    if (event.type === EVENT_ID.ALIAS) continue
    if (event.type !== EVENT_ID.SCALAR) {
      const isFlow = 'style' in event && event.style === COLLECTION_STYLE.FLOW
      open.push({ isMapping: event.type === EVENT_ID.MAPPING, isFlow, members: 0 })
      continue
    }
    const { valueStart: start, valueEnd: end } = event
    if (isKey && start < 0) YAMLException.throwAt(text, Math.max(0, offsetOf(events[index + 1] ?? event)), 'no key')
    // In `{ description: red, green }` YAML finds a second key, with no value.
    const isLone = isKey && parent.isFlow && isEmpty(events[index + 1]) && !/^["']?\s*:/.test(text.slice(end, end + 80))
    const source = event.style === SCALAR_STYLE.PLAIN ? text.slice(start, end) : ''
    const reason = mistakeIn(source, parent?.isFlow) ?? (isLone ? 'lone key' : undefined)
    if (reason) YAMLException.throwAt(text, start, reason)
    // As a number, the key 1.10 would come out as "1.1".
    if (isKey && /^[\w.+~-]+$/.test(source)) event.style = SCALAR_STYLE.DOUBLE_QUOTED
  }
}

function isEmpty(event: Event | undefined): boolean {
  return event?.type === EVENT_ID.SCALAR && event.valueStart < 0
}

function mistakeIn(plain: string, isInFlow = false): string | undefined {
  if (/^(?:[\w$-]+:)?\u00a0/.test(plain)) return 'no-break space'
  if (/^[-+]?\.(?:inf|nan)$/i.test(plain)) return 'not finite'
  // In JSON, a comment or a lost comma runs on into the next key, and YAML reads it all as one text.
  return isInFlow && /\n\s*"|^\/[/*].*"/.test(plain) ? 'missed comma' : undefined
}

/** An alias shares its value, so a short file can stand for a vast or endless one. */
function fitsIn(most: number, values: readonly unknown[]): boolean {
  let left = most
  const fits = (value: unknown, depth: number): boolean => {
    left -= typeof value === 'string' ? value.length + 1 : 1
    if (left < 0 || depth > DEEPEST) return false
    return typeof value !== 'object' || value === null || Object.values(value).every((each) => fits(each, depth + 1))
  }
  return fits(values, 0)
}
