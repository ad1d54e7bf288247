import { readFileSync } from 'node:fs'
import { expect, onTestFinished, test, vi } from 'vitest'
import { connect } from '../../src/client/index.ts'
import { registerFunctions } from '../../src/operations/releases/local-functions.ts'
import { SourceError } from '../../src/sources/source.ts'
import { exportStore } from '../../src/store/backup.ts'
import { connectHttp, LEGACY, MODERN, tokenOf } from '../mcp/support.ts'
import { onBothDatabases, sqliteFile, usePostgres } from '../store/support.ts'
import { answerOf } from '../support/crib.ts'
import { reply, startService } from '../support/http-service.ts'
import { startUpstream } from '../support/upstream.ts'
import { ABOVE_100, desk, REFUND, refundTool, startDesk } from './support.ts'

const large = { amount: 500 }
const forAda = { 'toolcrib-subject': 'ada' }

onBothDatabases(usePostgres(), (place) => {
  test('a call waits, is approved on another node, and then runs once', async () => {
    const hook = await startService()
    const config = {
      policies: [ABOVE_100],
      webhooks: [{ url: hook.url }],
      server: { url: 'https://tools.example.com/' },
    }
    const one = await startDesk(config, { store: place.location })
    const two = await startDesk(config, { store: place.location, paid: one.paid })
    expect((await one.refund({ amount: 5 })).text).toBe('refund 1')

    const args = { amount: 500, note: 'private \u202e<b>' }
    const answers = await Promise.all([one, two, one].map((node) => node.refund(args, forAda)))
    const { approval } = answers[0]
    const url = `https://tools.example.com/approvals/${approval}`
    expect(answers).toMatchObject(answers.map(() => ({ code: 'approval_required', approval, url })))
    expect((await two.api('GET /v1/approvals', {})).items).toMatchObject([
      {
        id: approval,
        subject: 'ada',
        version: '1.0.0',
        arguments: '{\n  "amount": 500,\n  "note": "private \\u202e<b>"\n}',
      },
    ])
    await expect
      .poll(() => hook.requests.map(({ body }) => JSON.parse(body)))
      .toMatchObject([{ type: 'approval.requested', data: { approval, url } }])
    const file = sqliteFile()
    await exportStore(one.core.store, file)
    expect(readFileSync(file, 'latin1') + hook.requests[0].body).not.toContain('private')

    await two.approve(approval)
    await expect(one.reject(approval)).rejects.toMatchObject({ code: 'not_waiting' })
    expect(await one.core.store.sealed.list('approval', { consumer: 'desk', subject: 'ada' })).toEqual([])
    // It covers no other arguments, and no other person.
    expect((await one.refund({ ...args, amount: 501 }, forAda)).code).toBe('approval_required')
    expect((await one.refund(args)).code).toBe('approval_required')
    expect((await one.refund({ note: args.note, amount: 500 }, forAda)).text).toBe('refund 2')
    const again = await two.refund(args, forAda)
    expect([again.code, again.approval === approval, one.paid.length]).toEqual(['approval_required', false, 2])
    expect((await one.api('GET /v1/audit', { type: 'call-approved' })).items).toMatchObject([
      {
        actor: 'admin',
        changes: [{ id: approval, tool: 'billing.refund', version: '1.0.0', name: 'desk', subject: 'ada' }],
      },
    ])
  })

  test('an approval whose node died with it is never used again, and its approver is asked anew with a warning', async () => {
    const { core, api, refund, approve, paid } = await startDesk({ policies: [ABOVE_100] }, { store: place.location })
    const { approval: first } = await refund(large)
    await approve(first)
    // This is the last thing that a node does before it sends the call.
    await core.approvals.spend((await core.approvals.get(first))!)
    expect((await refund(large)).code).toBe('duplicate')

    const now = Date.now() + 601_000
    vi.useFakeTimers({ toFake: ['Date'], now })
    onTestFinished(() => void vi.useRealTimers())
    await core.ledger.catchUp()
    const [second, joined] = await Promise.all([refund(large), refund(large)])
    expect([second.code, joined.approval, paid]).toEqual(['approval_required', second.approval, []])
    expect((await api('GET /v1/approvals', {})).items).toMatchObject([
      { id: second.approval, message: expect.stringContaining('how it ended is not known') },
    ])
    await approve(second.approval)
    expect((await refund(large)).text).toBe('refund 1')
    expect((await refund(large)).text).not.toContain('how it ended')
  })

  test('a caller has at most 100 calls waiting, however many it sends at once', async () => {
    const { core, refund } = await startDesk({ policies: [ABOVE_100] }, { store: place.location })
    const request = {
      consumer: 'desk',
      tool: 'a.b',
      version: '1',
      effect: 'write',
      by: 'operator',
      approvers: [],
      lifeMs: 60_000,
    } as const
    const joined = await Promise.all(
      Array.from({ length: 105 }, (_, index) => core.approvals.join(`${index}`, request, '{}')),
    )
    expect(joined.filter(Boolean)).toHaveLength(100)
    expect((await refund(large)).code).toBe('rate_limited')
    expect((await refund(large, forAda)).code).toBe('approval_required')
  })
})

