import { expect, test, vi } from 'vitest'
import { connect } from '../../src/client/index.ts'
import { tokenOf } from '../mcp/support.ts'
import { sqliteFile } from '../store/support.ts'
import { answerOf, load, openCrib } from '../support/crib.ts'
import { startUpstream } from '../support/upstream.ts'
import { ABOVE_100, desk, refundTool, startDesk } from './support.ts'

const format = 'openai-chat'
const chatCall = (id, amount) => ({
  id,
  type: 'function' as const,
  function: { name: 'billing__refund', arguments: `{"amount":${amount}}` },
})

/** Each task is made by a registry or a client of its own, as in another process. */
const WAYS = {
  async library(policies) {
    const [store, { tool, paid }] = [sqliteFile(), refundTool()]
    async function open() {
      const crib = await openCrib({ store, consumers: desk(), policies })
      await crib.register(tool)
      return crib
    }
    const { api } = await open()
    return {
      paid,
      api,
      task: async (options = {}) => (await open()).task({ consumer: 'desk', subject: 'ada', ...options }),
    }
  },
  async client(policies) {
    const { url, paid, api } = await startDesk({ policies })
    return {
      paid,
      api,
      task: async (options = {}) => connect({ url, token: tokenOf('desk') }).task({ subject: 'ada', ...options }),
    }
  },
}

test.for(['library', 'client'] as const)(
  '%s: a turn says what waits, and a saved task that is resumed twice runs it once',
  async (way) => {
    const { task: newTask, api, paid } = await WAYS[way]([ABOVE_100])
    const task = await newTask()
    const turn = await task.turn({ format, preload: ['*'] })
    const replies = await turn.run([chatCall('a', 5), chatCall('b', 500), chatCall('c', 600)])
    expect(replies.map(({ content }) => content)).toEqual([
      'refund 1',
      ...Array(2).fill(expect.stringMatching(/^approval_required/)),
    ])
    const waiting = turn.waiting.toSorted((a, b) => a.callId.localeCompare(b.callId))
    const tool = { id: 'billing.refund', version: '1.0.0', effect: 'write' }
    expect(waiting).toMatchObject([{ callId: 'b', by: 'operator', tool, arguments: { amount: 500 } }, { callId: 'c' }])
    await expect(task.approve(waiting[0].approval)).rejects.toMatchObject({ code: 'forbidden' })
    const state = JSON.parse(JSON.stringify(task.save()))

    await api('POST /v1/approvals/{id}/approve', { id: waiting[0].approval })
    for (let time = 0; time < 2; time++) {
      const resumed = await newTask({ state })
      expect(await resumed.resume({ format })).toContainEqual({ role: 'tool', tool_call_id: 'b', content: 'refund 2' })
      expect(resumed.waiting).toMatchObject([{ callId: 'c' }])
    }
    expect(paid).toHaveLength(2)
  },
)

test.for(['library', 'client'] as const)("%s: the host gives the user's answer", async (way) => {
  const { task: newTask } = await WAYS[way]([{ ...ABOVE_100, by: 'user' }])
  const task = await newTask()
  await (await task.turn({ format, preload: ['*'] })).run([chatCall('a', 500), chatCall('b', 600)])
  const [a, b] = ['a', 'b'].map((id) => task.waiting.find(({ callId }) => callId === id).approval)
  await expect((await newTask({ subject: 'bob' })).approve(a)).rejects.toMatchObject({ code: 'unknown_approval' })
  await task.approve(a)
  await task.reject(b, 'Too much.')
  const texts = (await task.resume({ format })).map(({ content }) => String(content)).sort()
  expect([texts, task.waiting]).toEqual([['refund 1', expect.stringMatching(/^rejected: The user .*Too much/)], []])
})

test.for(['modern', 'legacy'] as const)(
  "a host answers a %s upstream's question, and hears of its progress",
  async (revision) => {
    const ask = {
      method: 'elicitation/create',
      params: { message: 'Which one?', requestedSchema: { type: 'object', properties: {} } },
    }
    const tools = [
      { name: 'ask', does: { ask }, annotations: { destructiveHint: true } },
      { name: 'slow', does: { progress: 2, stepMs: 1 } },
    ]
    const { mcp } = await startUpstream({ revision, tools })
    const crib = await openCrib({
      sources: { up: { mcp } },
      policies: [{ tools: ['*'], approve: 'destructive', by: 'user' }],
    })
    const elicit = vi.fn(({ message }) => ({ action: 'accept' as const, content: { to: message } }))
    const onProgress = vi.fn()
    const task = crib.task({ elicit, onProgress })
    // The approval comes first, and holds for the rest of the call.
    expect((await (await load(task, 'up.ask'))({})).text).toContain('"to":"Which one?"')
    expect(elicit.mock.calls.map(([{ message }]) => message)).toEqual([
      expect.stringMatching(/^Allow this call of up.ask/),
      'Which one?',
    ])
    await task.call('up.slow', {})
    expect(onProgress).toHaveBeenCalledTimes(2)
    expect((await crib.api('GET /v1/calls', {})).items.map(({ code }) => code)).toEqual([undefined, undefined])

    const silent = crib.task({ elicit: () => Promise.reject(new Error('No screen.')) })
    const turn = await silent.turn({ format: 'mcp', preload: ['up.ask'] })
    expect(answerOf((await turn.run([{ name: 'up__ask', arguments: {} }]))[0]).text).toMatch(/^tool_error: .*No screen/)
  },
)
