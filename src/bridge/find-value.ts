import type { JsonObject } from '../base/json.ts'
import { NormalForm } from '../schema/compat/normal-form.ts'
import { Sameness } from '../schema/compat/sameness.ts'
import { ProofBudget } from '../schema/compat/solver/budget.ts'
import type { Solution } from '../schema/compat/solver/solution.ts'
import { Solver } from '../schema/compat/solver/solver.ts'
import { TermBuilder } from '../schema/compat/solver/terms.ts'
import { Subschema } from '../schema/compat/subschema.ts'
import { type SchemaSide, Traffic } from '../schema/compat/traffic.ts'
import type { Schema } from '../schema/keywords.ts'

/** Asks the prover for a value of a schema that also fits a condition. An `input` has only keys that the schema declares. */
export function findValue(schema: JsonObject, condition: Schema = true, side: SchemaSide = 'input'): Solution {
  const terms = new TermBuilder(new ProofBudget())
  const normal = new NormalForm(terms)
  const traffic = new Traffic(side, normal, new Sameness('rules', terms.budget))
  const root = Subschema.root(schema)
  return new Solver(terms).ask(() => terms.all([traffic.sent(root, root), normal.of(Subschema.root(condition))]))
}

/** A plain value of a schema, if the prover finds one. */
export function sampleOf(schema: JsonObject, condition?: Schema): unknown {
  const solution = findValue(schema, condition)
  return solution.status === 'found' ? solution.value : undefined
}