test('an admin, the publisher or a named approver decides, but never the person for whom the call is made', async () => {
  const operators = {
    ada: { role: 'admin', token: 'ada' },
    owner: { role: 'publisher', namespaces: ['billing'], token: 'owner' },
    other: { role: 'publisher', namespaces: ['hr'], token: 'other' },
    finance: { role: 'viewer', token: 'finance' },
    viewer: { role: 'viewer', token: 'viewer' },
  }
  const { refund, apiAs } = await startDesk({ operators, policies: [{ ...ABOVE_100, approvers: ['finance'] }] })
  const outcomes = {}
  for (const [index, token] of [...Object.keys(operators), tokenOf('desk')].entries()) {
    const { approval: id } = await refund({ amount: 200 + index }, forAda)
    const api = apiAs(token, token === tokenOf('desk') ? forAda : {})
    outcomes[token] = await api('POST /v1/approvals/{id}/approve', { id }).then(
      ({ state }) => state,
      ({ code }) => code,
    )
  }
  expect(Object.values(outcomes)).toEqual([
    'forbidden',
    'approved',
    'unknown_approval',
    'approved',
    'unknown_approval',
    'forbidden',
  ])
  expect((await apiAs('viewer')('GET /v1/approvals', {})).total).toBe(0)
})

test('a rejection gives its reason, and a request or an approval expires', async () => {
  const { refund, approve, reject, paid } = await startDesk({ policies: [{ ...ABOVE_100, expires: '1m' }] })
  await reject((await refund(large)).approval, 'Ask for the receipt.')
  for (let time = 0; time < 2; time++)
    expect(await refund(large)).toMatchObject({
      code: 'rejected',
      text: expect.stringContaining('Ask for the receipt.'),
    })
  const [approved, waiting] = [await refund({ amount: 200 }), await refund({ amount: 300 })]
  await approve(approved.approval)
  vi.useFakeTimers({ toFake: ['Date'], now: Date.now() + 61_000 })
  onTestFinished(() => void vi.useRealTimers())
  await expect(approve(waiting.approval)).rejects.toMatchObject({ code: 'unknown_approval' })
  for (const amount of [200, 500]) expect((await refund({ amount })).code).toBe('approval_required')
  expect(paid).toEqual([])
})

test('access and the version are checked again when it runs, and a call that was not sent keeps its approval', async () => {
  let isDown = true
  const run = () => {
    if (isDown) throw new SourceError('unavailable', 'It is down.')
    return 'ran'
  }
  const policies = [ABOVE_100]
  const { refund, approve, change, core } = await startDesk({ policies }, { tool: { run } })
  await approve((await refund(large)).approval)
  await change({ policies, consumers: desk({ deny: ['billing.*'] }) })
  expect((await refund(large)).code).toBe('unknown_tool')
  await change({ policies })
  expect((await refund(large)).code).toBe('unavailable')
  isDown = false
  expect((await refund(large)).text).toBe('ran')

  await approve((await refund(large)).approval)
  await registerFunctions(core, [refundTool([], { description: 'Now in cents.' }).tool])
  expect((await refund(large)).code).toBe('approval_required')
})

test('a condition that fails, or whose argument a version lost, asks a person', async () => {
  const { refund, change, core } = await startDesk({ policies: [ABOVE_100] })
  expect((await refund({})).code).toBe('approval_required')
  await change({ policies: [{ ...ABOVE_100, approve: 'has(args.amount) && args.amount > 100.0' }] })
  expect((await refund({})).code).toBeUndefined()
  const inputSchema = { ...REFUND, properties: { cents: { type: 'number' } } }
  await registerFunctions(core, [refundTool([], { version: '2.0.0', inputSchema }).tool])
  expect(await refund({ cents: 99_999 })).toMatchObject({ code: 'approval_required', version: '2.0.0' })
})

