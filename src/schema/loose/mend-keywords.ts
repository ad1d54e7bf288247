import { isJsonObject, type JsonObject } from '../../base/json.ts'
import { isNumeric, isSchema, listOf, mapValues, type Shape, SHAPES, TYPE_NAMES } from '../keywords.ts'
import { patternProblem } from '../pattern.ts'
import { sameJson } from '../same-json.ts'

/** Told of each rule that had to be left out because its meaning is not plain. */
export type OnLoss = (keyword: string, value: unknown) => undefined

/** The value as JSON Schema 2020-12 writes it, or undefined to leave the keyword out. `lose` gives undefined. */
type Mend = (value: unknown, lose: () => undefined) => unknown

const TYPE_ALIASES = new Map(
  Object.entries({
    bool: 'boolean',
    dict: 'object',
    double: 'number',
    float: 'number',
    int: 'integer',
    list: 'array',
    long: 'integer',
    str: 'string',
  }),
)

function typeNamed(written: unknown): string | undefined {
  // YAML reads an unquoted `null` in a list of types as the value.
  const name = written === null ? 'null' : typeof written === 'string' ? written.toLowerCase() : ''
  return TYPE_NAMES.includes(name) ? name : TYPE_ALIASES.get(name)
}

// PHP and Lua write an empty object as `[]`.
const isEmptyList = (value: unknown): boolean => Array.isArray(value) && value.length === 0

const schema: Mend = (value, lose) => {
  if (isSchema(value)) return value
  if (value === null || value === undefined || isEmptyList(value)) return {}
  const type = typeNamed(value)
  return type ? { type } : (lose() ?? {})
}

const schemaList: Mend = (value, lose) =>
  Array.isArray(value) && value.length > 0 ? value.map((member) => schema(member, lose)) : lose()

const names: Mend = (value, lose) => {
  // `required: true` on a property is from draft 3, and asserts nothing today.
  if (!Array.isArray(value)) return typeof value === 'boolean' || sameJson(value, {}) ? undefined : lose()
  return [...new Set(listOf(value).filter((name) => typeof name === 'string' || lose()))]
}

function mapOf(member: Mend): Mend {
  return (value, lose) => {
    if (isJsonObject(value)) return mapValues(value, (each) => member(each, lose) ?? [])
    return isEmptyList(value) ? {} : lose()
  }
}

function numberWhere(fits: (value: number | bigint) => boolean): Mend {
  return (written, lose) => {
    const value = typeof written === 'string' && written.trim() !== '' ? Number(written) : written
    return isNumeric(value) && fits(value) ? value : lose()
  }
}

const BY_SHAPE: Record<Shape, Mend> = {
  schema,
  schemaList,
  schemaOrList: (value, lose) => (Array.isArray(value) && value.length > 0 ? schemaList : schema)(value, lose),
  schemaMap: mapOf(schema),
  schemaOrNamesMap: mapOf((value, lose) => (Array.isArray(value) ? names : schema)(value, lose)),
  namesMap: mapOf(names),
  names,
  types(value, lose) {
    const types = [...new Set([value].flat().map(typeNamed))]
    if (types.length === 0 || types.includes(undefined)) return value === 'any' ? undefined : lose()
    return Array.isArray(value) ? types : types[0]
  },
  list: (value, lose) => (Array.isArray(value) && value.length > 0 ? value : lose()),
  count: numberWhere((value) => value >= 0 && Number(value) % 1 === 0),
  number: numberWhere(() => true),
  exclusiveBound: (value, lose) => (typeof value === 'boolean' ? value : BY_SHAPE.number(value, lose)),
  positive: numberWhere((value) => value > 0),
  flag: (value, lose) => (typeof value === 'boolean' ? value : lose()),
  string: (value, lose) => (typeof value === 'string' ? value : lose()),
}

const ofType =
  (type: string): Mend =>
  (value) =>
    typeof value === type ? value : undefined
const matching =
  (form: RegExp): Mend =>
  (value) =>
    typeof value === 'string' && form.test(value) ? value : undefined
const never: Mend = () => undefined

const BY_KEYWORD = new Map<string, Mend>([
  ...['$comment', 'contentEncoding', 'contentMediaType', 'description', 'format', 'title'].map(
    (keyword) => [keyword, ofType('string')] as const,
  ),
  ...['deprecated', 'nullable', 'readOnly', 'writeOnly'].map((keyword) => [keyword, ofType('boolean')] as const),
  ...['$anchor', '$dynamicAnchor'].map((keyword) => [keyword, matching(/^[A-Za-z_][\w.-]*$/)] as const),
  ...['$async', '$recursiveAnchor', '$vocabulary', 'contentSchema', 'id'].map((keyword) => [keyword, never] as const),
  ['$id', matching(/^[^#]+#?$/)],
  ['$schema', matching(/^https?:\/\/json-schema\.org\/(?:draft-0[67]\/|draft\/(?:2019-09|2020-12)\/)schema#?$/)],
  ['examples', examplesOf],
  ['pattern', (value, lose) => (typeof value === 'string' && !patternProblem(value) ? value : lose())],
  [
    'patternProperties',
    (value, lose) =>
      isJsonObject(value) && Object.keys(value).some(patternProblem) ? lose() : BY_SHAPE.schemaMap(value, lose),
  ],
])

/** OpenAPI writes examples as a map of `{ value }`, and generators copy that. Any other object is one example. */
function examplesOf(written: unknown): unknown[] {
  if (Array.isArray(written)) return written
  const members = isJsonObject(written) ? Object.values(written) : [undefined]
  const values = members.map((member) => (isJsonObject(member) ? member.value : undefined))
  return values.includes(undefined) ? [written] : values
}

/** One schema's own keywords as valid JSON Schema 2020-12. Its subschemas are left as they are. */
export function mendKeywords(written: JsonObject, onLoss: OnLoss): JsonObject {
  const mended = { ...written }
  for (const keyword in written) {
    const shape = SHAPES.get(keyword)
    const mend = BY_KEYWORD.get(keyword) ?? (shape && BY_SHAPE[shape])
    if (!mend) continue
    const value = written[keyword]
    // Some serializers write null for a keyword that is not set.
    mended[keyword] = value === null || value === undefined ? undefined : mend(value, () => onLoss(keyword, value))
    if (mended[keyword] === undefined) delete mended[keyword]
  }
  // Without its patterns, a schema no longer knows which keys are additional.
  if (written.patternProperties && !mended.patternProperties) delete mended.additionalProperties
  modernize(mended)
  return mended
}

const EXCLUSIVE_BOUNDS = Object.entries({ exclusiveMinimum: 'minimum', exclusiveMaximum: 'maximum' })

/** Rewrites the forms of older drafts that later ones refuse. */
function modernize(node: JsonObject): void {
  if (Array.isArray(node.items)) {
    node.prefixItems = node.items
    node.items = node.additionalItems ?? {}
    delete node.additionalItems
  }
  for (const [flag, bound] of EXCLUSIVE_BOUNDS) {
    if (typeof node[flag] !== 'boolean') continue
    const isExclusive = node[flag] && bound in node
    if (isExclusive) node[flag] = node[bound]
    delete node[isExclusive ? bound : flag]
  }
  // Validators that know OpenAPI's `nullable` refuse it without a type, or against one.
  if (node.type === undefined || (node.nullable === false && listOf([node.type].flat()).includes('null')))
    delete node.nullable
}
