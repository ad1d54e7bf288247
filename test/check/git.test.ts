import { symlinkSync } from 'node:fs'
import { join } from 'node:path'
import { pathToFileURL } from 'node:url'
import { expect, test } from 'vitest'
import { scratchFolder } from '../support/scratch.ts'
import { checkIn, git, manifest, repository, SCHEMAS, toolList } from './repository.ts'

const V1 = manifest('1.0.0')
const EDITED = manifest('1.0.0', SCHEMAS.wider)
const OTHER = manifest('1.0.0', SCHEMAS.first, { id: 'orders.cancel' })

test('a shallow clone is named, whether or not it has the base', async () => {
  const origin = repository({ 'a.yaml': V1 }, { 'a.yaml': EDITED })
  const clone = scratchFolder()
  git(clone, 'clone', '-q', '--depth', '1', pathToFileURL(origin.folder).href, '.')
  const shallow = { code: 2, error: { message: expect.stringMatching(/shallow clone.*fetch-depth: 0/) } }
  expect(await checkIn(clone, '--base', 'origin/main')).toMatchObject(shallow)
  git(clone, 'fetch', '-q', '--depth', '1', 'origin', 'main:refs/remotes/origin/main')
  expect(await checkIn(clone, '--base', 'origin/main')).toMatchObject(shallow)
  git(clone, 'fetch', '-q', '--unshallow')
  expect(await checkIn(clone, '--base', 'origin/main')).toMatchObject({ rules: ['version_taken'] })
  expect((await checkIn(clone, '--base', 'main')).error.message).toContain('Did you mean "origin/main"?')
})

test('a base that is missing, or reads like an option, is refused', async () => {
  const { folder } = repository({ 'a.yaml': V1 })
  expect(await checkIn(folder, '--base=--all')).toMatchObject({ code: 2, rules: ['missing_base'] })
  expect(await checkIn(folder)).toMatchObject({ code: 2, rules: ['bad_usage'] })
  expect(await checkIn(scratchFolder({ 'a.yaml': V1 }), '--base', 'main')).toMatchObject({ rules: ['no_repository'] })
})

test('what the base gained since is not taken for a removal', async () => {
  const repo = repository({ 'a.yaml': V1 })
  git(repo.folder, 'checkout', '-q', 'main')
  repo.commit({ 'b.yaml': OTHER })
  git(repo.folder, 'checkout', '-q', 'work')
  expect(await repo.check()).toMatchObject({ code: 0, unchanged: 1 })
})

test('a moved manifest is the same tool, also when it comes from outside the pattern', async () => {
  const repo = repository({ 'old/a.yaml': V1 }, { old: null, 'tools/zákaz [1].yml': V1 })
  expect(await repo.check()).toMatchObject({ code: 0, tools: [], unchanged: 1 })
  repo.write({ 'tools/zákaz [1].yml': EDITED })
  expect(await repo.check('tools/**/*.yml')).toMatchObject({ rules: ['version_taken'] })
})

test('a renamed snapshot is compared with its former self', async () => {
  const repo = repository(
    { 'a.json': toolList({ one: SCHEMAS.first, two: SCHEMAS.first }) },
    { 'a.json': null, 'b.json': toolList({ one: SCHEMAS.first }) },
  )
  expect(await repo.check('--snapshot', 'b.json')).toMatchObject({ code: 1, tools: [{ id: 'two', status: 'removed' }] })
})

test("in a monorepo only the folder counts, by its config's patterns, even after it moved", async () => {
  const config = 'manifests: ["tools/*.yaml"]'
  const repo = repository(
    { 'p/a/toolcrib.yaml': config, 'p/a/tools/a.yaml': V1, 'p/a/test/a.yaml': EDITED, 'p/b/b.yaml': OTHER },
    { 'p/b/b.yaml': null, 'p/a/tools/a.yaml': EDITED },
  )
  const inFolder = (name: string) => checkIn(join(repo.folder, 'p', name), '--base', 'main')
  expect((await inFolder('a')).findings).toMatchObject([{ rule: 'version_taken', file: 'tools/a.yaml' }])
  git(repo.folder, 'mv', 'p/a', 'p/c')
  expect(await inFolder('c')).toMatchObject({ rules: ['version_taken'] })
})

test('narrowing the patterns of the config removes tools', async () => {
  const repo = repository(
    { 'toolcrib.yaml': 'manifests: [tools]', 'tools/a.yaml': V1, 'tools/b.yaml': OTHER },
    { 'toolcrib.yaml': 'manifests: [tools, "!tools/b.yaml"]' },
  )
  expect(await repo.check()).toMatchObject({ code: 1, tools: [{ id: 'orders.cancel', status: 'removed' }] })
})