test('asking, however often, counts once against a limit', async () => {
  const { refund, approve } = await startDesk({ policies: [ABOVE_100], consumers: desk({ limits: [{ rate: '1/h' }] }) })
  await refund(large)
  await approve((await refund(large)).approval)
  expect([(await refund(large)).text, (await refund({ amount: 1 })).code]).toEqual(['refund 1', 'rate_limited'])
})

test('the user is asked through an elicitation where the client has that, and otherwise answers through the API', async () => {
  const { url, paid, api, apiAs, approve } = await startDesk({ policies: [{ ...ABOVE_100, by: 'user' }] })
  const call = async (client) => answerOf(await client.callTool({ name: 'billing__refund', arguments: large })) as any
  for (const revision of [MODERN, LEGACY]) {
    const client = await connectHttp(url, revision, 'desk', { capabilities: { elicitation: {} }, headers: forAda })
    const [actions, asked] = [['cancel', 'decline', 'accept'], [] as string[]]
    client.setRequestHandler(
      'elicitation/create',
      ({ params }) => (asked.push(params.message), { action: actions.shift(), content: {} } as any),
    )
    expect([await call(client), await call(client), await call(client)].map(({ code }) => code)).toEqual([
      'approval_required',
      'rejected',
      undefined,
    ])
    expect(asked[2]).toBe('Allow this call of billing.refund (write)?\n\n{\n  "amount": 500\n}')
  }
  expect((await api('GET /v1/calls', {})).items).toHaveLength(6)

  const plain = await connectHttp(url, '1.x', 'desk', { headers: forAda })
  const { approval: id } = await call(plain)
  await expect(approve(id)).rejects.toMatchObject({ code: 'forbidden' })
  await expect(apiAs(tokenOf('desk'))('POST /v1/approvals/{id}/approve', { id })).rejects.toMatchObject({
    code: 'unknown_approval',
  })
  expect((await apiAs(tokenOf('desk'), forAda)('POST /v1/approvals/{id}/approve', { id })).decidedBy).toBe('user ada')
  expect([(await call(plain)).text, paid.length]).toEqual(['refund 3', 3])
})

test("a host with an admin's token passes on its user's answer, but only as that very caller", async () => {
  const { url, paid } = await startDesk({ policies: [{ ...ABOVE_100, by: 'user' }] })
  const taskOf = (subject) => connect({ url, token: 'admin' }).task({ consumer: 'desk', subject })
  const task = taskOf('ada')
  const turn = await task.turn({ format: 'mcp', preload: ['*'] })
  await turn.run([{ name: 'billing__refund', arguments: large }])
  const [{ approval }] = task.waiting
  await expect(taskOf('bob').approve(approval)).rejects.toMatchObject({ code: 'forbidden' })
  await task.approve(approval)
  await task.resume({ format: 'mcp' })
  expect(paid).toEqual([large])
})

test("where both must approve, the user's yes does not stand in for the operator's", async () => {
  const policies = [ABOVE_100, { tools: ['*'], approve: 'destructive', by: 'user' }]
  const { url, approve, paid } = await startDesk({ policies }, { tool: { effect: 'destructive' } })
  const client = await connectHttp(url, MODERN, 'desk', { capabilities: { elicitation: {} } })
  const answer = vi.fn(() => ({ action: 'accept' as const, content: {} }))
  client.setRequestHandler('elicitation/create', answer)
  const call = async () => answerOf(await client.callTool({ name: 'billing__refund', arguments: large })) as any
  const waiting = await call()
  expect([waiting.code, waiting.by, paid]).toEqual(['approval_required', 'operator', []])
  await approve(waiting.approval)
  expect([(await call()).text, answer.mock.calls.length]).toEqual(['refund 1', 1])
})

