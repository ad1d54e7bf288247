import { TOOLCRIB_VERSION } from '../../base/version.ts'

export const MODERN_REVISION = '2026-07-28'

/** `legacy` is 2025-11-25 and every revision before it. */
export type Era = 'modern' | 'legacy'

export const SERVER_INFO = { name: 'toolcrib', version: TOOLCRIB_VERSION }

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
