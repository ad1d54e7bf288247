import type { ApiOutput } from '../../api.ts'

export type ToolHistory = ApiOutput<'GET /v1/tools/{id}'>
export type Version = ToolHistory['versions'][number]

/** What a version is best compared with: the one that consumers get now, or else the one before it. */
export function baselineOf({ versions, current }: ToolHistory, version: string): string | undefined {
  const lower = versions.slice(versions.findIndex((each) => each.version === version) + 1)
  return (lower.find((each) => each.version === current) ?? lower[0])?.version
}
