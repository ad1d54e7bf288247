import { hash } from 'node:crypto'
import { CALLER_REFERENCE, type StdioSpec } from '../../registry/specs/source.ts'
import { type Identity, SourceError } from '../source.ts'

/** Stands for the caller in the process that only lists the tools. No caller's name is written so. */
const NOBODY = '_'
const LONGEST = 100
const UNSAFE = /[^a-z\d@.-]|^[@.-]|\.$/gu

/** The command with each `${caller.…}` filled in. Without a caller, it is the source's own. */
export function commandFor(spec: StdioSpec, caller: Identity | undefined): StdioSpec {
  const fill = (text: string): string =>
    text.replace(CALLER_REFERENCE, (_, path: string) => (caller ? safeNameOf(caller, path) : NOBODY))
  const env = Object.entries(spec.env ?? {}).map(([name, value]) => [name, fill(value)] as const)
  return { ...spec, args: spec.args?.map(fill), env: Object.fromEntries(env) }
}

/**
 * A value of the caller's identity as one file name, which is no option and climbs no path. Two values never get the
 * same name, even where the file system ignores case.
 */
export function safeNameOf(caller: Identity | undefined, path: string): string {
  const [, field, tag = ''] = path.split('.') as [string, keyof Identity, string?]
  const value = field === 'tags' ? Object.hasOwn(caller?.tags ?? {}, tag) && caller?.tags[tag] : caller?.[field]
  if (!value) throw new SourceError('forbidden', `This tool needs ${path}, which this caller does not have.`)
  const name = value.replace(UNSAFE, (character) => Buffer.from(character).toString('hex').replaceAll(/../g, '_$&'))
  return name.length <= LONGEST ? name : `__${hash('sha256', value)}`
}
