import fc from 'fast-check'
import { expect, test } from 'vitest'
import { ToolcribError } from '../../src/base/errors.ts'
import { PreparedBridge } from '../../src/bridge/prepared-bridge.ts'
import { BridgeFailure } from '../../src/bridge/translation.ts'
import { compareTools, suggestBridge } from '../../src/index.ts'
import { independent, object } from '../compat/support.ts'
import { bridgedSchemas, countScalars, validValues } from './arbitraries.ts'

const RUNS = Number(process.env.BRIDGE_RUNS ?? 120)
const SEED = Number(process.env.BRIDGE_SEED ?? 1)

function prepare(side, { sender, steps, receiver }) {
  const tools =
    side === 'arguments'
      ? [{ inputSchema: sender }, { inputSchema: receiver }]
      : [receiver, sender].map((outputSchema) => ({ inputSchema: object({}), outputSchema }))
  try {
    return new PreparedBridge(tools[0], tools[1], { [side]: steps })
  } catch (error) {
    if (!(error instanceof ToolcribError)) throw error
  }
}

test.for(['arguments', 'result'] as const)(
  'by Ajv, steps for the %s that are proved never fail, and a witness is real',
  { timeout: RUNS * 500 },
  (side) => {
    const seen = { proved: 0, partial: 0, unproved: 0, values: 0 }
    const property = fc.property(bridgedSchemas(side), (example) => {
      const bridge = prepare(side, example)
      if (!bridge) return
      const { extent, gaps } = bridge.coverage
      const [isSent, isAccepted] = [independent(example.sender), independent(example.receiver)]
      seen[extent]++
      for (const { witness } of gaps) if (witness !== undefined) expect(isSent(witness)).toBe(true)
      const shown = gaps.find(({ message }) => /no longer accepts|The bridge's step/.test(message))?.witness
      if (shown !== undefined) {
        const outcome = bridge[side](shown as never)
        expect(outcome instanceof BridgeFailure || !isAccepted(outcome)).toBe(true)
      }
      for (const value of validValues(example.sender, 150)) {
        const text = JSON.stringify(value)
        const outcome = bridge[side](value)
        seen.values++
        expect(JSON.stringify(value)).toBe(text)
        if (extent === 'proved') expect(!(outcome instanceof BridgeFailure) && isAccepted(outcome), text).toBe(true)
        if (side === 'arguments' && !bridge.coverage.lossy && !(outcome instanceof BridgeFailure))
          expect(countScalars(outcome), text).toBeGreaterThanOrEqual(countScalars(value))
      }
    })
    fc.assert(property, { seed: SEED, numRuns: RUNS, endOnFailure: true })
    expect(seen.proved).toBeGreaterThan(RUNS / 5)
    expect(seen.partial).toBeGreaterThan(RUNS / 5)
    expect(seen.unproved).toBeLessThan(RUNS / 10)
    expect(seen.values).toBeGreaterThan(RUNS * 10)
  },
)

test('a suggestion is never refused, with or without its lossy steps', { timeout: RUNS * 500 }, () => {
  let steps = 0
  const property = fc.property(bridgedSchemas('arguments'), ({ sender, receiver }) => {
    const [before, after] = [sender, receiver].map((inputSchema) => ({ inputSchema, outputSchema: inputSchema }))
    const bridge = suggestBridge(before, after)
    steps += bridge.arguments.length
    const lossless = { arguments: bridge.arguments.filter((step) => !('drop' in step)) }
    for (const each of [bridge, lossless]) expect(() => compareTools(before, after, { bridge: each })).not.toThrow()
  })
  fc.assert(property, { seed: SEED, numRuns: RUNS / 3, endOnFailure: true })
  expect(steps).toBeGreaterThan(RUNS / 6)
})
