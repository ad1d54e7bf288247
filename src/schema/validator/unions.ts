import type { JsonObject } from '../../base/json.ts'
import { forbidsAll } from '../keywords.ts'
import type { Check, Compiler } from './run.ts'
import { explainMismatch, type Form, keywordsOf } from './union-mismatch.ts'

export function compileUnion(keyword: 'anyOf' | 'oneOf', schema: JsonObject, compiler: Compiler): Check | undefined {
  if (!Array.isArray(schema[keyword])) return undefined
  const branches = schema[keyword].filter((branch) => !forbidsAll(branch))
  const checks = branches.map((branch) => compiler.compile(branch))
  // Generators write `oneOf` for any union, and their servers take the first form that fits.
  const isExclusive = keyword === 'oneOf' && !compiler.isLenient
  const enough = isExclusive ? 2 : 1
  let forms: Form[] | undefined
  return (value, run, evaluated) => {
    let fitting = 0
    run.spend(checks.length)
    for (const check of checks) {
      // Every form that fits adds to what is evaluated.
      if (run.passes(check, value, evaluated) && ++fitting >= enough && !evaluated) break
    }
    if (fitting > 1 && isExclusive) return run.fail('fits more than one of the allowed forms, and must fit exactly one')
    if (fitting > 0) return true
    if (run.hasEnough) return false
    forms ??= checks.map((check, index) => ({ check, keywords: keywordsOf(branches[index], compiler) }))
    return explainMismatch(forms, value, run)
  }
}
