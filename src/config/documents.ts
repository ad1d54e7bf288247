import { type Document, isAlias, isMap, isNode, isScalar, isSeq, LineCounter, parseAllDocuments, visit } from 'yaml'
import { isNestedDeeperThan } from '../base/json.ts'
import { DEFAULT_LIMITS } from '../base/limits.ts'
import { formatPath, type Path, problemsError } from '../base/problems.ts'
import type { SourceDocument } from './source-document.ts'
import { explainYamlFault, type YamlFault } from './yaml-faults.ts'

const OPTIONS = { schema: 'core', merge: true, stringKeys: true, resolveKnownTags: false, prettyErrors: false } as const

/** Reads the documents that are not empty, as JSON values with exact integers. Throws with every syntax error. */
export function parseDocuments(written: string, name: string): SourceDocument[] {
  const text = written.replace(/\r\n?/g, '\n')
  const lineCounter = new LineCounter()
  const lineAt = (offset: number): number => lineCounter.linePos(offset).line
  const refuse = (faults: readonly YamlFault[]): never => {
    // One slip gives several errors on its line, of which the first names the cause.
    const byLine = new Map(faults.toReversed().map((fault) => [lineAt(fault.offset), fault]))
    const problems = [...byLine]
      .sort(([a], [b]) => a - b)
      .map(([line, fault]) => ({ where: `${name}:${line}`, message: explainYamlFault(fault, text) }))
    throw problemsError('invalid_syntax', problems)
  }

  const documents = parseAllDocuments(text, { ...OPTIONS, lineCounter })
  const faults = documents.flatMap(settle)
  if (faults.length > 0) refuse(faults)

  return documents.flatMap((document) => {
    const value = valueOf(document)
    if (value === undefined) refuse([{ code: 'RESOURCE_EXHAUSTION', offset: document.range[0] }])
    if (value === null) return []
    const lineOf = (path: Path): number => lineAt(find(document, path).offset)
    const locate = (path: Path): string => [`${name}:${lineOf(path)}`, formatPath(path)].filter(Boolean).join(': ')
    const spellingOf = (path: Path): string | undefined => {
      const { node } = find(document, path)
      return isScalar(node) && node.value !== null ? node.source : undefined
    }
    return [{ value, lineOf, locate, spellingOf }]
  })
}

/** Makes long integers exact, and gives the parser's errors along with what it would let pass. */
function settle(document: Document.Parsed): YamlFault[] {
  const faults: YamlFault[] = [...document.errors, ...document.warnings].map(({ code, pos }) => ({
    code,
    offset: pos[0],
  }))
  if (faults.length > 0) return faults
  visit(document, {
    Alias(_, alias) {
      if (!alias.resolve(document)) faults.push({ code: 'BAD_ALIAS', offset: alias.range?.[0] ?? 0 })
    },
    // In `{ description: red, green }` YAML finds a second key, with no value.
    Pair(_, { key, value }) {
      if (value === null && isNode(key)) faults.push({ code: 'LONE_KEY', offset: key.range?.[0] ?? 0 })
    },
    Scalar(_, scalar) {
      const { value, source = '', range } = scalar
      if (scalar.type === 'PLAIN' && /^\u00a0|^[\w$-]+:\u00a0/.test(source)) {
        faults.push({ code: 'NO_BREAK_SPACE', offset: range?.[0] ?? 0 })
      }
      if (typeof value !== 'number' || Number.isSafeInteger(value)) return
      if (/^[-+]?\d+$/.test(source)) scalar.value = BigInt(source)
      else if (!Number.isFinite(value)) faults.push({ code: 'NOT_FINITE', offset: range?.[0] ?? 0 })
    },
  })
  return faults
}

/** Undefined for a document that aliases blow up, or make endless. */
function valueOf(document: Document.Parsed): unknown {
  try {
    const value: unknown = document.toJS({ maxAliasCount: 10_000 })
    return isNestedDeeperThan(8 * DEFAULT_LIMITS.nesting, value) ? undefined : value
  } catch {
    return undefined
  }
}

function find(document: Document.Parsed, path: Path): { node: unknown; offset: number } {
  let node: unknown = document.contents
  let offset = document.contents?.range[0] ?? 0
  for (const step of path) {
    const entry = entryOf(document, node, step)
    if (!entry) return { node: undefined, offset }
    node = entry.value
    if (isNode(entry.key)) offset = entry.key.range?.[0] ?? offset
  }
  return { node: isAlias(node) ? node.resolve(document) : node, offset }
}

function entryOf(document: Document, parent: unknown, step: PropertyKey): { key: unknown; value: unknown } | undefined {
  const node = isAlias(parent) ? parent.resolve(document) : parent
  if (isSeq(node)) return { key: node.get(step, true), value: node.get(step, true) }
  if (!isMap(node)) return undefined
  const named = (name: PropertyKey) => node.items.find(({ key }) => isScalar(key) && key.source === name)
  const merged = named('<<')?.value
  const inherited = isSeq(merged) ? merged.items : [merged]
  return named(step) ?? inherited.map((other) => entryOf(document, other, step)).find(Boolean)
}
