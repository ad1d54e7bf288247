// Scripts run in a thread whose file is built, so these tests need `node scripts/bundle.js` first.
import { setTimeout as sleep } from 'node:timers/promises'
import { countTokens } from 'gpt-tokenizer/encoding/o200k_base'
import { describe, expect, onTestFinished, test, vi } from 'vitest'
import { SCRIPT_LIMITS } from '../../src/call/scripts/sandbox/protocol.ts'
import { SourceError } from '../../src/sources/source.ts'
import { SealedRows } from '../../src/store/sealed-rows.ts'
import { examplesOf } from '../docs/markdown.ts'
import { answerOf, openCrib, takes } from '../support/crib.ts'

const ORDERS = Array.from({ length: 3000 }, (_, n) => ({ id: `order-${n}`, total: n, lost: n % 1000 === 7 }))
const everything = { tools: { '*': '*' } }

async function openShop(options = {}) {
  const crib = await openCrib({ consumers: { app: everything, reader: { tools: { 'shop.list': '*' } } }, ...options })
  const written: unknown[] = []
  const tool = (name, effect, run, more = {}) =>
    crib.register({
      id: `shop.${name}`,
      description: `The shop's ${name}.`,
      effect,
      inputSchema: { type: 'object' },
      run,
      ...more,
    })
  await tool('list', 'read', () => ORDERS)
  await tool('echo', 'read', (args) => args)
  await tool('note', 'write', (args) => ({ number: written.push(args) }))
  await tool('refund', 'write', (args) => ({ number: written.push(args) }), { inputSchema: takes('id', 'why?') })
  async function converse(caller = {}, turnOptions = {}) {
    const task = crib.task({ consumer: 'app', subject: 'ann', ...caller })
    const turn = await task.turn({ format: 'mcp', code: true, ...turnOptions })
    const call = async (name, args, runOptions?) => {
      const [result] = await turn.run([{ name, arguments: args }], runOptions)
      return { ...answerOf(result), ...(result.structuredContent as object) } as any
    }
    return { task, turn, call, run: (code, runOptions?) => call('run_code', { code }, runOptions) }
  }
  return { crib, written, tool, converse, ...(await converse()) }
}

test('a script in TypeScript gets whole results, chains calls, and is on their records', async () => {
  const { crib, turn, run, written } = await openShop()
  expect(turn.tools.map(({ name }) => name)).toEqual(['search_tools', 'run_code'])
  const answer = await run(`
    interface Order { id: string; lost: boolean }
    const lost = ((await tools.shop__list()) as Order[]).filter((order) => order.lost)
    console.log('lost', new Set([lost.length]))
    await Promise.all(lost.map(({ id }) => tools.shop__refund({ id })))
    return lost.map(({ id }) => id)`)
  expect(JSON.parse(answer.text)).toEqual({
    result: ['order-7', 'order-1007', 'order-2007'],
    logs: ['lost [3]'],
    calls: 4,
  })
  expect(written).toHaveLength(3)
  await run('await tools.shop__list()')
  const recorded = async () => (await crib.api('GET /v1/calls', { script: answer.script })).items
  await expect.poll(recorded).toMatchObject(
    ['refund', 'refund', 'refund', 'list'].map((name) => ({
      tool: `shop.${name}`,
      consumer: 'app',
      subject: 'ann',
      script: answer.script,
    })),
  )
})

test("the manual's script runs, and then search gives the manual's signature", async () => {
  const { crib, run, call } = await openShop()
  const [, signature, script] = examplesOf('docs/scripts.md').map(({ code }) => code.trim())
  await crib.register({
    id: 'orders.list',
    description: "Lists a customer's orders.",
    effect: 'read',
    inputSchema: takes('customer'),
    run: () => ['lost', 'sent'].map((state) => ({ id: 'A-1', state })),
  })
  await crib.register({ id: 'orders.refund', inputSchema: takes('id'), run: () => 'Refunded.' })
  expect(await run(script)).toMatchObject({ result: 1, calls: 2 })
  expect((await call('search_tools', { query: "list a customer's orders", limit: 1 })).text).toBe(signature)
})

test('calls run in parallel, up to a bound, and those that are not awaited still end', async () => {
  const { tool, run, written } = await openShop()
  let [now, most] = [0, 0]
  await tool('slow', 'read', async () => {
    most = Math.max(most, ++now)
    await sleep(5)
    return now--
  })
  await run('await Promise.all(Array.from({ length: 40 }, () => tools.shop__slow()))')
  expect(most).toBe(SCRIPT_LIMITS.callsAtOnce)
  const answer = await run('[1, 2].forEach(async (n) => tools.shop__note(await tools.shop__echo({ n }))); tools.nope()')
  expect([written.length, answer.failedCalls]).toEqual([2, { 'nope: unknown_tool': 1 }])
})

