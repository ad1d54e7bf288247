import type { ErrorCode } from 'yaml'

export interface YamlFault {
  readonly code: ErrorCode | 'NOT_FINITE' | 'LONE_KEY' | 'NO_BREAK_SPACE'
  readonly offset: number
}

const INDENTATION = 'The indentation is off, or a bracket above is not closed. Keys of one object start in one column.'
const COLON = 'Check the indentation of this line and the next, and put a value that holds ": " in quotes.'

const NO_BREAK_SPACE = 'There is a no-break space here, as text copied from a web page has. Type a plain space.'

const BY_CODE: Partial<Record<YamlFault['code'], string>> = {
  TAB_AS_INDENT: 'YAML does not allow tabs for indentation. Use spaces.',
  DUPLICATE_KEY: 'This key appears twice in one object. Remove or rename one.',
  BAD_ALIAS: 'YAML reads a leading * as an alias. Put the value in quotes, such as "*".',
  TAG_RESOLVE_FAILED: 'YAML reads a leading ! as a tag. Put the value in quotes.',
  BAD_DQ_ESCAPE: 'A backslash in double quotes starts an escape. Double it, or in YAML use single quotes.',
  NON_STRING_KEY: 'A key must be text. Put a value that starts with { or [ in quotes.',
  LONE_KEY: 'Inside {…}, each key needs ": " and a value, and text that holds a comma needs quotes.',
  NO_BREAK_SPACE,
  NOT_FINITE: 'JSON has no such number. Put it in quotes if it is text.',
  RESOURCE_EXHAUSTION: 'This document is nested too deeply, or its aliases repeat too much.',
  BAD_INDENT: INDENTATION,
  BLOCK_AS_IMPLICIT_KEY: COLON,
  MULTILINE_IMPLICIT_KEY: 'A key needs a colon and a space after it. If it has them, check its indentation.',
  MISSING_CHAR: 'A quote, bracket, comma or ": " is missing here or just above, or the indentation is off.',
}

/** Slips that the parser reports under many codes, known by the look of their line. */
const BY_LINE: readonly (readonly [RegExp, string])[] = [
  [/^(?:<{7}|={7}|>{7})/, 'This is a marker of a merge conflict. Resolve the conflict.'],
  [/^```/, 'This is a Markdown fence. Remove it, and its partner.'],
  [/^ *\u00a0|:\u00a0/, NO_BREAK_SPACE],
  [/^\s*\/[/*]/, 'JSON has no comments, and in YAML they start with #.'],
  [/[{[,](?:[^"']|"[^"]*"|'[^']*')*?\$\{/, 'Inside {…} or […], put a variable in quotes: "${NAME}".'],
  [/(?:[:,-]\s+|\[\s*)>=?\s*\d/, 'YAML gives a leading > a meaning. Put the range in quotes, such as ">=1.2.0".'],
  [/(?:[:,-]\s+|\[\s*)[@`%]/, 'Put a value that starts with @, ` or % in quotes.'],
]

/** The likely fix. The parser's own messages quote the file, where a secret may stand, so they are not passed on. */
export function explainYamlFault({ code, offset }: YamlFault, text: string): string {
  const start = text.lastIndexOf('\n', offset - 1) + 1
  const [line = ''] = text.slice(start, start + 500).split('\n', 1)
  const certain = code === 'DUPLICATE_KEY' || code === 'TAB_AS_INDENT' || code === 'BAD_DQ_ESCAPE'
  const byLine = certain ? undefined : BY_LINE.find(([look]) => look.test(line))?.[1]
  return byLine ?? BY_CODE[code] ?? `This is not valid YAML or JSON, at column ${offset - start + 1}.`
}
