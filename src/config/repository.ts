import { statSync } from 'node:fs'
import { dirname, join, resolve } from 'node:path'
import * as z from 'zod'
import { isJsonObject, objectOf } from '../base/json.ts'
import type { Problem } from '../base/problems.ts'
import { schemaUrlField } from '../registry/specs/fields.ts'
import { repositorySpec, type Repository } from '../registry/specs/repository.ts'
import { configError, readDocument } from './check-document.ts'
import { configSpec } from './config.ts'
import { reservedKeysIn } from './cross-checks.ts'
import { REPOSITORY_FILE } from './file-names.ts'
import { parseConfigText } from './load.ts'
import { readManifests } from './manifests.ts'
import { readTextFile, shownPath } from './text-file.ts'

export const repositoryFileSpec = repositorySpec.extend({
  $schema: schemaUrlField,
  manifests: z.array(z.string()).optional().describe('Glob patterns of manifest files.'),
})

/** Reads registry.yaml, or the one in a folder, with its manifests. `files` are all that were read, that one first. */
export async function readRepository(path = REPOSITORY_FILE): Promise<{ repository: Repository; files: string[] }> {
  const file = resolve(statSync(path, { throwIfNoEntry: false })?.isDirectory() ? join(path, REPOSITORY_FILE) : path)
  const written = await parseConfigText(readTextFile(file), shownPath(file))
  const misplaced = [...reservedKeysIn(written.value), ...serverSettingsIn(written.value)]
  if (misplaced.length > 0) throw configError(written, misplaced)
  const { $schema: _, manifests: patterns = [], ...sections } = readDocument(repositoryFileSpec, written)
  const { manifests, files, unmatched } = await readManifests(patterns, dirname(file))
  // With --prune, a mistake in a pattern would read as a request to retire every tool.
  if (unmatched.length > 0) {
    const problems = unmatched.map((pattern) => ({
      path: ['manifests', patterns.indexOf(pattern)],
      message: `${JSON.stringify(pattern)} matches no YAML or JSON file.`,
    }))
    throw configError(written, problems)
  }
  return { repository: { ...sections, manifests: manifests.map(({ manifest }) => manifest) }, files: [file, ...files] }
}

function* serverSettingsIn(written: unknown): Iterable<Problem> {
  if (!isJsonObject(written)) return
  const message = "This belongs in the server's own toolcrib.yaml, and cannot be applied from a repository."
  for (const key of Object.keys(written))
    if (Object.hasOwn(configSpec.shape, key) && !Object.hasOwn(repositoryFileSpec.shape, key))
      yield { path: [key], message }
  for (const [name, consumer] of Object.entries(objectOf(written.consumers))) {
    if (!isJsonObject(consumer)) continue
    if ('anonymous' in consumer) yield { path: ['consumers', name, 'anonymous'], message }
    if ('token' in consumer)
      yield { path: ['consumers', name, 'token'], message: 'Keep tokens out of git. Issue one with "toolcrib token".' }
  }
}
