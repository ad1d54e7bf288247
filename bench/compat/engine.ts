import { Ajv } from 'ajv'
import { Ajv2020 } from 'ajv/dist/2020.js'
import type * as Comparing from '../../src/schema/compare-tools.ts'
import type * as Containing from '../../src/schema/is-subschema.ts'

const built = (file: string): Promise<unknown> => import(new URL(`../../dist/schema/${file}`, import.meta.url).href)

export const { compareTools } = (await built('compare-tools.js')) as typeof Comparing
export const { isSubschema } = (await built('is-subschema.js')) as typeof Containing

/** Ajv's word on a value: a validator that shares no code with the engine. */
export function isValid(schema: unknown, value: unknown, dialect = '2020-12'): boolean {
  const { $schema: stated = dialect } = Object(schema) as { $schema?: string }
  const options = { strict: false, validateFormats: false, validateSchema: false, meta: false, logger: false } as const
  return new (stated.includes('draft-0') ? Ajv : Ajv2020)(options).validate(schema as object, value)
}