test("a script has its caller's contract, its turn's effects and each tool's marks", async () => {
  const { converse, tool, written } = await openShop()
  await tool('widget', 'read', () => 1, { _meta: { ui: { visibility: ['app'] } } })
  const codeOf = async ({ run }, call) =>
    (await run(`return tools.${call}.then(() => 'ok', (error) => error.code)`)).result
  expect(await codeOf(await converse({ consumer: 'reader' }), 'shop__note()')).toBe('unknown_tool')
  const reading = await converse({}, { effects: ['read'] })
  expect(await codeOf(reading, 'shop__note()')).toBe('forbidden')
  expect(await codeOf(reading, 'shop__echo()')).toBe('ok')
  expect(await codeOf(reading, 'shop__widget()')).toBe('unknown_tool')
  expect(await codeOf(await converse(), 'shop__refund({})')).toBe('invalid_arguments')
  expect((await (await converse({}, { code: false })).run('tools.shop__note()')).code).toBe('unknown_tool')
  expect(written).toEqual([])
})

test('a wire name stays on its major version', async () => {
  const { tool, run } = await openShop()
  await tool('price', 'read', () => ({ euros: 1 }), { version: '1.0.0', inputSchema: takes('id') })
  await tool('price', 'read', () => ({ cents: 100 }), { version: '2.0.0', inputSchema: takes('sku') })
  const answer = await run('return tools.shop__price({ id: "a" }).catch((error) => error.code)')
  expect([{ euros: 1 }, 'stale_definition']).toContainEqual(answer.result)
})

test('a failure gives its line, and the writes that had run', async () => {
  const { run } = await openShop()
  const answer = await run(
    'type A = 1\nawait tools.shop__note({ n: 1 })\nawait tools.shop__list()\nawait tools.shop__refund({})',
  )
  expect(answer).toMatchObject({ code: 'tool_error', line: 4 })
  expect(answer.text).toMatch(
    /line 4 \(await tools.shop__refund\(\{\}\)\): invalid_arguments: .*\n.*\n- shop__note\(\{"n":1\}\)$/,
  )
  expect(await run('\nnull.x')).toMatchObject({ line: 2, text: expect.stringMatching(/TypeError.*\nNo write has run/) })
  expect(await run('1\n2\nconst = 3')).toMatchObject({ line: 3, text: expect.stringContaining('SyntaxError') })
})

test('large integers and odd texts pass through a script unchanged', async () => {
  const { run, written } = await openShop()
  await run(
    String.raw`await tools.shop__note(await tools.shop__echo({ id: 12345678901234567891n, text: 'a\0😀\ud800' }))`,
  )
  expect(written).toEqual([{ id: 12345678901234567891n, text: 'a\0😀\ud800' }])
})

test('what a script returns keeps to the budget, and another script reads it whole', async () => {
  const { run, converse } = await openShop()
  const { handle } = JSON.parse((await run('return tools.shop__list()')).text)
  const code = `return (await tools.read_result({ handle: '${handle}', path: 'result' })).items.length`
  expect((await run(code)).result).toBe(3000)
  expect((await (await converse({ subject: 'bob' })).run(code)).text).toContain('no such result')
})

test('search gives signatures, with the shapes that this caller has seen', async () => {
  const { tool, call, run, converse } = await openShop()
  const outputSchema = { type: 'object', properties: { tags: { type: 'array', items: { type: 'string' } } } }
  await tool('labels', 'read', () => ({}), { inputSchema: takes('id', 'kind?'), outputSchema })
  const staff = { ann: { age: 1 }, bob: { age: 2 }, eve: { age: 3 } }
  await tool('people', 'read', () => ({ staff, mails: { 'ann@example.com': true }, boss: 'eve' }))
  const found = async (ask, query) => (await ask('search_tools', { query, limit: 1 })).text
  expect(await found(call, 'labels')).toBe(
    "/** (read) The shop's labels. */\ntools.shop__labels(args: { id: string; kind?: string }): Promise<{ tags?: string[] }>",
  )
  await run('await tools.shop__people()')
  expect(await found(call, 'people')).toContain(
    'Promise<{ staff: { [key: string]: { age: number } }; mails: { [key: string]: boolean }; boss: string }>',
  )
  expect(await found((await converse({ subject: 'bob' })).call, 'people')).toContain('Promise<unknown>')
  const { turn } = await converse({}, { query: 'labels', limit: 1 })
  expect(turn.tools).toMatchObject([{}, { description: expect.stringContaining('tools.shop__labels(') }])
  const tight = await converse(
    {},
    { query: 'labels', limit: 1, maxTokens: countTokens(JSON.stringify(turn.tools)) - 10 },
  )
  expect(tight.turn.tools[1].description).not.toContain('tools.shop__labels(')
})

