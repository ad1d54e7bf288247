import { canonicalJson } from '../base/json.ts'

export interface SubschemaOptions {
  /** The draft of a schema that has no `$schema`. By default 2020-12. */
  readonly dialect?: '2020-12' | 'draft-07'
}

export interface SubschemaResult {
  readonly verdict: 'yes' | 'no' | 'unknown'
  /** With `no`: a value that the first schema accepts and the second rejects. */
  readonly witness?: unknown
  /** With `unknown`: the keyword that stopped the proof. */
  readonly keyword?: string
}

/** Is every value that is valid under `a` also valid under `b`? */
export function isSubschema(a: unknown, b: unknown, _options: SubschemaOptions = {}): SubschemaResult {
  return { verdict: canonicalJson(a) === canonicalJson(b) ? 'yes' : 'unknown' }
}
