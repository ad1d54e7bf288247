// `read_result`: a part of a kept result, chosen by path, filtered, and cut into pages that keep to a budget.
import { compileExpression } from '../base/cel.ts'
import { messageOf, ToolcribError } from '../base/errors.ts'
import { firstFew } from '../base/first-few.ts'
import { isJsonObject, stringifyJson, type JsonObject } from '../base/json.ts'
import { forEachPaced } from '../base/pace.ts'
import { EACH_ITEM, EACH_MEMBER, parsePath, writePath, type Path } from '../bridge/path.ts'
import { matchesPattern, patternProblem } from '../schema/pattern.ts'
import { memberOf } from '../schema/pointer.ts'
import { abridge } from './abridge.ts'
import { collectionsIn, withJsonParsed } from './data.ts'
import { largestWithin } from './tokens.ts'

export interface ReadRequest {
  readonly path?: string
  readonly fields?: readonly string[]
  readonly where?: string
  readonly grep?: string
  readonly offset?: number
  readonly limit?: number
}

/** A long line is read in pieces of this length, so that text which is all on one line can be paged and searched. */
const PIECE = 400

/** An item of a list, a member of an object or a piece of a text, with its place. */
interface Row {
  readonly place: string | number
  readonly value: unknown
  /** For a piece of text: the piece with as much of the next as a match may run into. */
  readonly searched?: string
}

/** Throws `invalid` for a request that names what the result does not have. With no budget, nothing is cut. */
export async function readPart(data: unknown, request: ReadRequest, budget = Infinity): Promise<JsonObject> {
  const { offset = 0, limit = Infinity, fields } = request
  const { path, value } = choose(data, request)
  const named = path === '' ? {} : { path }
  if (typeof value !== 'string' && (typeof value !== 'object' || value === null)) return { ...named, value }

  const all = rowsOf(value)
  const matched = await filter(all, request)
  const pick = fields?.length ? pickerOf(fields, matched) : (item: unknown) => item
  const wanted = matched.slice(offset, offset + limit)
  const isFiltered = matched !== all
  const page = (rows: readonly Row[], show: (value: unknown) => unknown = pick): JsonObject => ({
    ...named,
    total: all.length,
    ...(isFiltered && { matched: matched.length }),
    ...contentOf(value, rows, show, isFiltered),
    ...(offset + rows.length < matched.length && { nextOffset: offset + rows.length }),
  })
  if (budget === Infinity || wanted.length === 0) return page(wanted)

  // Size 1 stands for "not even one row fits".
  const size = await largestWithin(budget, wanted.length + 1, (each) => stringifyJson(page(wanted.slice(0, each - 1))))
  if (size > 1) return page(wanted.slice(0, size - 1))
  const [row] = wanted as [Row]
  const note = `This item is too large, and is cut. Read its parts with the path ${JSON.stringify(writePath([...parsePath(path)!, row.place]))}.`
  const cut = (each: number) => ({
    ...page([row], (item) => (each > 1 ? abridge(pick(item), each - 1) : '[cut: all of it]')),
    note,
  })
  return cut(await largestWithin(budget, 1000, (each) => stringifyJson(cut(each))))
}

/** With no path, a request that pages or filters is about the result's longest list or text. */
function choose(data: unknown, { path: text = '', ...rest }: ReadRequest): { path: string; value: unknown } {
  const path = parsePath(text.replace(/^\$\.?/, ''))
  if (!path) throw invalid(`${JSON.stringify(text)} is no path. Write one as in orders[2].items[].sku.`)
  const found = valueAt(data, path)
  if (found === undefined) throw invalid(describeMissing(data, path))
  const value = rest.where || rest.fields?.length ? withJsonParsed(found) : found
  const picksMembers = isJsonObject(value) && rest.fields?.every((field) => Object.hasOwn(value, field))
  if (picksMembers && !rest.where) return { path: writePath(path), value: [value] }
  const [main] = path.length === 0 && isJsonObject(value) ? collectionsIn(value) : []
  return main && Object.keys(rest).length > 0 ? main : { path: writePath(path), value }
}

/** `[]` and `*` give a list of what each item or member has there. A text that holds JSON is read as that. */
function valueAt(value: unknown, [segment, ...rest]: Path): unknown {
  if (segment === undefined) return value
  const holder = withJsonParsed(value)
  if (typeof holder !== 'object' || holder === null) return undefined
  if (segment !== EACH_ITEM && segment !== EACH_MEMBER) return valueAt(memberOf(holder, String(segment)), rest)
  const found = Object.values(holder)
    .map((item) => valueAt(item, rest))
    .filter((item) => item !== undefined)
  if (found.length === 0 && Object.keys(holder).length > 0) return undefined
  return rest.includes(EACH_ITEM) || rest.includes(EACH_MEMBER) ? found.flat() : found
}

