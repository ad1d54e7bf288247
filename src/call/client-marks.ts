// Marks in a tool's `_meta` that only an MCP client can act on, and that a call through a meta-tool would hide from it.
import { objectOf } from '../base/json.ts'
import type { ToolDefinition } from '../base/tool.ts'
import type { Catalog } from '../registry/catalog.ts'
import { hasPage } from './view/apps.ts'

/** Whether only the widgets of an MCP App may use the tool, and no model. */
export function isAppOnly({ _meta }: ToolDefinition): boolean {
  const visibility = _meta && objectOf(_meta.ui).visibility
  return Array.isArray(visibility) && !visibility.includes('model')
}

/** Whether the client is to ask its user before each call. */
export function needsInteraction({ _meta }: ToolDefinition): boolean {
  return Boolean(_meta?.['anthropic/requiresUserInteraction'])
}

const found = new WeakMap<Catalog, { readonly revision: number; readonly ids: string[] }>()

/** The tools of which some version needs that, or has a page. Few do, so they are looked for once for all callers. */
export function markedTools(catalog: Catalog): readonly string[] {
  const known = found.get(catalog)
  if (known?.revision === catalog.revision) return known.ids
  const ids: string[] = []
  for (const { id, versions } of catalog.tools.values())
    if (versions.some(({ definition }) => needsInteraction(definition) || hasPage(definition))) ids.push(id)
  found.set(catalog, { revision: catalog.revision, ids })
  return ids
}
