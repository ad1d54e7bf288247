// Encoders disagree on which characters they escape, and how: for "+", JavaScript writes "+" in JSON and .NET "\u002B".
// They all leave letters and digits alone, so a secret is looked for with each other character in any spelling.

/** JSON text in JSON text doubles the backslashes. This many allows for three levels. */
const BACKSLASHES = String.raw`\\{1,7}`
const SHORT_ESCAPES: Readonly<Record<string, string>> = { '\b': 'b', '\f': 'f', '\n': 'n', '\r': 'r', '\t': 't' }
const ENTITIES: Readonly<Record<string, string>> = { '&': 'amp', '<': 'lt', '>': 'gt', '"': 'quot', "'": 'apos' }

/** A secret as it is, and as it reads inside a URL, a form, a JSON text or an HTML page. */
export interface Spellings {
  /** Text that every spelling holds. It is much quicker to look for than the pattern. */
  readonly anchor: string
  readonly pattern: RegExp
}

export function spellingsOf(secret: string): Spellings {
  const anchor = secret.split(/[^A-Za-z\d]/).reduce((longest, run) => (run.length > longest.length ? run : longest))
  return { anchor, pattern: new RegExp(secret.replaceAll(/[^A-Za-z\d]/gu, patternFor), 'g') }
}

function patternFor(character: string): string {
  const units = character.split('').map((unit) => unit.charCodeAt(0).toString(16).padStart(4, '0'))
  const itself = units.map((unit) => `\\u${unit}`).join('')
  const point = character.codePointAt(0)!
  const spellings = [
    // A URL in the query of another has its percent signs encoded again.
    Array.from(Buffer.from(character), (byte) => `%(?:25)?${inEitherCase(byte.toString(16).padStart(2, '0'))}`).join(
      '',
    ),
    units.map((unit) => `${BACKSLASHES}u${inEitherCase(unit)}`).join(''),
    BACKSLASHES + (SHORT_ESCAPES[character] ?? itself),
    `&#(?:0*${point}|[xX]0*${inEitherCase(point.toString(16))});`,
    ENTITIES[character] && `&${ENTITIES[character]};`,
    character === ' ' && String.raw`\+`,
    itself,
  ]
  return `(?:${spellings.filter(Boolean).join('|')})`
}

function inEitherCase(hex: string): string {
  return hex.replaceAll(/[a-f]/g, (digit) => `[${digit}${digit.toUpperCase()}]`)
}
