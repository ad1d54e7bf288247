import { afterEach, beforeEach, describe, expect, test, vi } from 'vitest'
import { Cancellation } from '../../src/base/cancellation.ts'
import { GuardedSource } from '../../src/sources/guard.ts'
import { SourceError } from '../../src/sources/source.ts'

const OK = { content: [] }
const hang = () => new Promise(() => {})
const drop = () => Promise.reject(new SourceError('unavailable', 'Dropped.', { sent: true }))

function guard(behaviour, options = {}) {
  const sent = vi.fn(behaviour)
  const onHealthChanged = vi.fn()
  const inner = { health: { state: 'up' }, call: sent, close: async () => {} } as const
  const source = new GuardedSource(inner, { timeoutMs: 1000, onHealthChanged, ...options })
  /** Resolves to the error's code, or to `ok`. */
  const call = (name = 'a', rest = {}) =>
    source.call({ definition: { name }, effect: 'write', cancellation: new Cancellation(), ...rest } as any).then(
      () => 'ok',
      (error) => error.code,
    )
  return { source, sent, call, onHealthChanged }
}

beforeEach(() => void vi.useFakeTimers())
afterEach(() => void vi.useRealTimers())

describe("a source's secrets", () => {
  const redact = (text) => text.replaceAll('the-key', '[KEY]')
  const answerTo = (behaviour) =>
    guard(behaviour, { redact })
      .source.call({ definition: { name: 'a' }, cancellation: new Cancellation() } as any)
      .catch((error) => error.rpc)
  const failing = (code, data) => () =>
    Promise.reject(new SourceError('tool_error', 'No.', { rpc: { code, message: 'Bad the-key.', data } }))

  test("are taken out of an error result and an error's data", async () => {
    const content = [{ type: 'text', text: 'Bad the-key.' }]
    expect(await answerTo(async () => ({ content, isError: true }))).toEqual({
      content: [{ type: 'text', text: 'Bad [KEY].' }],
      isError: true,
    })
    expect(await answerTo(failing(-32_602, { sent: ['the-key'] }))).toEqual({
      code: -32_602,
      message: 'Bad [KEY].',
      data: { sent: ['[KEY]'] },
    })
  })

  test('stay in a successful result, and in a URL for the user to open', async () => {
    const result = { content: [{ type: 'text', text: 'the-key' }] }
    expect(await answerTo(async () => result)).toBe(result)
    const data = { elicitations: [{ url: 'https://example.com/the-key' }] }
    expect((await answerTo(failing(-32_042, data))).data).toBe(data)
  })

  test('are looked for in data of any depth without overflowing the stack', async () => {
    const data = JSON.parse(`${'['.repeat(100_000)}${']'.repeat(100_000)}`)
    expect((await answerTo(failing(-32_602, data))).message).toBe('Bad [KEY].')
  })
})

describe('retries', () => {
  test.each([
    ['read', 2],
    ['write', 1],
    ['destructive', 1],
  ])('a %s that is dropped is sent %i times', async (effect, times) => {
    const { call, sent } = guard(drop)
    expect(await call('a', { effect })).toBe('unavailable')
    expect(sent).toHaveBeenCalledTimes(times)
  })

  test.each(['read', 'write'])('a %s that times out is cancelled, and not sent again', async (effect) => {
    const { call, sent } = guard(
      ({ cancellation }) => new Promise((resolve) => cancellation.onCancel(() => resolve(drop()))),
    )
    const calling = call('a', { effect })
    await vi.advanceTimersByTimeAsync(5000)
    expect(await calling).toBe('timeout')
    expect(sent).toHaveBeenCalledOnce()
    expect(sent.mock.calls[0][0].cancellation.reason).toBeDefined()
  })
})

test('progress starts the time-out again', async () => {
  const { call } = guard(({ progressed }) => {
    for (const ms of [900, 1800]) setTimeout(() => progressed(), ms)
    return new Promise((resolve) => setTimeout(resolve, 2700, OK))
  })
  const calling = call()
  await vi.advanceTimersByTimeAsync(3000)
  expect(await calling).toBe('ok')
})

