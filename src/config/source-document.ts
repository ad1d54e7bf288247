import type { Path } from '../base/problems.ts'

/** One document of a YAML or JSON file. */
export interface SourceDocument {
  readonly value: unknown
  /** The line of a key, or of the nearest one above it that was written. */
  readonly lineOf: (path: Path) => number
  /** Such as `toolcrib.yaml:12: consumers.a.token`. */
  readonly locate: (path: Path) => string
  /** A number or a boolean as it was typed: `1.10`, `007`. */
  readonly spellingOf: (path: Path) => string | undefined
}

/** A part of a document, such as one item of a list, as a document of its own. */
export function partOf(document: SourceDocument, base: Path, value: unknown): SourceDocument {
  return {
    value,
    lineOf: (path) => document.lineOf([...base, ...path]),
    locate: (path) => document.locate([...base, ...path]),
    spellingOf: (path) => document.spellingOf([...base, ...path]),
  }
}