test('nothing to check is an error, never a pass', async () => {
  expect(await repository({ 'package.json': '{}' }).check()).toMatchObject({ code: 2, rules: ['empty_match'] })
  const repo = repository({ 'a.yaml': V1, '.gitignore': 'out/', 'out/b.yaml': OTHER, 'empty/a.png': '' })
  expect((await repo.check('a.yaml', 'tols/*.yaml')).error.message).toContain('"tols/*.yaml"')
  expect(await repo.check('out/b.yaml')).toMatchObject({ code: 2, rules: ['untracked_file'] })
  expect(await repo.check('--scan', 'empty')).toMatchObject({ code: 2, rules: ['nothing_to_scan'] })
})

test('a file saved another way is no change', async () => {
  const resaved = `\uFEFF---\n${V1}---\n# The second.\n${OTHER}---\n`.replaceAll('\n', '\r\n')
  const repo = repository({ 'a.yaml': V1, 'b.yaml': OTHER }, { 'a.yaml': resaved, 'b.yaml': null })
  expect(await repo.check()).toMatchObject({ code: 0, tools: [], unchanged: 2 })
})

test.for([
  [V1.replace('1.0.0', '1.10'), /^a\.yaml:2: version: 1\.10 is not a version/],
  [V1.replace('description', 'descripton'), /^a\.yaml:3: descripton: Unknown key\. Did you mean "description"/],
  [`<<<<<<< HEAD\n${V1}`, /a\.yaml:1: .*merge conflict/],
  [`${V1}---\n${EDITED}`, /is also at a\.yaml:1, with other content/],
  [manifest('1.1.0', { properties: { id: { $ref: '#/nowhere' } } }), /^a\.yaml:1: .*inputSchema at .*id/],
  ['', /^a\.yaml: The file is empty/],
] as const)('a bad manifest is refused by name: %#', async ([text, message]) => {
  const { code, error } = await repository({ 'a.yaml': V1 }, { 'a.yaml': text }).check()
  expect([code, error.message]).toEqual([2, expect.stringMatching(message)])
})

test('a file that was broken in the base can be mended, with a warning', async () => {
  const repo = repository({ 'a.yaml': `${V1}\t[`, 'b.yaml': OTHER }, { 'a.yaml': V1 })
  expect(await repo.check()).toMatchObject({ code: 0, warnings: [expect.stringContaining('a.yaml')] })
})

test('a schema that was invalid in the base can be mended', async () => {
  const dangling = manifest('1.0.0', { type: 'object', properties: { id: { $ref: '#/nowhere' } } })
  const repo = repository({ 'a.yaml': dangling }, { 'a.yaml': manifest('2.0.0') })
  expect(await repo.check()).toMatchObject({ code: 0, warnings: [expect.stringContaining('orders.get_order@1.0.0')] })
})

test('a linked manifest is compared by its content', async () => {
  const repo = repository({ 'shared/a.txt': V1 })
  symlinkSync('shared/a.txt', join(repo.folder, 'a.yaml'))
  repo.commit({})
  git(repo.folder, 'branch', '-f', 'main')
  repo.commit({ 'shared/a.txt': EDITED })
  expect(await repo.check()).toMatchObject({ rules: ['version_taken'] })
})

test("the manifests of registry.yaml count beside the config's, and narrowing them removes tools", async () => {
  const repo = repository(
    {
      'toolcrib.yaml': 'manifests: [own]',
      'own/b.yaml': OTHER,
      'registry.yaml': 'name: shop\nmanifests: [tools]',
      'tools/a.yaml': V1,
    },
    { 'tools/a.yaml': EDITED },
  )
  expect(await repo.check()).toMatchObject({ rules: ['version_taken'], unchanged: 1 })
  repo.write({ 'tools/a.yaml': V1, 'registry.yaml': 'name: shop' })
  expect(await repo.check()).toMatchObject({ code: 1, tools: [{ id: 'orders.get_order', status: 'removed' }] })
})

test('a manifest that no pattern names is left out, with a warning if it changed', async () => {
  const repo = repository(
    { 'toolcrib.yaml': 'manifests: [tools]', 'tools/b.yaml': OTHER, 'test/same.yaml': V1, 'test/a.yaml': V1 },
    { 'test/a.yaml': EDITED },
  )
  expect(await repo.check()).toMatchObject({ code: 0, warnings: [expect.stringMatching(/^Not compared.*a\.yaml/)] })
})

test('a new manifest in UTF-16 is refused, and not overlooked', async () => {
  const added = Buffer.from(`\uFEFF${manifest('1.1.0', SCHEMAS.broken)}`, 'utf16le')
  const { code, error } = await repository({ 'a.yaml': V1 }, { 'b.yaml': added }).check()
  expect([code, error?.message]).toEqual([2, expect.stringContaining('b.yaml: This is not UTF-8')])
})