function describeMissing(data: unknown, path: Path): string {
  const known = path.slice(
    0,
    path.findIndex((_, index) => valueAt(data, path.slice(0, index + 1)) === undefined),
  )
  const found = withJsonParsed(valueAt(data, known))
  const holder: unknown = known.at(-1) === EACH_ITEM ? (found as unknown[])[0] : found
  const has = isJsonObject(holder)
    ? `has the keys ${keysOf([holder])}`
    : Array.isArray(holder)
      ? `is a list of ${holder.length}`
      : 'has no parts'
  return `There is nothing at ${writePath(path)}: ${writePath(known) || 'the result'} ${has}.`
}

function rowsOf(value: string | object): Row[] {
  if (Array.isArray(value)) return value.map((item: unknown, place) => ({ place, value: item }))
  if (typeof value !== 'string')
    return Object.entries(value).map(([place, member]: [string, unknown]) => ({ place, value: member }))
  const rows: Row[] = []
  for (let [start, line, lineEnd] = [0, 0, 0]; start < value.length;) {
    if (start >= lineEnd) [line, lineEnd] = [line + 1, value.indexOf('\n', start) + 1 || value.length]
    let end = Math.min(start + PIECE, lineEnd)
    if (end < lineEnd && /[\udc00-\udfff]/.test(value[end]!)) end++
    rows.push({
      place: line,
      value: value.slice(start, end),
      searched: value.slice(start, Math.min(end + PIECE / 2, lineEnd)),
    })
    start = end
  }
  return rows
}

async function filter(rows: readonly Row[], { where, grep }: ReadRequest): Promise<readonly Row[]> {
  const keep = async (from: readonly Row[], test: (row: Row) => boolean): Promise<Row[]> => {
    const kept: Row[] = []
    await forEachPaced(from, (row) => {
      if (test(row)) kept.push(row)
    })
    return kept
  }
  if (where) rows = await keepWhere(rows, where, keep)
  if (!grep) return rows
  const textOf = ({ place, value, searched }: Row): string =>
    searched ?? stringifyJson(typeof place === 'string' ? [place, value] : value)
  const lower = grep.toLowerCase()
  const literal = await keep(rows, (row) => {
    const at = textOf(row).toLowerCase().indexOf(lower)
    // A match that starts in the next piece belongs to that one.
    return at >= 0 && (row.searched === undefined || at < (row.value as string).length)
  })
  if (literal.length > 0 || !/[\\^$.|?*+()[{]/.test(grep) || patternProblem(grep)) return literal
  return keep(rows, (row) => matchesPattern(grep, textOf(row).trimEnd()) === true)
}

async function keepWhere(
  rows: readonly Row[],
  where: string,
  keep: (rows: readonly Row[], test: (row: Row) => boolean) => Promise<Row[]>,
): Promise<Row[]> {
  try {
    const expression = compileExpression(where, { item: undefined })
    const kept = await keep(rows, ({ value }) => expression.holds({ item: value }))
    // A misspelt field makes every row fail, which must not read as "there are none".
    if (kept.length === 0 && rows.length > 0) requireCondition(rows, (item) => expression.json({ item }))
    return kept
  } catch (error) {
    throw invalid(`"where" must be a CEL condition over item, such as item.total > 100: ${messageOf(error)}`)
  }
}

function requireCondition(rows: readonly Row[], evaluate: (item: unknown) => unknown): void {
  let failure: unknown = new Error('its value is not true or false.')
  for (const { value } of rows) {
    try {
      if (typeof evaluate(value) === 'boolean') return
    } catch (error) {
      failure = error
    }
  }
  throw failure
}

function pickerOf(fields: readonly string[], rows: readonly Row[]): (item: unknown) => unknown {
  const paths = fields.map((field) => [field, parsePath(field) ?? [field]] as const)
  const absent = paths.find(
    ([, path]) => rows.length > 0 && rows.every(({ value }) => valueAt(value, path) === undefined),
  )
  if (absent)
    throw invalid(
      `No item has the field ${JSON.stringify(absent[0])}. They have: ${keysOf(rows.slice(0, 100).map(({ value }) => value))}.`,
    )
  return (item) =>
    Object.fromEntries(
      paths.map(([field, path]) => [field, valueAt(item, path)] as const).filter(([, found]) => found !== undefined),
    )
}

function contentOf(
  whole: string | object,
  rows: readonly Row[],
  show: (value: unknown) => unknown,
  isFiltered: boolean,
): JsonObject {
  if (Array.isArray(whole)) return { items: rows.map(({ value }) => show(value)) }
  if (typeof whole !== 'string')
    return { members: Object.fromEntries(rows.map(({ place, value }) => [place, show(value)])) }
  if (isFiltered)
    return { matches: rows.map(({ place, searched }) => `${place}: ${String(show(searched?.trimEnd()))}`) }
  return { firstLine: rows[0]?.place, text: rows.map(({ value }) => show(value)).join('') }
}

function keysOf(values: readonly unknown[]): string {
  const keys = new Set(values.filter(isJsonObject).flatMap(Object.keys))
  return (
    firstFew(
      [...keys].map((key) => key.slice(0, 60)),
      20,
    ) || 'no keys'
  )
}

function invalid(message: string): ToolcribError {
  return new ToolcribError('invalid', 'invalid_arguments', message)
}
