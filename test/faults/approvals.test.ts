import { setTimeout as sleep } from 'node:timers/promises'
import { expect, test } from 'vitest'
import { usePostgres } from '../store/support.ts'
import { answerOf } from '../support/crib.ts'
import { reply, startService } from '../support/http-service.ts'
import { LONG, manifest, post, report, scale, seededRandom, startNode } from './support.ts'

const postgres = usePostgres()

test('on two nodes, through races and kill -9, no call runs unapproved or twice, and no approval is lost', async (context) => {
  const store = await (await postgres(context)).createDatabase()
  let whileRunning: (() => Promise<unknown>) | undefined
  const shop = await startService(async (_, response) => {
    await whileRunning?.()
    reply(response, 200, { 'content-type': 'application/json' }, '{}')
  })
  const runsOf = (text) => shop.requests.filter(({ body }) => JSON.parse(body).text === text).length
  const config = {
    sources: { shop: { http: { url: shop.url } } },
    consumers: { agent: { token: 'agent-token', tools: { '*': '*' }, asserts: ['subject'] } },
    policies: [{ tools: ['shop.refund'], approve: true }],
  }
  const nodes = await Promise.all([1, 2].map(() => startNode(config, store)))
  await nodes[0].api('POST /v1/tools', { manifests: [manifest('shop.refund'), manifest('shop.pay')] })
  await expect.poll(async () => (await nodes[1].api('GET /v1/status', {})).tools).toBe(2)

  async function call(node: number, text: string, { tool = 'shop.refund', key = '' } = {}): Promise<any> {
    const headers = { 'toolcrib-subject': `user-${text}`, ...(key && { 'idempotency-key': key }) }
    const answer = await post(`${nodes[node].url}/v1/calls`, { tool, arguments: { text } }, headers).then(
      (response) => response.json(),
      () => undefined,
    )
    return answer ? { code: 'ran', ...answerOf(answer.result) } : { code: 'no answer' }
  }
  const decide = (node: number, verb: 'approve' | 'reject', id: string) =>
    nodes[node].api(`POST /v1/approvals/{id}/${verb}`, { id }).then(
      ({ state }) => state,
      () => undefined,
    )
  const audited = async (id) =>
    (await nodes[1].api('GET /v1/audit', { name: 'shop.refund', limit: 1000 })).items
      .flatMap(({ changes }) => changes)
      .filter((change) => change.id === id)
      .map(({ type }) => type)
  const kill = () => nodes[0].stop('SIGKILL')
  const restart = async () => (nodes[0] = await startNode(config, store, { folder: nodes[0].folder }))

  const random = seededRandom()
  const races = scale(10, 100)
  const winners = { approved: 0, rejected: 0 }
  async function race(text: string) {
    const { approval } = await call(0, text)
    const soon = <Result>(work: (node: number) => Promise<Result>) =>
      sleep(random() * 20, random() < 0.5 ? 0 : 1).then(work)
    const deciding = Promise.all(
      (['approve', 'reject', 'approve'] as const).map((verb) => soon((node) => decide(node, verb, approval))),
    )
    await Promise.all([deciding, ...[1, 2, 3].map(() => soon((node) => call(node, text)))])
    const decided = (await deciding).filter(Boolean)
    expect(decided).toHaveLength(1)
    await Promise.all([call(0, text), call(1, text)])
    expect(runsOf(text)).toBe(decided[0] === 'approved' ? 1 : 0)
    winners[decided[0]]++
  }
  for (let next = 0; next < races; next += 5)
    await Promise.all([0, 1, 2, 3, 4].map((offset) => race(`race${next + offset}`)))
  if (LONG) expect(Math.min(winners.approved, winners.rejected)).toBeGreaterThan(0)
  report(
    'Approve, reject and retry at once, on two nodes',
    `${races} races, ${winners.approved} approved and run once, ${winners.rejected} rejected and not run`,
  )

  // One kill finds a call at each step: asked, approved, rejected, sent but not answered, and answered.
  const [asked, approved, rejected, sent, done] = await Promise.all(
    ['asked', 'approved', 'rejected', 'sent', 'done'].map((text) => call(0, text)),
  )
  await Promise.all([
    decide(0, 'reject', rejected.approval),
    ...[approved, sent, done].map(({ approval }) => decide(0, 'approve', approval)),
  ])
  await call(0, 'done', { key: 'done' })
  whileRunning = () => new Promise(() => {})
  const lost = Promise.all([call(0, 'sent'), call(0, 'paid', { tool: 'shop.pay', key: 'paid' })])
  await expect.poll(() => runsOf('sent') + runsOf('paid')).toBe(2)
  await kill()
  whileRunning = undefined
  expect((await lost).map(({ code }) => code)).toEqual(['no answer', 'no answer'])
  expect(await call(1, 'asked')).toMatchObject({ code: 'approval_required', approval: asked.approval })
  const after = [
    call(1, 'approved'),
    call(1, 'rejected'),
    call(1, 'sent'),
    call(1, 'paid', { tool: 'shop.pay', key: 'paid' }),
    call(1, 'done', { key: 'done' }),
  ]
  expect((await Promise.all(after)).map(({ code }) => code)).toEqual([
    'ran',
    'rejected',
    'duplicate',
    'duplicate',
    'ran',
  ])
  expect(['asked', 'approved', 'rejected', 'sent', 'paid', 'done'].map(runsOf)).toEqual([0, 1, 0, 1, 1, 1])

  // Then kills at moments of chance, while calls are asked for, approved and run.
  const kills = scale(1, 30)
  for (let round = 0; round < kills; round++) {
    await restart()
    const stories = Array.from({ length: 10 }, async (_, index) => {
      const text = `kill${round}.${index}`
      await sleep(index * 20)
      const { approval } = await call(0, text)
      const isAcknowledged = approval !== undefined && (await decide(0, 'approve', approval)) === 'approved'
      if (isAcknowledged) await call(0, text)
      return { text, approval, isAcknowledged }
    })
    await sleep(150 + random() * 300)
    await kill()
    for (const { text, approval, isAcknowledged } of await Promise.all(stories)) {
      const { code } = await call(1, text)
      const isAudited = approval !== undefined && (await audited(approval)).includes('call-approved')
      expect(isAudited || !isAcknowledged).toBe(true)
      // A node that dies between using an approval and sending its call cannot know that it sent nothing.
      expect(isAudited && code === 'duplicate' ? [0, 1] : [Number(isAudited)]).toContain(runsOf(text))
    }
  }
  report('kill -9 while calls are asked for, approved and run', `${kills + 1} kills, none ran unapproved or twice`)
})
