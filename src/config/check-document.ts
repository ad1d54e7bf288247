import type * as z from 'zod'
import { type Checked, checkInput, type Path, type Problem, problemsError } from '../base/problems.ts'
import type { SourceDocument } from './documents.ts'

export type Written = Pick<SourceDocument, 'value' | 'locate' | 'spellingOf'>

/** Checks a document. Where text is wanted, a number or boolean counts as it was typed, so `1.10` never becomes 1.1. */
export function checkDocument<Value>(
  schema: z.ZodType<Value>,
  { value, spellingOf }: Pick<SourceDocument, 'value' | 'spellingOf'>,
): Checked<Value> {
  const checked = checkInput(schema, value)
  if (checked.ok) return checked
  let respelt = value
  for (const { path, expected } of checked.problems) {
    const spelling = expected === 'string' ? spellingOf(path) : undefined
    if (spelling !== undefined) respelt = withValueAt(respelt, path, spelling)
  }
  return respelt === value ? checked : checkInput(schema, respelt)
}

/** The checked value of a document. Throws an error with this code that lists every problem at its place. */
export function readDocument<Value>(schema: z.ZodType<Value>, document: Written, code = 'invalid_config'): Value {
  const checked = checkDocument(schema, document)
  if (checked.ok) return checked.value
  throw configError(document, checked.problems, code)
}

export function configError({ locate }: Written, problems: readonly Problem[], code = 'invalid_config'): Error {
  const located = problems.map(({ path, message }) => ({ where: locate(path), message }))
  return problemsError(
    code,
    located.sort((a, b) => a.where.localeCompare(b.where, 'en', { numeric: true })),
  )
}

function withValueAt(holder: unknown, [key, ...rest]: Path, value: unknown): unknown {
  if (key === undefined) return value
  const member = withValueAt((holder as Record<PropertyKey, unknown>)[key], rest, value)
  return Array.isArray(holder) ? holder.with(Number(key), member) : { ...(holder as object), [key]: member }
}
