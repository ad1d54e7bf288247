import { isJsonObject } from '../base/json.ts'
import { assertSchema } from './check-schema.ts'
import { NormalForm } from './compat/normal-form.ts'
import { Sameness } from './compat/sameness.ts'
import { ProofBudget } from './compat/solver/budget.ts'
import { Solver } from './compat/solver/solver.ts'
import { TermBuilder } from './compat/solver/terms.ts'
import { Subschema } from './compat/subschema.ts'
import type { Dialect, Schema } from './keywords.ts'
import { validityUnder } from './validate.ts'

export interface SubschemaOptions {
  /** The draft of a schema that has no `$schema`. By default 2020-12. */
  readonly dialect?: Dialect
}

export interface SubschemaResult {
  readonly verdict: 'yes' | 'no' | 'unknown'
  /** With `no`: a value that the first schema accepts and the second rejects. */
  readonly witness?: unknown
  /** With `unknown`: the keyword that stopped the proof. */
  readonly keyword?: string
}

/**
 * Is every value that is valid under `a` also valid under `b`? Throws for a schema that is invalid.
 *
 * @example isSubschema({ type: 'number' }, { type: 'integer' }) // { verdict: 'no', witness: 1.5 }
 */
export function isSubschema(a: unknown, b: unknown, { dialect }: SubschemaOptions = {}): SubschemaResult {
  const inner = checked(a, dialect, 'The first schema')
  const outer = checked(b, dialect, 'The second schema')
  const terms = new TermBuilder(new ProofBudget())
  const normal = new NormalForm(terms)
  const solution = new Solver(terms).ask(() => {
    const [first, second] = [Subschema.root(inner), Subschema.root(outer)]
    if (new Sameness('rules', terms.budget).holds(first, second)) return terms.false
    return terms.all([normal.of(first), terms.not(normal.of(second))])
  })

  if (solution.status === 'none') return { verdict: 'yes' }
  if (solution.status === 'unknown') return { verdict: 'unknown', keyword: solution.keyword }
  const confirmed =
    validityUnder(inner)(solution.value) === 'valid' && validityUnder(outer)(solution.value) === 'invalid'
  return confirmed
    ? { verdict: 'no', witness: solution.value }
    : { verdict: 'unknown', keyword: terms.budget.costliest() }
}

function checked(schema: unknown, dialect: Dialect | undefined, name: string): Schema {
  const needsDialect = dialect && isJsonObject(schema) && schema.$schema === undefined
  const path = dialect?.startsWith('draft') ? dialect : `draft/${dialect}`
  const stated = needsDialect ? { ...schema, $schema: `https://json-schema.org/${path}/schema` } : schema
  assertSchema(stated, name)
  return stated
}
