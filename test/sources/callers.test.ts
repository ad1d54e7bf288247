import { readdirSync } from 'node:fs'
import { join } from 'node:path'
import { expect, test, vi } from 'vitest'
import { silentLogger } from '../../src/base/logger.ts'
import { safeNameOf } from '../../src/sources/mcp/caller-command.ts'
import { CallerLinks } from '../../src/sources/mcp/caller-links.ts'
import { load, openCrib } from '../support/crib.ts'
import { ROOT } from '../support/needs.ts'
import { scratchFolder } from '../support/scratch.ts'

const MEMORY = join(ROOT, 'node_modules/@modelcontextprotocol/server-memory/dist/index.js')

test('each user of the memory server gets a file of their own', async () => {
  const folder = scratchFolder()
  const env = { MEMORY_FILE_PATH: join(folder, '${caller.subject}.jsonl') }
  const crib = await openCrib({ sources: { memory: { mcp: { command: process.execPath, args: [MEMORY], env } } } })
  const as = async (subject: string | undefined, tool: string, args = {}) =>
    (await load(crib.task({ subject }), `memory.${tool}`))(args)
  const entities = [{ name: 'Diary', entityType: 'note', observations: [] }]
  await as('../Ann', 'create_entities', { entities })
  expect((await as('../Ann', 'read_graph')).text).toContain('Diary')
  expect((await as('bob', 'read_graph')).text).not.toContain('Diary')
  expect((await as(undefined, 'read_graph')).code).toBe('forbidden')
  expect(readdirSync(folder)).toEqual(['_2e._2f_41nn.jsonl'])
})

test("a caller's name is a plain file name, and no other caller's", () => {
  const subjects = ['ann@example.com', 'Ann', 'ann', '_41nn', '-rf', '..', 'a b', 'é', '_', 'x'.repeat(300)]
  const names = subjects.map((subject) => safeNameOf({ subject, tags: {} }, 'caller.subject'))
  expect(names[0]).toBe('ann@example.com')
  expect(new Set(names).size).toBe(subjects.length)
  for (const name of names) expect(name).toMatch(/^[a-z\d_][a-z\d_@.-]{1,99}$/)
})

test('a shared process cannot name its caller', async () => {
  const mcp = { command: 'notes', args: ['${caller.subject}'], perCaller: false }
  await expect(openCrib({ sources: { notes: { mcp } } })).rejects.toThrow('Remove perCaller: false')
})

test('at the limit an unused process makes room, a busy one does not, and both say how to share one', async () => {
  const retired: string[] = []
  const linkOf = ({ owner }): any => ({ subscribers: new Map(), retire: () => retired.push(owner) })
  const warn = vi.fn()
  const context: any = { name: 'notes', logger: { ...silentLogger, warn }, onHealthChanged() {} }
  const links = new CallerLinks({ command: 'notes' }, context, linkOf({ owner: 'own' }), linkOf)
  const use = (user: number, work: Promise<unknown>) => links.use({ owner: `u${user}` } as any, false, () => work)
  const never = new Promise(() => {})
  for (let user = 0; user < 31; user++) void use(user, never)
  await use(31, Promise.resolve())
  expect(links.warning).toBeUndefined()
  void use(32, never)
  expect(retired).toEqual(['u31'])
  await expect(use(33, never)).rejects.toThrow('set perCaller: false')
  expect(warn.mock.calls).toEqual([[{ source: 'notes' }, expect.stringContaining('set perCaller: false')]])
})