describe('a script that needs an approval', () => {
  const policies = [{ tools: ['shop.refund'], approve: true, by: 'user' }]
  const code = `
    const why = Math.random() + ' ' + Date.now()
    const first = await tools.shop__note({ why })
    await tools.shop__refund({ id: 'a', why })
    return [first, await tools.shop__refund({ id: 'b', why })]`

  test('goes on after each one, and repeats no write however often it is resumed', async () => {
    const { crib, task, run, written } = await openShop({ policies })
    const first = await run(code)
    expect(first).toMatchObject({ code: 'approval_required', text: expect.stringContaining('- shop__note(') })
    expect(await run(code)).toMatchObject({ approval: first.approval, script: first.script })
    await task.approve(first.approval)
    await task.resume({ format: 'mcp', code: true })
    expect([written.length, task.waiting.length]).toEqual([2, 1])
    await task.approve(task.waiting[0].approval)
    const state = task.save()
    for (let times = 0; times < 2; times++) {
      const [result] = await crib.task({ consumer: 'app', subject: 'ann', state }).resume({ format: 'mcp', code: true })
      expect(result.structuredContent).toMatchObject({ result: [{ number: 1 }, { number: 3 }], calls: 3 })
    }
    expect([written.length, new Set(written.map(({ why }: any) => why)).size]).toEqual([3, 1])
  })

  test('is resumed by only one of two that try at once', async () => {
    const { task, tool, run, converse, written } = await openShop({ policies })
    let open
    const gate = new Promise((resolve) => (open = resolve))
    await tool('wait', 'read', () => gate)
    const slow = "await tools.shop__note(); await tools.shop__refund({ id: 'a' }); await tools.shop__wait()"
    await task.approve((await run(slow)).approval)
    const resumed = run(slow)
    await expect.poll(() => written.length).toBe(2)
    expect((await (await converse()).run(slow)).code).toBe('duplicate')
    open('open')
    expect([(await resumed).calls, written.length]).toEqual([3, 2])
  })

  test("fails when that is refused, and is no other person's to resume", async () => {
    const { task, run, converse, written } = await openShop({ policies })
    const { approval, script } = await run(code)
    expect((await (await converse({ subject: 'bob' })).run(code)).script).not.toBe(script)
    await task.reject(approval)
    expect(await run(code)).toMatchObject({ line: 4, text: expect.stringContaining('rejected: ') })
    expect(written).toHaveLength(2)
  })
})

test('a script that needs a login is suspended too', async () => {
  const { tool, run, written } = await openShop()
  let isSignedIn = false
  await tool('mail', 'write', () => {
    if (!isSignedIn) throw new SourceError('login_required', 'Sign in at https://example.com/login.')
    return 'sent'
  })
  const code = 'await tools.shop__note(); return tools.shop__mail()'
  expect(await run(code)).toMatchObject({ code: 'login_required', text: expect.stringContaining('example.com/login') })
  isSignedIn = true
  expect([(await run(code)).result, written.length]).toEqual(['sent', 1])
})

test('when it cannot be known whether a script was suspended, it may only read', async () => {
  const { run, written } = await openShop()
  const get = vi.spyOn(SealedRows.prototype, 'get').mockRejectedValue(new Error('The store is down.'))
  onTestFinished(() => get.mockRestore())
  expect((await run('return tools.shop__echo({ n: 1 })')).result).toEqual({ n: 1 })
  expect([(await run('await tools.shop__note()')).text, written]).toEqual([
    expect.stringContaining('may only read'),
    [],
  ])
})

describe('the sandbox', () => {
  test('has nothing of the host, nor of an earlier script', async () => {
    const { run } = await openShop()
    await run('globalThis.left = 1; Array.prototype.left = 1')
    const names = ['process', 'require', 'fetch', 'setTimeout', 'Buffer', 'WebAssembly', 'std', 'os', 'left', '[].left']
    const answer = await run(`return [${names.map((name) => `typeof ${name}`).join()}]`)
    expect(answer.result).toEqual(names.map(() => 'undefined'))
    expect((await run('await import("node:fs")')).code).toBe('tool_error')
  })

  test.each([
    ['const all = []; for (;;) try { all.push(new Uint8Array(2 ** 24)) } catch {}', 'more than 128 MB of memory'],
    ['const f = () => f(); f()', 'stack'],
    ['for (;;) try { tools.shop__note() } catch {}', 'more than 1000 calls'],
    ['return "x".repeat(2 ** 23)', 'returned more than 8 MB'],
    ['await new Promise(() => {})', 'nothing will settle'],
    ['for (let n = 0; n < 9000; n++) console.log("line"); throw 1', '[cut: the rest of the logs]'],
  ])('ends %s', async (code, message) => {
    const { run, written } = await openShop()
    expect(await run(code)).toMatchObject({ code: 'tool_error', text: expect.stringContaining(message) })
    expect([(await run('return 1')).result, written]).toEqual([1, []])
  })

  test('an endless loop ends at its limit, or when it is cancelled, while others run', async () => {
    const { run, converse } = await openShop()
    const stop = new AbortController()
    const looping = run('for (;;) {}', { signal: stop.signal })
    expect((await (await converse({ subject: 'bob' })).run('return 1')).result).toBe(1)
    stop.abort()
    expect((await looping).code).toBe('cancelled')

    const { computeMs } = SCRIPT_LIMITS
    onTestFinished(() => void (SCRIPT_LIMITS.computeMs = computeMs))
    SCRIPT_LIMITS.computeMs = 200
    for (const code of ['for (;;) try { for (;;) {} } catch {}', 'for (;;) await 1'])
      expect(await run(code)).toMatchObject({ code: 'timeout', text: expect.stringContaining('more than 0.2 s') })
  })
})
