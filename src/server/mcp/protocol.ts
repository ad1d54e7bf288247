import type { IncomingHttpHeaders } from 'node:http'
import { SUPPORTED_PROTOCOL_VERSIONS as LEGACY_REVISIONS } from '@modelcontextprotocol/server'
import { isJsonObject } from '../../base/json.ts'
import { APPS_EXTENSION } from '../../sources/mcp/protocol.ts'

export { CLIENT_INFO as SERVER_INFO, MODERN_VERSION as MODERN_REVISION } from '../../sources/mcp/protocol.ts'

/** `legacy` is 2025-11-25 and every revision before it. */
export type Era = 'modern' | 'legacy'

/** The revisions before 2025-06-18 have no such header. */
export function isLegacyRevision({ 'mcp-protocol-version': revision }: IncomingHttpHeaders): boolean {
  return revision === undefined || LEGACY_REVISIONS.includes(String(revision))
}

// Declared whatever the sources offer now: a client reads this once, and a source may be added later.
export const CAPABILITIES = {
  tools: { listChanged: true },
  prompts: { listChanged: true },
  resources: { listChanged: true, subscribe: true },
  completions: {},
  logging: {},
  extensions: APPS_EXTENSION,
}

export const LISTS = ['tools', 'prompts', 'resources'] as const

export type ListKind = (typeof LISTS)[number]

export function listChanged(kind: ListKind): string {
  return `notifications/${kind}/list_changed`
}

export const RESOURCE_UPDATED = 'notifications/resources/updated'

/** For an error about a message that may be malformed. MCP leaves an unreadable id out: clients refuse `null`. */
export function idOf(message: unknown): unknown {
  const id = isJsonObject(message) ? message.id : undefined
  return typeof id === 'string' || typeof id === 'bigint' || Number.isInteger(id) ? id : undefined
}