test('an authorize hook allows only by saying so', async () => {
  const answers = {
    1: [200, '{"allow":true}'],
    2: [403, '{"allow":false,"message":"Not yours."}'],
    3: [500, '{"allow":true}'],
    4: [200, 'ok'],
    5: [200, '{"allow":"yes"}'],
  }
  const hook = await startService(({ body }, response) => {
    const answer = answers[JSON.parse(body).args.amount]
    if (answer) reply(response, answer[0], {}, answer[1])
  })
  const authorize = { url: hook.url, headers: { authorization: 'Bearer s' } }
  const { refund, change, paid } = await startDesk({ authorize })
  const texts = await Promise.all([1, 2, 3, 4, 5].map(async (amount) => (await refund({ amount }, forAda)).text))
  expect(texts).toEqual([
    'refund 1',
    'forbidden: Not yours.',
    ...Array(3).fill(expect.stringMatching(/^forbidden: .*gave no answer/)),
  ])
  expect(hook.requests[0].headers.authorization).toBe('Bearer s')
  expect(JSON.parse(hook.requests[0].body)).toMatchObject({
    caller: { consumer: 'desk', subject: 'ada' },
    tool: { id: 'billing.refund' },
  })
  await change({ authorize: { ...authorize, timeout: '50ms' } })
  expect([(await refund({ amount: 6 })).code, paid.length]).toEqual(['forbidden', 1])
  await change({ authorize: { ...authorize, tools: ['orders.*'] } })
  expect((await refund({ amount: 6 })).text).toBe('refund 2')
})

test('no bridge gets round an approval, and the approver sees what will be sent', async () => {
  const inputSchema = (key) => ({ type: 'object', properties: { [key]: { type: 'number' } }, required: [key] })
  const upstream = await startUpstream({
    transport: 'http',
    tools: [{ name: 'pay', inputSchema: inputSchema('euros') }],
  })
  const sections = {
    sources: { bank: { mcp: upstream.mcp } },
    consumers: desk({ tools: { 'bank.*': '^1' } }),
    policies: [{ tools: ['bank.pay@^2'], approve: 'args.cents > 10000.0' }],
  }
  const { api, apiAs, change } = await startDesk(sections)
  upstream.update({ tools: [{ name: 'pay', inputSchema: inputSchema('cents') }] })
  await api('POST /v1/sources/{name}/sync', { name: 'bank' })
  const steps = [
    { move: 'euros', to: 'cents' },
    { scale: 'cents', by: 100 },
  ]
  await change({ ...sections, bridges: [{ tool: 'bank.pay', from: '^1', to: '^2', arguments: steps }] })
  const pay = async (euros) =>
    (await apiAs(tokenOf('desk'))('POST /v1/calls', { tool: 'bank.pay', arguments: { euros } })).code
  expect([await pay(5), await pay(500)]).toEqual([undefined, 'approval_required'])
  expect((await api('GET /v1/approvals', {})).items).toMatchObject([
    { version: '2.0.0', arguments: '{\n  "cents": 50000\n}' },
  ])
})

test('a bridge to another tool needs the approvals of both, and an approval does not outlast a change of the bridge', async () => {
  const toolOf = (name, key) => ({
    name,
    inputSchema: { type: 'object', properties: { [key]: { type: 'number' } }, required: [key] },
  })
  const upstream = await startUpstream({ transport: 'http', tools: [toolOf('pay', 'euros')] })
  const sections = {
    sources: { bank: { mcp: upstream.mcp } },
    policies: [
      { tools: ['bank.pay'], approve: 'args.euros > 100.0', by: 'user' },
      { tools: ['bank.transfer'], approve: 'args.cents > 10000.0' },
    ],
  }
  const { api, apiAs, approve, change } = await startDesk(sections)
  upstream.update({ tools: [toolOf('transfer', 'cents')] })
  await api('POST /v1/sources/{name}/sync', { name: 'bank' })
  const scaleBy = (by) => {
    const steps = [
      { move: 'euros', to: 'cents' },
      { scale: 'cents', by },
    ]
    return change({
      ...sections,
      bridges: [{ tool: 'bank.pay', from: '^1', to: 'bank.transfer@^1', arguments: steps }],
    })
  }
  const pay = async () =>
    answerOf(
      (await apiAs(tokenOf('desk'))('POST /v1/calls', { tool: 'bank.pay', arguments: { euros: 500 } })).result,
    ) as any

  await scaleBy(100)
  for (const by of ['user', 'operator']) {
    const waiting = await pay()
    expect(waiting).toMatchObject({ code: 'approval_required', by })
    expect(await approve(waiting.approval)).toMatchObject({ tool: 'bank.transfer' })
  }
  await scaleBy(1000)
  expect((await pay()).code).toBe('approval_required')
  await scaleBy(100)
  const ran = await pay()
  expect([ran.code, ran.bridged, (await pay()).code]).toEqual([undefined, true, 'approval_required'])
})
