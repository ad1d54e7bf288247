import type { JsonObject } from '../base/json.ts'
import type { ToolDefinition } from '../base/tool.ts'
import type { Binding } from './model.ts'
import { parseToolId } from './names.ts'
import type { Traits } from './specs/fields.ts'
import type { Manifest } from './specs/manifest.ts'

/** A version that someone wants published. */
export interface Submission {
  readonly tool: string
  /** Without one, it is numbered by the verdict. */
  readonly version?: string
  readonly definition: ToolDefinition
  readonly traits: Traits
  readonly binding: Binding
  readonly responseSchema?: JsonObject
  /** Set where the upstream reported a new major of itself together with this definition. */
  readonly isNewMajor?: boolean
}

/** Sorts the fields that an author writes, in a manifest or in code, into a definition and traits. */
export function submissionOf(
  written: Omit<Manifest, 'version' | 'http'> & { version?: string },
  binding: Binding,
): Submission {
  const { id, version, title, description, inputSchema, outputSchema, annotations, _meta } = written
  const { effect, categories, examples, cost } = written
  const { name } = parseToolId(id)
  return {
    tool: id,
    version,
    definition: withoutUndefined({ name, title, description, inputSchema, outputSchema, annotations, _meta }),
    traits: withoutUndefined({ effect, categories, examples, cost }),
    binding,
  }
}

export function manifestSubmission(manifest: Manifest): Submission {
  return submissionOf(manifest, { kind: 'http', ...manifest.http })
}

function withoutUndefined<Fields extends object>(fields: Fields): Fields {
  return Object.fromEntries(Object.entries(fields).filter(([, value]) => value !== undefined)) as Fields
}
