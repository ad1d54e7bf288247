import { Ajv } from 'ajv'
import { Ajv2020 } from 'ajv/dist/2020.js'
import { compareTools } from '../../src/schema/compare-tools.ts'

// Without `allErrors`, ajv skips `contains` when an array is shorter than its `prefixItems`.
const OPTIONS = {
  allErrors: true,
  strict: false,
  validateFormats: false,
  validateSchema: false,
  ownProperties: true,
  logger: false,
}
const validators = { modern: new Ajv2020(OPTIONS), draft7: new Ajv(OPTIONS) }
// Its tracking of evaluated keys throws on some valid schemas.
validators.modern.opts.unevaluated = false

/** A validator that shares no code with toolcrib. */
export function independent(schema, draft7 = String(schema.$schema).includes('draft-07')) {
  const ajv = draft7 ? validators.draft7 : validators.modern
  const validate = ajv.compile(schema)
  if (typeof schema === 'object') ajv.removeSchema(schema)
  return (value) => validate(value)
}

export const object = (properties, rest = {}) => ({ type: 'object', properties, ...rest })

export const compareInputs = (before, after) => compareTools({ inputSchema: before }, { inputSchema: after })

export const compareOutputs = (before, after) =>
  compareTools({ inputSchema: object({}), outputSchema: before }, { inputSchema: object({}), outputSchema: after })

/** Each change as "class path bump". */
export const summary = ({ changes }) => changes.map((change) => `${change.class} ${change.path || '.'} ${change.bump}`)
