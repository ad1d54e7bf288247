import { readFileSync } from 'node:fs'
import { createRequire } from 'node:module'
import { join } from 'node:path'
import { pathToFileURL } from 'node:url'
import type { JsonObject } from '../../src/base/json.ts'
import { install } from '../gateway/packages.mjs'

/** Whether the change from one input schema to another is compatible. */
export type Peer = (before: JsonObject, after: JsonObject) => boolean | Promise<boolean>

const load = (name: string): unknown => createRequire(import.meta.url)(install(name))

const smartDiff = load('api-smart-diff') as {
  compareJsonSchema(before: unknown, after: unknown): { diffs: { type: string }[] }
}
const schemaDiff = load('json-schema-diff') as {
  diffSchemas(schemas: { sourceSchema: unknown; destinationSchema: unknown }): Promise<{ removalsFound: boolean }>
}
const folder = install('jsoncompat')
const jsoncompat = (await import(pathToFileURL(join(folder, 'jsoncompat_wasm.js')).href)) as {
  initSync(source: { module: Buffer }): void
  check_compat(before: string, after: string, role: string): boolean
}
jsoncompat.initSync({ module: readFileSync(join(folder, 'jsoncompat_wasm_bg.wasm')) })

// Two of the peers refuse a `$schema` that real servers send.
const bare = (schema: JsonObject): JsonObject => ({ ...schema, $schema: undefined })

export const PEERS: Record<string, Peer> = {
  'api-smart-diff': (before, after) =>
    smartDiff.compareJsonSchema(before, after).diffs.every(({ type }) => type !== 'breaking'),
  jsoncompat: (before, after) =>
    jsoncompat.check_compat(JSON.stringify(bare(before)), JSON.stringify(bare(after)), 'deserializer'),
  'json-schema-diff': async (before, after) =>
    !(await schemaDiff.diffSchemas({ sourceSchema: bare(before), destinationSchema: bare(after) })).removalsFound,
}
