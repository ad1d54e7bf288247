import fc from 'fast-check'
import { ToolcribError } from '../../src/base/errors.ts'
import { Translation } from '../../src/bridge/translation.ts'
import { undeclaredPaths } from '../../src/schema/declared-keys.ts'
import { toolSchema, valuesFor, withEdit } from '../compat/arbitraries.ts'
import { independent } from '../compat/support.ts'

const LEAVES = [
  { type: 'string' },
  { type: 'integer', minimum: 0, maximum: 4 },
  { type: 'number', default: 2 },
  { type: 'boolean' },
  { type: ['string', 'null'] },
  { enum: ['a', 'b', '1'], default: 'a' },
  { type: 'array', items: { type: 'integer' }, maxItems: 2 },
]

const key = fc.constantFrom('a', 'b', 'c')
const objectOf = (member) =>
  fc
    .tuple(
      fc.dictionary(key, member, { minKeys: 1, noNullPrototype: true }),
      fc.subarray(['a', 'b', 'c']),
      fc.boolean(),
    )
    .map(([properties, required, closed]) => ({
      type: 'object',
      properties,
      required: required.filter((name) => name in properties),
      ...(closed && { additionalProperties: false }),
    }))
const leaf = fc.constantFrom(...LEAVES)
const ordinarySchema = objectOf(
  fc.oneof(
    leaf,
    leaf,
    objectOf(leaf),
    objectOf(leaf).map((items) => ({ type: 'array', items })),
    objectOf(leaf).map((object) => ({ anyOf: [object, { type: 'null' }] })),
  ),
)

const inner = fc.constantFrom('', '', '', '.a', '.b', '.c', '[].a', '[].b', '[]')
const path = fc.tuple(key, inner).map((parts) => parts.join(''))
const newPath = fc.oneof(path, fc.constantFrom('x', 'y', 'x.a', 'x.b', 'a.x', 'b.x', 'a[].x', 'b[].x'))
const step = (model) => fc.record(model, { noNullPrototype: true })
const anyStep = fc.oneof(
  { weight: 5, arbitrary: step({ move: path, to: newPath }) },
  step({ scale: newPath, by: fc.constantFrom(2, 0.5, 100) }),
  step({ set: newPath, value: fc.constantFrom('a', 1, true, { a: 1 }) }),
  step({ map: newPath, values: fc.constantFrom({ a: 'A' }, { a: 'b', b: 'a' }, { 1: 'one', true: 0, null: '' }) }),
  step({ wrap: newPath }),
  step({ unwrap: newPath }),
  step({ convert: newPath, to: fc.constantFrom('string', 'number', 'integer', 'boolean') }),
  step({ drop: newPath }),
)

/** Those of the steps that are not refused, and the schema that they lead to. */
function fitted(side, schema, candidates) {
  let [steps, image] = [[], schema]
  for (const candidate of candidates) {
    try {
      image = new Translation(side, schema, [...steps, candidate]).image
      steps = [...steps, candidate]
    } catch (error) {
      if (!(error instanceof ToolcribError)) throw error
    }
    if (steps.length === 3) break
  }
  return { steps, image }
}

/** A schema, steps that fit it, and a receiving schema: the one that the steps lead to, or that one with an edit. */
export function bridgedSchemas(side) {
  return fc
    .tuple(fc.oneof(ordinarySchema, toolSchema), fc.array(anyStep, { minLength: 10, maxLength: 10 }), fc.boolean())
    .chain(([sender, candidates, isEdited]) => {
      const { steps, image } = fitted(side, sender, candidates)
      const pairs = isEdited ? withEdit(fc.constant(image)) : fc.constant([image, image])
      return pairs.map(([, receiver]) => ({ sender, steps, receiver }))
    })
}

/** Values that Ajv finds valid, and that have only keys which the schema declares. */
export function validValues(schema, count) {
  const isValid = independent(schema)
  return valuesFor(schema, count).filter((value) => isValid(value) && undeclaredPaths(schema, value).length === 0)
}

export function countScalars(value) {
  if (typeof value !== 'object' || value === null) return 1
  return Object.values(value).reduce((sum: number, member) => sum + countScalars(member), 0)
}
