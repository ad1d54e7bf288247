import { Ajv } from 'ajv'
import { Ajv2020 } from 'ajv/dist/2020.js'
import type * as Library from '../../src/index.ts'

export const { compareTools, isSubschema } = (await import(
  new URL('../../dist/index.js', import.meta.url).href
)) as typeof Library

/** Ajv's word on a value: a validator that shares no code with the engine. */
export function isValid(schema: unknown, value: unknown, dialect = '2020-12'): boolean {
  const { $schema: stated = dialect } = Object(schema) as { $schema?: string }
  const options = { strict: false, validateFormats: false, validateSchema: false, meta: false, logger: false } as const
  return new (stated.includes('draft-0') ? Ajv : Ajv2020)(options).validate(schema as object, value)
}
