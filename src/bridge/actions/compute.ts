import { compileExpression } from '../../base/cel.ts'
import { messageOf } from '../../base/errors.ts'
import { editAt, type Path, valueAt } from '../path.ts'
import type { SchemaDocument } from '../schema-document.ts'
import { editSlots, holding } from '../slots.ts'
import { type Action, Unfit } from './action.ts'

/** Also gives the top-level keys that the expression reads. */
export function compute(
  document: SchemaDocument,
  keys: readonly string[],
  text: string,
  variable: 'args' | 'result',
): Action & { readonly reads: readonly string[] } {
  const expression = compileExpression(text, { [variable]: undefined })
  const reads = expression.fieldsOf(variable)
  // An expression that reads its own key rewrites that value. Any other must find the place free.
  const rewrites = reads.includes(keys[0]!)
  const path: Path = []
  return {
    path,
    reads,
    edit(whole) {
      if (!rewrites && variable === 'args' && valueAt(whole, keys) !== undefined)
        throw new Unfit(`would overwrite what is at "${keys.join('.')}"`)
      let value: unknown
      try {
        value = expression.json({ [variable]: whole })
      } catch (error) {
        throw new Unfit(`could not be computed: ${messageOf(error)}`)
      }
      // An expression has no other way to say that an optional key stays out.
      return editAt(whole, keys, () => value ?? undefined)
    },
    undo: (whole) => (rewrites ? whole : editAt(whole, keys, () => undefined)),
    overwrites: rewrites ? undefined : [holding(keys, true)],
    image: (slot) => editSlots(document, slot, keys, () => ({ schema: {}, required: false })),
  }
}
