// In a large API, each response reaches most of the document's schemas: about a megabyte of them at Stripe. So two
// documents are compared one named schema at a time, each pair once, and an operation gets the changes that it reaches.
import { stringifyJson, type JsonObject } from '../../base/json.ts'
import { compareTools, type ToolChange } from '../../schema/compare-tools.ts'
import { readSchema } from '../../schema/loose/read-schema.ts'
import { sameJson } from '../../schema/same-json.ts'
import type { OpenApiDocument } from './document.ts'
import { joinPaths, type Link, outlinesOf, PLACEHOLDER_KEY } from './outlines.ts'

/** The changes in one pair of schemas, short of the named schemas that both refer to. */
interface Step {
  readonly changes: readonly ToolChange[]
  readonly links: readonly Link[]
}

/** For one operation. The gravest are kept, so this never changes a verdict or a bump. */
const MAX_CHANGES = 20
const BY_GRAVITY = ['breaking major', 'unknown major', 'compatible minor', 'compatible patch']

/** Compares the successful responses of the operations of two documents. */
export class ResponseComparison {
  readonly #documents: readonly [OpenApiDocument, OpenApiDocument]
  readonly #steps = new Map<string, Step>()

  constructor(before: OpenApiDocument, after: OpenApiDocument) {
    this.#documents = [before, after]
  }

  /** Takes an operation's response schema as each document writes it. */
  changes(before: JsonObject | undefined, after: JsonObject | undefined): ToolChange[] {
    if (!before || !after) return outputChanges(before && {}, after && {})
    const root = this.#compare(before, after)
    const changes = [...root.changes]
    const paths = new Map([[root, '']])
    // Breadth first, so that a change is reported at its shortest path. The map grows while it is read.
    for (const [{ links }, base] of paths) {
      for (const link of links) {
        const step = this.#follow(link)
        if (paths.has(step)) continue
        const path = joinPaths(base, link.path)
        paths.set(step, path)
        for (const { witness: _partial, ...change } of step.changes) {
          const message = `Within ${JSON.stringify(path)}: ${change.message}`
          changes.push(path ? { ...change, path: joinPaths(path, change.path), message } : change)
        }
      }
    }
    const gravity = ({ verdict, bump }: ToolChange): number => BY_GRAVITY.indexOf(`${verdict} ${bump}`)
    return changes.sort((a, b) => gravity(a) - gravity(b)).slice(0, MAX_CHANGES)
  }

  #follow({ key, references: [before, after] }: Link): Step {
    let step = this.#steps.get(key)
    if (!step) this.#steps.set(key, (step = this.#compare({ $ref: before }, { $ref: after })))
    return step
  }

  #compare(before: JsonObject, after: JsonObject): Step {
    const { outlines, links } = outlinesOf([before, after], this.#documents)
    return { changes: sameJson(...outlines) ? [] : outputChanges(...outlines), links }
  }
}

function outputChanges(before: JsonObject | undefined, after: JsonObject | undefined): ToolChange[] {
  const inputSchema = {}
  const [was, is] = [before, after].map((schema) => schema && readSchema(schema).schema)
  const { changes } = compareTools({ inputSchema, outputSchema: was }, { inputSchema, outputSchema: is })
  // A witness that holds a placeholder is no result that the service could give.
  return changes.map(({ witness, ...change }) =>
    witness === undefined || stringifyJson(witness).includes(PLACEHOLDER_KEY) ? change : { ...change, witness },
  )
}
