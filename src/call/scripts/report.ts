// What the model is told of a script that has ended or is suspended.
import { count } from '../../base/count.ts'
import { firstFew } from '../../base/first-few.ts'
import { groupBy } from '../../base/group-by.ts'
import { objectOf, parseJson, stringifyJson } from '../../base/json.ts'
import { structured } from '../../base/result-data.ts'
import type { CallCode } from '../../base/tool.ts'
import { truncate } from '../../base/truncate.ts'
import type { CallOutcome } from '../request.ts'
import type { Ending } from './execution.ts'
import type { Entry, Journal } from './journal.ts'
import type { ScriptFailure } from './sandbox/protocol.ts'

const MOST_WRITES_SHOWN = 40
const MOST_SHOWN = 10

export function completed({ id, entries }: Journal, { returned = 'null', logs }: Ending): CallOutcome {
  // A script that does not await a call never hears that it failed.
  const errors = entries.filter(({ code }) => code !== undefined)
  const failedCalls =
    errors.length > 0 ? tally(errors, ({ name, code }) => `${truncate(name, 64)}: ${code}`) : undefined
  const value = {
    result: parseJson(returned),
    logs: [...noticesIn(entries), ...logs],
    calls: entries.length,
    ...(failedCalls && { failedCalls }),
  }
  return { result: { ...structured(value), _meta: { 'dev.toolcrib/call': { id, script: id } } } }
}

export function failed(
  journal: Journal,
  source: string,
  { logs }: Ending,
  { message, line }: ScriptFailure,
  code: CallCode,
): CallOutcome {
  const lines = source.split('\n')
  // A bracket that is never closed is found after the last line.
  const at = line && Math.min(line, lines.length)
  const where = at ? ` at line ${at} (${truncate(lines[at - 1]!.trim(), 120)})` : ''
  const parts = [`The script failed${where}: ${message}`, writesOf(journal), ...noticesIn(journal.entries)]
  if (logs.length > 0) parts.push(`Logs:\n${logs.join('\n')}`)
  return refused(journal, code, parts, { line: at })
}

/** It has the code, request and address of the first call that waits. */
export function suspended(journal: Journal, waiting: readonly CallOutcome[], isStored: boolean): CallOutcome {
  const [{ code, offer, result }] = waiting as [CallOutcome]
  const reasons = waiting.map((each) => `${each.offer?.name} waits. ${reasonOf(each)}`)
  const next = isStored
    ? 'Afterwards, call run_code again with exactly the same code. It goes on from here, and repeats no call.'
    : 'Its progress could not be stored, so the same code would start over. Afterwards, run a script that does only what is left.'
  const parts = ['The script is suspended.', firstFew([...new Set(reasons)], MOST_SHOWN, '\n'), next, writesOf(journal)]
  const { approval, by, url } = objectOf(result._meta?.['dev.toolcrib/call'])
  // A host runs a waiting call again by itself, which is safe only if the script goes on where it was.
  return { ...refused(journal, code!, parts, { approval, by, url }), offer: isStored ? offer : undefined }
}

/** The pipeline's words, without those that are true only of a call outside a script. */
function reasonOf({ code, result }: CallOutcome): string {
  return (result.content[0]?.text ?? '')
    .replace(`${code}: `, '')
    .replace(/Nothing was run[:.] /, '')
    .replace(' Once it is approved, make exactly the same call again.', '')
    .replace(/^the /, 'The ')
}

function refused({ id }: Journal, code: CallCode, parts: readonly string[], facts: object): CallOutcome {
  const content = [{ type: 'text', text: `${code}: ${parts.join('\n')}` }]
  return {
    result: { content, isError: true, _meta: { 'dev.toolcrib/call': { id, script: id, code, ...facts } } },
    code,
  }
}

function noticesIn(entries: readonly Entry[]): string[] {
  return [...new Set(entries.flatMap(({ notices = [] }) => notices))].slice(0, MOST_SHOWN)
}

function writesOf({ entries }: Journal): string {
  const writes = entries.filter(({ wrote }) => wrote !== undefined)
  if (writes.length === 0) return 'No write has run.'
  const lines = writes
    .slice(0, MOST_WRITES_SHOWN)
    .map(
      ({ name, wrote, code }) => `- ${name}(${wrote})${code ? `, which gave ${code} and may have taken effect` : ''}`,
    )
  const rest = writes.slice(MOST_WRITES_SHOWN)
  if (rest.length > 0)
    lines.push(`- and ${count(rest.length, 'call')} more: ${stringifyJson(tally(rest, ({ name }) => name))}`)
  return `These writes have already run, so a new script must not repeat them:\n${lines.join('\n')}`
}

function tally(entries: readonly Entry[], labelOf: (entry: Entry) => string): Record<string, number> {
  return Object.fromEntries(Array.from(groupBy(entries, labelOf), ([label, { length }]) => [label, length]))
}
