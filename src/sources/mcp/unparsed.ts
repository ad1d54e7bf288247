// What the two ends of a message's text tell, without parsing what lies between.
import { hash } from 'node:crypto'
import { isJsonObject, type JsonObject, stringifyJson, tryParseJson } from '../../base/json.ts'

const LEADING_ID = /^\s*\{\s*(?:"jsonrpc"\s*:\s*"2\.0"\s*,\s*)?"id"\s*:\s*(\d+)\s*,\s*"(?:jsonrpc|result|error)"/
const TRAILING_ID = /"id"\s*:\s*(\d+)\s*(?:,\s*"jsonrpc"\s*:\s*"2\.0"\s*)?\}\s*$/
const RESULT = /^\s*\{\s*(?:"(?:jsonrpc|id)"\s*:[\s"\d.]+,\s*){0,2}"result"\s*:\s*\{/
const TAIL_CHARACTERS = 100

export function idOfAnswer(head: string, tail = head.slice(-TAIL_CHARACTERS)): number | undefined {
  const id = LEADING_ID.exec(head)?.[1] ?? TRAILING_ID.exec(tail)?.[1]
  return id === undefined ? undefined : Number(id)
}

export function idOfResult(text: string): number | undefined {
  return RESULT.test(text) ? idOfAnswer(text) : undefined
}

/** A long message without its middle, which is all that the functions above look at. */
export function endsOf(bytes: Buffer): string {
  return bytes.toString('latin1', 0, TAIL_CHARACTERS) + bytes.toString('latin1', bytes.length - TAIL_CHARACTERS)
}

/** A result that is parsed only if it is needed. */
export class Unparsed {
  /** Equal for answers that differ only in their id. */
  readonly digest: string
  readonly characters: number
  #content: string | JsonObject

  constructor(answer: string | JsonObject) {
    const text = typeof answer === 'string' ? withoutId(answer) : stringifyJson(answer)
    this.digest = hash('sha256', text)
    this.characters = text.length
    this.#content = answer
  }

  /** What the Channel gave for a request, which it has parsed where the text did not show its id. */
  static from(result: JsonObject): Unparsed {
    return result.unparsed instanceof Unparsed ? result.unparsed : new Unparsed(result)
  }

  get result(): JsonObject {
    if (typeof this.#content !== 'string') return this.#content
    const message = tryParseJson(this.#content)
    if (!isJsonObject(message) || !isJsonObject(message.result)) throw new Error('The answer is not valid JSON.')
    return (this.#content = message.result)
  }
}

function withoutId(text: string): string {
  const leading = LEADING_ID.exec(text)?.[0]
  return leading ? text.slice(leading.length) : text.slice(0, text.lastIndexOf('"id"'))
}
