import { DEFAULT_LIMITS } from '../limits.ts'

export interface Fault {
  /** In the parser's words, which may quote the file. */
  readonly reason: string
  readonly text: string
  readonly offset: number
}

type Advice = readonly (readonly [look: RegExp, message: string])[]

const NO_BREAK_SPACE = 'There is a no-break space here, as text copied from a web page has. Type a plain space.'
const COMMENT = 'JSON has no comments, and in YAML they start with #.'

/** Reasons that leave no doubt. */
const BY_CAUSE: Advice = [
  [/^duplicated/, 'This key appears twice in one object. Remove or rename one.'],
  [
    /escape sequence|hexadecimal/,
    'A backslash in double quotes starts an escape. Double it, or in YAML use single quotes.',
  ],
  [/^no-break space/, NO_BREAK_SPACE],
  [/^no key/, 'There is a colon with no key before it.'],
  [/^not finite/, 'JSON has no such number. Put it in quotes if it is text.'],
  [
    /^(?:nesting|merge keys) exceeded/,
    `This is nested more than ${DEFAULT_LIMITS.nesting} levels deep, or its aliases repeat too much.`,
  ],
  [/^null byte/, 'This is not UTF-8 text. Save it as UTF-8.'],
  [/non-printable|valid JSON character/, 'There is a control character here or just below. Remove it.'],
]

/** Mistakes that the parser reports for many reasons, known by the look of their line. */
const BY_LINE: Advice = [
  [/^(?:<{7}|={7}|>{7})/, 'This is a marker of a merge conflict. Resolve the conflict.'],
  [/^```/, 'This is a Markdown fence. Remove it, and its partner.'],
  [/^ *\u00a0|:\u00a0/, NO_BREAK_SPACE],
  [/(?:^|,)\s*\/[/*]/, COMMENT],
  [/[{[,](?:[^"']|"[^"]*"|'[^']*')*?\$\{/, 'Inside {…} or […], put a variable in quotes: "${NAME}".'],
  [/(?:[:,-]\s+|\[\s*)>=?\s*\d/, 'YAML gives a leading > a meaning. Put the range in quotes, such as ">=1.2.0".'],
  [/(?:[:,-]\s+|\[\s*)[@`%]/, 'Put a value that starts with @, ` or % in quotes.'],
  [/^ *\t(?!\s*["{}\]])|[:,]\t/, 'Use spaces, not tabs.'],
]

const BY_REASON: Advice = [
  [/alias/, 'YAML reads a leading * as an alias. Put the value in quotes, such as "*".'],
  [/\btag\b/, 'YAML reads a leading ! as a tag. Put the value in quotes.'],
  [/complex keys/, 'A key must be text. Put a value that starts with { or [ in quotes.'],
  [/^cannot merge/, 'After <<: comes the alias of an object, such as *defaults.'],
  [/^lone key/, 'Inside {…}, each key needs ": " and a value, and text that holds a comma needs quotes.'],
  [/comma|found ','/, 'A comma, quote or bracket is missing, or one too many, here or just above.'],
  [/^deficient|^unexpected end/, 'A quote or bracket above is not closed, or this line needs more indentation.'],
  [/^bad indentation/, 'Keys of one object start in one column, and a value that holds ": " or a quote needs quotes.'],
  [
    /implicit key|separator|expected ':'/,
    'A key here or just above lacks its colon and space, or its indentation is off.',
  ],
]

/** The line, and the likely fix. A secret may stand in the parser's own words, so they are not passed on. */
export function explainFault({ reason, text, offset }: Fault): { line: number; message: string } {
  const lines = text.slice(0, offset).split('\n')
  const line = lines.length
  const [rest = ''] = text.slice(offset, offset + 500).split('\n', 1)
  const here = adviceOn(reason, BY_CAUSE) ?? adviceOn((lines.at(-1) ?? '').slice(-500) + rest, BY_LINE)
  if (here) return { line, message: here }
  // A line that is no key is noticed only at the next one that is.
  const above = /implicit key|separator/.test(reason) && adviceOn((lines.at(-2) ?? '').slice(0, 500), BY_LINE)
  if (above) return { line: line - 1, message: above }
  // These make a key into text, which runs on until a later line has a colon.
  if (/^ *(?:- )?[\w$-]+:\u00a0/.test(lines.at(-2) ?? '')) return { line: line - 1, message: NO_BREAK_SPACE }
  if (/^\/[/*]/.test(text)) return { line: 1, message: COMMENT }
  return { line, message: adviceOn(reason, BY_REASON) ?? 'This is not valid YAML or JSON.' }
}

function adviceOn(text: string, advice: Advice): string | undefined {
  return advice.find(([look]) => look.test(text))?.[1]
}
