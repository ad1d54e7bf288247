// Scripts run in a thread whose file is built, so these tests need `node scripts/bundle.js` first.
import { expect, test } from 'vitest'
import { answerOf, openCrib } from '../support/crib.ts'

async function run(code: string) {
  const crib = await openCrib({ consumers: { app: { tools: { '*': '*' } } } })
  await crib.register({ id: 'shop.note', effect: 'write', inputSchema: { type: 'object' }, run: () => 1 })
  const turn = await crib.task({ consumer: 'app' }).turn({ format: 'mcp', code: true })
  const [result] = await turn.run([{ name: 'run_code', arguments: { code } }])
  return { ...answerOf(result), ...(result.structuredContent as object) }
}

test.each([
  'async function main() { await tools.shop__note()\nnull.x }\nmain()',
  'async function main() { await tools.shop__note()\nawait tools.nope() }\nmain()',
  '[1].forEach(async () => { await tools.shop__note()\nnull.x }); return "done"',
])('an error in a function that is not awaited fails the script: %j', async (code) => {
  expect(await run(code)).toMatchObject({ code: 'tool_error', line: 2, text: expect.stringContaining('- shop__note(') })
})

test('an error that is caught only after other calls does not', async () => {
  const code = `
    const early = (async () => null.x)()
    await tools.shop__note()
    console.table([1])
    return early.catch(() => 'caught')`
  expect(await run(code)).toMatchObject({ result: 'caught', logs: ['[1]'] })
})

test.each(['async () => { await tools.shop__note() }', 'async function main() {\n  return tools.shop__note()\n}\n'])(
  'a function that is sent in place of its body is no success: %j',
  async (code) => {
    expect(await run(code)).toMatchObject({ code: 'tool_error', text: expect.stringContaining('only the body') })
  },
)
