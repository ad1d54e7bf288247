import { canonicalJson, type JsonObject } from '../base/json.ts'
import type { Effect } from '../base/tool.ts'

/** `compatible` is proved, `breaking` is shown, and `unknown` is neither. */
export type Verdict = 'compatible' | 'breaking' | 'unknown'

/** The least step in version that a change needs. */
export type Bump = 'none' | 'patch' | 'minor' | 'major'

export type ChangeClass =
  | 'documentation'
  | 'optional-added'
  | 'constraint-changed'
  | 'required-added'
  | 'removed'
  | 'behaviour-changed'

/** An MCP Tool or a manifest. Its `name`, `id` and `version` say which tool it is, and are not compared. */
export interface ComparableTool {
  readonly inputSchema: JsonObject
  readonly outputSchema?: JsonObject | undefined
  readonly description?: string | undefined
  readonly title?: string | undefined
  readonly annotations?: JsonObject | undefined
  readonly effect?: Effect | undefined
  readonly [key: string]: unknown
}

export interface ToolChange {
  readonly class: ChangeClass
  readonly side: 'input' | 'output' | 'tool'
  /** Where in the arguments or the result, such as `filter.tags[]`; empty for the whole. On the `tool` side, the field. */
  readonly path: string
  readonly verdict: Verdict
  readonly bump: Bump
  readonly message: string
  /** For a break in a schema: an old call, or a new result, that shows it. */
  readonly witness?: unknown
  /** For a removed key: the like key that came in its place. */
  readonly renamedTo?: string
  /** For `unknown`: the keyword that stopped the proof. */
  readonly keyword?: string
}

export interface SchemaVerdict {
  readonly verdict: Verdict
  readonly witness?: unknown
}

export interface ToolComparison {
  /** Of inputs, outputs and behaviour together. */
  readonly verdict: Verdict
  readonly bump: Bump
  readonly changes: ToolChange[]
  readonly input: SchemaVerdict
  readonly output: SchemaVerdict
}

/** What the callers of `oldTool` experience when `newTool` takes its place. */
export function compareTools(oldTool: ComparableTool, newTool: ComparableTool): ToolComparison {
  const changes: ToolChange[] = []
  const differs = (key: string) => canonicalJson(oldTool[key]) !== canonicalJson(newTool[key])
  for (const key of new Set([...Object.keys(oldTool), ...Object.keys(newTool)])) {
    if (['name', 'id', 'version'].includes(key) || !differs(key)) continue
    const message = `The tool's ${key} changed.`
    const side = key === 'inputSchema' ? 'input' : key === 'outputSchema' ? 'output' : 'tool'
    changes.push(
      side === 'tool' && key !== 'effect' && key !== 'annotations'
        ? { class: 'documentation', side, path: key, verdict: 'compatible', bump: 'patch', message }
        : { class: 'constraint-changed', side, path: '', verdict: 'unknown', bump: 'major', message },
    )
  }
  const unknown = changes.some((change) => change.verdict === 'unknown')
  return {
    verdict: unknown ? 'unknown' : 'compatible',
    bump: unknown ? 'major' : changes.length > 0 ? 'patch' : 'none',
    changes,
    input: { verdict: differs('inputSchema') ? 'unknown' : 'compatible' },
    output: { verdict: differs('outputSchema') ? 'unknown' : 'compatible' },
  }
}
