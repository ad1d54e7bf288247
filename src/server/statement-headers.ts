import type { Statement } from '../access/statement.ts'
import { ToolcribError } from '../base/errors.ts'
import { parseInput } from '../base/problems.ts'
import { contractField, tagsField } from '../registry/specs/fields.ts'

type Headers = Readonly<Record<string, string | string[] | undefined>>

/** Reads the `Toolcrib-*` headers. Values may be percent-encoded, as any with a comma or beyond ASCII must be. */
export function readStatement(headers: Headers): Statement | undefined {
  const consumer = headers['toolcrib-consumer']
  const tokenId = headers['toolcrib-token-id']
  const subject = headers['toolcrib-subject']
  const stage = headers['toolcrib-stage']
  const tags = headers['toolcrib-tags']
  const tools = headers['toolcrib-tools']
  if ((consumer ?? tokenId ?? subject ?? stage ?? tags ?? tools) === undefined) return undefined
  return {
    consumer: consumer === undefined ? undefined : decode('Toolcrib-Consumer', consumer),
    tokenId: tokenId === undefined ? undefined : decode('Toolcrib-Token-Id', tokenId),
    subject: subject === undefined ? undefined : decode('Toolcrib-Subject', subject),
    stage: stage === undefined ? undefined : decode('Toolcrib-Stage', stage),
    tags:
      tags === undefined
        ? undefined
        : parseInput(tagsField, readPairs('Toolcrib-Tags', tags, 'tenant=acme'), 'invalid_header'),
    tools:
      tools === undefined
        ? undefined
        : parseInput(contractField, readPairs('Toolcrib-Tools', tools, 'orders.*=^1'), 'invalid_header'),
  }
}

function decode(header: string, text: string | string[]): string {
  try {
    return decodeURIComponent(String(text).trim())
  } catch {
    throw new ToolcribError('invalid', 'invalid_header', `${header} has a "%" that starts no escape. Write it as %25.`)
  }
}

function readPairs(header: string, text: string | string[], example: string): Record<string, string> {
  const pairs = String(text)
    .split(',')
    .filter((pair) => pair.trim() !== '')
    .map((pair): [string, string] => {
      const sign = pair.indexOf('=')
      if (sign > 0) return [decode(header, pair.slice(0, sign)), decode(header, pair.slice(sign + 1))]
      throw new ToolcribError(
        'invalid',
        'invalid_header',
        `${header} takes pairs with commas between them, such as ${example}.`,
      )
    })
  const read = Object.fromEntries(pairs)
  if (Object.keys(read).length === pairs.length) return read
  throw new ToolcribError('invalid', 'invalid_header', `${header} gives one name twice.`)
}
