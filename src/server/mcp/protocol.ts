export { CLIENT_INFO as SERVER_INFO, MODERN_VERSION as MODERN_REVISION } from '../../sources/mcp/protocol.ts'

/** `legacy` is 2025-11-25 and every revision before it. */
export type Era = 'modern' | 'legacy'

// Declared whatever the sources offer now: a client reads this once, and a source may be added later.
export const CAPABILITIES = {
  tools: { listChanged: true },
  prompts: { listChanged: true },
  resources: { listChanged: true, subscribe: true },
  completions: {},
  logging: {},
}

export const LISTS = ['tools', 'prompts', 'resources'] as const

export type ListKind = (typeof LISTS)[number]

export function listChanged(kind: ListKind): string {
  return `notifications/${kind}/list_changed`
}

export const RESOURCE_UPDATED = 'notifications/resources/updated'
