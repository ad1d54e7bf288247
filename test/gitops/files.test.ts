import { execFileSync } from 'node:child_process'
import { writeFileSync } from 'node:fs'
import { join } from 'node:path'
import { expect, test } from 'vitest'
import { commitOfFiles } from '../../src/check/git.ts'
import { render } from '../../src/cli/reports/outline.ts'
import { readRepository } from '../../src/config/repository.ts'
import { scratchFolder } from '../support/scratch.ts'
import { manifest } from './support.ts'

const CLEAN = 'name: shop\nmanifests: [tools]\nconsumers:\n  agent: { tools: { "orders.*": "1.10" } }\n'
const read = async (text: string) => {
  const folder = scratchFolder({ 'registry.yaml': text, 'tools/get.json': JSON.stringify(manifest('1.0.0')) })
  return (await readRepository(folder)).repository
}

test('a file as people save it reads as a clean one', async () => {
  const saved = `\uFEFF---\n${CLEAN.replace('"1.10"', '1.10')}policies:\n  # - none yet\n`.replaceAll('\n', '\r\n')
  expect(await read(saved)).toEqual(await read(CLEAN))
  expect(await read(CLEAN)).toMatchObject({ manifests: [{ id: 'orders.get' }] })
})

test.for([
  ['', 'The file is empty'],
  [`${CLEAN}---\nname: other\n`, 'one document'],
  ['consumers: {}', 'name'],
  ['name: a\nmanifests: [tool/*.yaml]', 'registry.yaml:2: manifests[0]: "tool/*.yaml" matches no'],
  ['name: a\npool: {}', 'Did you mean "pools"'],
  ['name: a\npools: { stable: [orders.get@1.10] }', 'all three numbers'],
  ['name: a\nsources: {}', "server's own toolcrib.yaml"],
  ['name: a\nconsumers: { b: { token: x } }', 'Keep tokens out of git'],
  ['name: a\nconsumers: { __proto__: {} }', 'reserved'],
  ['name: a\npolicies: [{ tools: ["*"], require: "true" }]', 'policies[0].name'],
  ['name: a\npolicies: [&p { name: p, tools: ["*"], require: "true" }, *p]', 'same name'],
] as const)('%j is refused by name', async ([text, message]) => {
  await expect(read(text)).rejects.toThrow(message)
})

test('the commit is marked where the files are not as it has them', () => {
  const folder = scratchFolder({ 'sub/registry.yaml': 'a', 'sub/gone.yaml': 'b', 'notes.md': 'c' })
  const git = (...args: string[]) =>
    execFileSync('git', ['-c', 'user.name=t', '-c', 'user.email=t@t', ...args], { cwd: folder })
  const files = [join(folder, 'sub/registry.yaml')]
  git('init', '-q')
  expect(commitOfFiles(files)).toBeUndefined()
  git('add', '.')
  git('commit', '-qm', 'first')
  const head = git('rev-parse', 'HEAD').toString().trim()
  writeFileSync(join(folder, 'notes.md'), 'changed')
  writeFileSync(join(folder, 'sub/plan.json'), '{}')
  expect(commitOfFiles(files)).toBe(head)
  expect(commitOfFiles([...files, join(folder, 'sub/plan.json')])).toBe(`${head}-dirty`)
  git('rm', '-q', 'sub/gone.yaml')
  expect(commitOfFiles(files)).toBe(`${head}-dirty`)
})

test("users' text stays text in a report", () => {
  const text = '<img src=x> [a](b) @all\n# head \u001b[2J'
  const outline = { sections: [{ title: text, entries: [{ text, details: [text] }] }], conclusion: text, failed: false }
  expect(render(outline, 'markdown')).not.toMatch(/(?<!\\)[<[]|@all|^# /m)
  expect(render(outline, 'text')).not.toContain('\u001b[2J')
  expect(render(outline, 'text').split('\n')).toHaveLength(5)
})
