import { unescape } from 'node:querystring'
import type { JsonObject } from '../base/json.ts'
import { topLevelKeys } from '../schema/declared-keys.ts'

export const PLACEHOLDER = /\{([^{}]+)\}/g

export function placeholdersOf(path: string): string[] {
  return [...path.matchAll(PLACEHOLDER)].map(([, name]) => name!)
}

/** Some servers decode a path before they resolve it, take "\" for "/", or drop what follows a ";". */
export function hasDotSegment(path: string): boolean {
  return /(?:^|[/\\])\.\.?(?:[/\\;]|$)/.test(unescape(path))
}

/** Why a manifest's path could never be called, if it could not. */
export function httpPathProblem(path: string, inputSchema: JsonObject): string | undefined {
  if (hasDotSegment(path.split('?')[0]!)) return 'http.path must not have a "." or ".." segment'
  const unknown = placeholdersOf(path).find((name) => !topLevelKeys(inputSchema).has(name))
  return unknown && `http.path has {${unknown}}, which is not a property of inputSchema`
}