describe('the circuit breaker', () => {
  test('takes a failing source down, and lets one trial through later', async () => {
    const { source, call, sent, onHealthChanged } = guard(drop)
    for (const name of 'ababab') await call(name)
    expect(sent).toHaveBeenCalledTimes(5)
    expect(source.health).toEqual({ state: 'down', detail: '5 calls in a row failed. The last: Dropped.' })

    await vi.advanceTimersByTimeAsync(5000)
    expect([source.health.state, onHealthChanged.mock.calls.length]).toEqual(['up', 2])
    sent.mockResolvedValue(OK)
    expect(await Promise.all([call(), call()])).toEqual(['ok', 'unavailable'])
    expect(await Promise.all([call(), call()])).toEqual(['ok', 'ok'])
  })

  test('stops one failing tool alone', async () => {
    const { source, call, sent } = guard(({ definition }) => (definition.name === 'bad' ? drop() : Promise.resolve(OK)))
    for (let i = 0; i < 8; i++) await call('bad')
    expect(sent).toHaveBeenCalledTimes(5)
    expect([await call('good'), source.health.state]).toEqual(['ok', 'up'])
  })

  test('leaves a source open that answers others, and stops time-outs only for the consumer who has them', async () => {
    const { source, call } = guard(
      ({ definition }) => ({ a: hang, b: hang, c: drop, d: drop })[definition.name]?.() ?? Promise.resolve(OK),
    )
    const [noisy, quiet] = [{ caller: { consumer: 'noisy' } }, { caller: { consumer: 'quiet' } }]
    const timeOut = async () => {
      const calls = 'ababab'.split('').map((name) => call(name, noisy))
      await vi.advanceTimersByTimeAsync(1000)
      return Promise.all(calls)
    }
    expect(await timeOut()).toEqual(Array(6).fill('timeout'))
    expect([await call('a', noisy), await call('good', quiet), source.health.state]).toEqual([
      'unavailable',
      'ok',
      'up',
    ])
    for (const name of 'cdcdcd') await call(name, noisy)
    await timeOut()
    expect([await call('good', quiet), source.health.state]).toEqual(['ok', 'up'])
  })

  test("does not count a tool's own errors", async () => {
    const { call, sent } = guard(() => Promise.reject(new SourceError('tool_error', 'No such order.')))
    for (const name of 'abababab') await call(name)
    expect(sent).toHaveBeenCalledTimes(8)
  })
})

describe('concurrency', () => {
  test('queues in order, without the calls that were cancelled', async () => {
    const { call, sent } = guard(() => new Promise((resolve) => setTimeout(resolve, 100, OK)), { concurrency: 2 })
    const cancellation = new Cancellation()
    const calls = [call('a'), call('b'), call('c', { cancellation }), call('d'), call('e')]
    expect(sent).toHaveBeenCalledTimes(2)
    cancellation.cancel()
    await vi.advanceTimersByTimeAsync(500)
    expect(await Promise.all(calls)).toEqual(['ok', 'ok', 'cancelled', 'ok', 'ok'])
    expect(sent.mock.calls.map(([{ definition }]) => definition.name).join('')).toBe('abde')
  })

  test.for([
    ['another consumer', () => ({ consumer: 'noisy' }), { consumer: 'quiet' }],
    [
      'another consumer, whatever subjects it names',
      (index) => ({ consumer: 'noisy', subject: `${index}` }),
      { consumer: 'quiet' },
    ],
    ['another subject', () => ({ consumer: 'app', subject: 'noisy' }), { consumer: 'app', subject: 'quiet' }],
  ] as const)('a flood leaves a place free for %s', async ([, flooder, quiet]) => {
    const { call } = guard(({ definition }) => (definition.name === 'slow' ? hang() : Promise.resolve(OK)))
    for (let index = 0; index < 1400; index++) void call('slow', { caller: flooder(index) })
    expect(await call('quick', { caller: quiet })).toBe('ok')
  })

  test('takes turns among consumers, and makes room in a full queue for one who has none of it', async () => {
    const { call, sent } = guard(() => new Promise((resolve) => setTimeout(resolve, 10, OK)), { concurrency: 1 })
    const flood = Array.from({ length: 1025 }, () => call('n', { caller: { consumer: 'noisy' } }))
    for (const name of 'qq') void call(name, { caller: { consumer: 'quiet' } })
    expect(await Promise.all(flood.slice(-2))).toEqual(['rate_limited', 'rate_limited'])
    await vi.advanceTimersByTimeAsync(45)
    expect(sent.mock.calls.map(([{ definition }]) => definition.name).join('')).toBe('nnqnq')
  })

  test('refuses at once when the queue is full, and after the time-out in it', async () => {
    const { call } = guard(({ progressed }) => (setInterval(() => progressed(), 500), hang()), { concurrency: 1 })
    const [, ...queued] = Array.from({ length: 1025 }, () => call())
    expect(await call()).toBe('rate_limited')
    await vi.advanceTimersByTimeAsync(1000)
    expect(new Set(await Promise.all(queued))).toEqual(new Set(['rate_limited']))
  })
})

test('progress keeps a call alive for an hour, and no longer', async () => {
  const { call } = guard(({ progressed }) => (setInterval(() => progressed(), 30_000), hang()), { timeoutMs: 40_000 })
  const ended = vi.fn()
  void call().then(ended)
  await vi.advanceTimersByTimeAsync(3_600_000)
  expect(ended).not.toHaveBeenCalled()
  await vi.advanceTimersByTimeAsync(60_000)
  expect(ended).toHaveBeenCalledWith('timeout')
})
