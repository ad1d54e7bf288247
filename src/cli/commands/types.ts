import { count } from '../../base/count.ts'
import { ToolcribError } from '../../base/errors.ts'
import { firstFew } from '../../base/first-few.ts'
import type { Offer } from '../../call/view/offer.ts'
import { readRecordFile, writeTextFile } from '../../config/record-file.ts'
import { lockFileSpec } from '../../registry/specs/lock.ts'
import { docComment, TypeWriter } from '../../schema/typescript.ts'
import type { Outcome } from '../action.ts'
import { badUsage } from '../bad-usage.ts'
import { withRegistry, type ConnectionOptions } from '../connection.ts'
import { oneLine, paint } from '../output.ts'

interface TypesOptions extends ConnectionOptions {
  readonly lock?: string | true
  readonly out?: string
}

export async function types(patterns: string[], { lock, out, ...options }: TypesOptions): Promise<Outcome> {
  if (lock && patterns.length > 0) throw badUsage('Name tools or give --lock, not both.')
  const offers = lock
    ? await lockedTools(lock === true ? 'toolcrib.lock' : lock, options)
    : await matchingTools(patterns.length > 0 ? patterns : ['*'], options)
  const declarations = declarationsOf(offers.toSorted((a, b) => (a.id < b.id ? -1 : 1)))
  const data = { tools: offers.map(({ id, version }) => ({ id, version })), declarations }
  if (out === undefined) return { data, text: declarations }
  writeTextFile(out, `${declarations}\n`)
  return { data, text: `${paint('green', 'wrote')} the types of ${count(offers.length, 'tool')} to ${oneLine(out)}` }
}

async function matchingTools(patterns: string[], options: ConnectionOptions): Promise<Offer[]> {
  const { matched } = await withRegistry(options, (api) => api('POST /v1/load', { targets: [], patterns }))
  const idle = patterns.find((_, index) => !matched[index]?.length)
  // With no tool declared, every call would compile.
  if (idle) throw new ToolcribError('refused', 'unknown_tool', `The caller gets no tool that fits ${idle}.`)
  return [...new Map(matched.flat().map((offer) => [offer.id, offer])).values()]
}

async function lockedTools(file: string, options: ConnectionOptions): Promise<Offer[]> {
  const { consumer, stage, tags, tools } = readRecordFile(file, lockFileSpec)
  const targets = Object.entries(tools).map(([id, { version }]) => ({ id: `${id}@${version}` }))
  const { found } = await withRegistry({ consumer, stage, tags, ...options }, (api) =>
    api('POST /v1/load', { targets, patterns: [] }),
  )
  const gone = targets.filter(({ id }, index) => `${found[index]?.id}@${found[index]?.version}` !== id)
  if (gone.length === 0) return found.filter((offer) => offer !== null)
  const listed = firstFew(
    gone.map(({ id }) => id),
    10,
    ', ',
  )
  throw new ToolcribError('refused', 'lock_broken', `${consumer} no longer gets ${listed}. Run "toolcrib lock" again.`)
}

function declarationsOf(offers: readonly Offer[]): string {
  const writer = new TypeWriter()
  const members = offers.map(({ id, version, definition: { description = '', inputSchema, outputSchema } }) =>
    [
      `${docComment(`${description} (${version})`, '  ')}  ${JSON.stringify(id)}: {`,
      `    input: ${writer.write(inputSchema, '    ')}`,
      `    output: ${outputSchema ? writer.write(outputSchema, '    ') : 'unknown'}`,
      '  }',
    ].join('\n'),
  )
  return [
    '// Written by "toolcrib types". Do not edit it: run the command again.',
    `export interface Tools {\n${members.join('\n')}\n}`,
    ...writer.aliases,
    'declare global {\n  interface ToolcribTools extends Tools {}\n}',
  ].join('\n\n')
}
