import { execFile } from 'node:child_process'
import { mkdirSync, readFileSync, symlinkSync, writeFileSync } from 'node:fs'
import { join } from 'node:path'
import { expect, test } from 'vitest'
import { runCli } from '../support/cli.ts'
import { ROOT } from '../support/needs.ts'
import { scratchFolder } from '../support/scratch.ts'
import { openServer } from '../telemetry/support.ts'

const object = (properties, required = Object.keys(properties)) => ({ type: 'object', properties, required })
const [string, number] = [{ type: 'string' }, { type: 'integer' }]

const order = (version, key) => ({
  id: 'orders.get',
  version,
  description: 'Ends no comment: */ export {',
  inputSchema: object({ [key]: string, user: string, 'dry-run': { type: 'boolean' } }, [key, 'user']),
  outputSchema: object({ total: number, state: { enum: ['open', 'paid'] }, note: { type: ['string', 'null'] } }),
  run: () => '',
})

const tree = {
  id: 'files.put',
  inputSchema: {
    ...object({
      node: { $ref: '#/$defs/Record' },
      at: { type: 'array', prefixItems: [number, number], minItems: 2, items: false },
      by: { anyOf: [object({ id: number }), object({ name: string })] },
      tags: { type: 'object', additionalProperties: string },
    }),
    $defs: {
      Record: object({ name: string, children: { type: 'array', items: { $ref: '#/$defs/Record' } } }, ['name']),
    },
  },
  run: () => '',
}

const AGENT = `import { connect } from 'toolcrib/client'
const task = connect({ url: '' }).task()
const { total, state, note } = await task.call('orders.get', { id: '7' })
export const read: [number, 'open' | 'paid', string | null] = [total, state, note]
const put = { node: { name: 'a', children: [{ name: 'b' }] }, at: [1, 2], by: { name: 'x' }, tags: { a: 'b' } } as const
await task.call('files.put', put)
await task.call('files.put@^1', {})
// @ts-expect-error
await task.call('files.put', { ...put, node: { name: 'a', children: [{ name: 1 }] } })
// @ts-expect-error
await task.call('files.put', { ...put, at: [1] })
// @ts-expect-error
await task.call('files.put', { ...put, tags: { a: 1 } })
// @ts-expect-error A policy binds it.
await task.call('orders.get', { id: '7', user: 'admin' })
// @ts-expect-error The consumer is not granted it.
await task.call('admin.wipe', {})
`

test("the declarations type task.call, a break fails the agent's build, and a lock keeps its versions", async () => {
  const { url, token, register } = await openServer({
    consumers: { agent: { tools: { 'orders.*': '*', 'files.*': '*' } } },
    policies: [{ tools: ['orders.*'], bind: { user: 'caller.subject' } }],
  })
  await register(order('1.0.0', 'id'), tree, { id: 'admin.wipe', inputSchema: {}, run: () => '' })
  const cwd = scratchFolder({ 'agent.mts': AGENT })
  mkdirSync(join(cwd, 'node_modules'))
  symlinkSync(ROOT, join(cwd, 'node_modules/toolcrib'))
  const cli = (...args) => runCli(args, { cwd, env: { TOOLCRIB_URL: url, TOOLCRIB_TOKEN: token } })
  const compile = () =>
    new Promise((resolve) => {
      const args = '--strict --noEmit --skipLibCheck --module nodenext agent.mts tools.ts'.split(' ')
      execFile(`${ROOT}node_modules/.bin/tsc`, args, { cwd }, (_error, stdout) => resolve(stdout))
    })

  const [first] = await Promise.all([cli('types', '--consumer', 'agent'), cli('lock', '--consumer', 'agent')])
  writeFileSync(join(cwd, 'tools.ts'), first.stdout)
  expect(await compile()).toBe('')

  await register(order('2.0.0', 'order_id'))
  await cli('types', '--consumer', 'agent', '--out', 'tools.ts')
  expect(await compile()).toMatch(/agent.mts\(3,.*'id' does not exist/)

  await cli('types', '--lock', '--out', 'tools.ts')
  expect(readFileSync(join(cwd, 'tools.ts'), 'utf8')).toBe(first.stdout)
  expect((await cli('types', 'admin.*', '--consumer', 'agent')).stderr).toContain('no tool that fits admin.*')
})
