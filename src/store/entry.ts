// A revision as rows, and back.
import { randomUUID } from 'node:crypto'
import { ToolcribError } from '../base/errors.ts'
import { parseJson, stringifyJson } from '../base/json.ts'
import type { Change, Revision } from '../registry/changes.ts'
import type { RecordedConfig, Stamp } from '../registry/model.ts'
import type { Database, StoreSchema } from './schema.ts'

/** A part ends at either. A row for each change would take longer to write and to read than all else in a large revision. */
const PART_CHANGES = 250
const PART_CHARACTERS = 2 ** 17

type Published = Extract<Change, { type: 'published' }>

/** A change as the audit trail has it: without its definition. */
export type LoggedChange = Exclude<Change, Published> | Omit<Published, 'definition'>

export type RevisionPart = StoreSchema['revision_parts']

export interface LogEntry {
  readonly row: StoreSchema['revisions']
  readonly parts: readonly RevisionPart[]
  readonly alongside?: (transaction: Database) => Promise<void>
}

export function entryOf({ changes, revision, time, actor, reason, config }: Revision): LogEntry {
  const parts: RevisionPart[] = []
  for (let next = 0; next < changes.length;) {
    const [first, logged, lines]: [number, LoggedChange[], string[]] = [next, [], []]
    for (let characters = 0; next < changes.length && logged.length < PART_CHANGES && characters < PART_CHARACTERS;) {
      const change = changes[next++]!
      if (change.type === 'published') {
        const { definition, ...rest } = change
        const line = stringifyJson(definition)
        characters += line.length
        lines.push(line)
        logged.push(rest)
      } else logged.push(change)
    }
    parts.push({
      revision,
      first,
      ...subjectsOf(logged),
      changes: stringifyJson(logged),
      definitions: lines.join('\n'),
    })
  }
  const stamp = { revision, time, actor, reason: reason ?? null }
  const row = { ...stamp, nonce: randomUUID(), size: changes.length, config: config ? JSON.stringify(config) : null }
  return { row, parts }
}

function subjectsOf(changes: readonly LoggedChange[]): Pick<RevisionPart, 'types' | 'names'> {
  const [types, names] = [new Set<string>(), new Set<string>()]
  for (const change of changes) {
    types.add(change.type)
    for (const name of namesIn(change)) names.add(name)
  }
  return { types: JSON.stringify([...types]), names: JSON.stringify([...names]) }
}

/** The tools, consumers, policies, sources and rollouts that a change is about. */
export function namesIn(change: LoggedChange): string[] {
  if (change.type === 'rollout-set') return [change.rollout.id, ...Object.keys(change.rollout.tools)]
  const { tool, name, source } = change as { tool?: string; name?: string; source?: string }
  return [tool, name, source].filter((each) => each !== undefined)
}

export function revisionOf(row: LogEntry['row'], changes: readonly Change[]): Revision {
  return { ...stampOf(row), changes, ...(row.config && { config: JSON.parse(row.config) as RecordedConfig }) }
}

export function stampOf({ revision, time, actor, reason }: StoreSchema['revisions']): Stamp {
  return reason === null ? { revision, time, actor } : { revision, time, actor, reason }
}

export function changesOf(part: Pick<RevisionPart, 'changes'>): LoggedChange[] {
  return parseJson(part.changes) as LoggedChange[]
}

export function wholeChangesOf(part: Pick<RevisionPart, 'revision' | 'changes' | 'definitions'>): Change[] {
  const changes = changesOf(part)
  const published = changes.filter(({ type }) => type === 'published')
  const lines = part.definitions ? part.definitions.split('\n') : []
  if (published.length !== lines.length) throw damaged(`definitions of revision ${part.revision}`)
  published.forEach((change, index) => Object.assign(change, { definition: parseJson(lines[index]!) }))
  return changes as Change[]
}

export function damaged(missing: string): ToolcribError {
  return new ToolcribError('refused', 'store_damaged', `The store lacks ${missing}. Restore it from a backup.`)
}
