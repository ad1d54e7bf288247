import { isJsonObject, type JsonObject } from '../base/json.ts'
import { skim } from '../base/large-json/deferred.ts'
import { type Spellings, spellingsOf } from './secret-spellings.ts'

/** Values that must not be shown, each with what is shown in its place. */
export type Secrets = readonly (readonly [value: string, standIn: string])[]

type Forms = readonly (Spellings & { readonly standIn: string })[]

/** Anything shorter is no secret worth the name, and would be found in ordinary words. */
const SHORTEST = 8
/** The pattern for all of a very long secret would not compile. The last piece takes the rest, so that none is short. */
const PIECE = /.{1,128}(?:.{1,127}$)?/gsu
/** A call that was sent with a token may be answered after the next has come. */
const TOKENS_KEPT = 4
/** Past the highest `limits.nesting`. What lies deeper is dropped, since walking it would overflow the stack. */
const DEEPEST = 1100

/** Upstreams repeat the key or the URL that they were given, and that text is logged and shown. */
export class Redactor {
  readonly #secrets: Secrets
  readonly #credentials: Secrets
  #tokens: Secrets = []
  #secretForms: Forms = []
  #credentialForms: Forms = []

  /** `secrets` is all that may be one, and is taken out of errors. Results lose only the `credentials`. */
  constructor(secrets: Secrets = [], credentials: Secrets = []) {
    this.#secrets = secrets
    this.#credentials = credentials
    this.#prepare()
  }

  readonly redact = (text: string): string => replaceIn(text, this.#secretForms)

  /** A result without the source's credentials. One that holds none is given back as it is, and not copied. */
  readonly mask = <Result>(result: Result): Result => {
    const forms = this.#credentialForms
    if (forms.length === 0) return result
    // A large member is searched in its bytes, and is parsed only if it may hold a credential.
    const [isFound, unread] = skim(() => holdsAny(result, forms))
    const mayBeUnread = unread.some((member) => forms.some(({ anchor }) => member.mayHold(anchor)))
    if (!isFound && !(mayBeUnread && holdsAny(result, forms))) return result
    return redactStrings(result, (text) => replaceIn(text, forms)) as Result
  }

  /** An OAuth token that is about to be sent. */
  readonly addToken = (token: string): void => {
    if (this.#tokens.some(([value]) => value === token)) return
    this.#tokens = [[token, '[token]'] as const, ...this.#tokens].slice(0, TOKENS_KEPT)
    this.#prepare()
  }

  #prepare(): void {
    this.#secretForms = formsOf([...this.#secrets, ...this.#credentials, ...this.#tokens])
    this.#credentialForms = formsOf([...this.#credentials, ...this.#tokens])
  }
}

function replaceIn(text: string, forms: Forms): string {
  return forms.reduce(
    (shown, { anchor, pattern, standIn }) => (shown.includes(anchor) ? shown.replace(pattern, () => standIn) : shown),
    text,
  )
}

function holdsAny(value: unknown, forms: Forms, depth = 0): boolean {
  if (typeof value === 'string')
    return (
      value.length >= SHORTEST &&
      forms.some(({ anchor, pattern }) => value.includes(anchor) && value.search(pattern) >= 0)
    )
  if (typeof value !== 'object' || value === null) return false
  if (depth > DEEPEST) return true
  if (Array.isArray(value)) return value.some((item) => holdsAny(item, forms, depth + 1))
  for (const key in value)
    if (holdsAny(key, forms) || holdsAny((value as JsonObject)[key], forms, depth + 1)) return true
  return false
}

/** String by string, since a secret may be escaped in the value's JSON text. */
export function redactStrings(value: unknown, redact: (text: string) => string, depth = 0): unknown {
  if (depth > DEEPEST) return null
  if (typeof value === 'string') return redact(value)
  if (Array.isArray(value)) return value.map((item) => redactStrings(item, redact, depth + 1))
  if (!isJsonObject(value)) return value
  return Object.fromEntries(
    Object.entries(value).map(([key, item]) => [redact(key), redactStrings(item, redact, depth + 1)]),
  )
}

/** The longest come first, since one may hold another. A value that is given twice keeps its first stand-in. */
function formsOf(secrets: Secrets): Forms {
  return [...new Map(secrets.toReversed())]
    .filter(([{ length }]) => length >= SHORTEST)
    .sort(([a], [b]) => b.length - a.length)
    .flatMap(([value, standIn]) =>
      value.match(PIECE)!.map((piece, index) => ({ ...spellingsOf(piece), standIn: index === 0 ? standIn : '' })),
    )
}

// A part of a secret is not recognised, so text that is redacted later is cut only between words.

export function headOf(text: string, length: number): string {
  return text.length <= length ? text : (/^[^]*[\s"]/.exec(text.slice(0, length))?.[0] ?? '')
}

export function tailOf(text: string, length: number): string {
  return text.length <= length ? text : text.slice(-length).replace(/^[^\s"]+/, '')
}
