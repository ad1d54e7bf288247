// The same function is called through the whole pipeline, by a caller of its own version and by callers of older ones.
import { join } from 'node:path'
import { setImmediate } from 'node:timers/promises'
import type { Step } from '../../src/bridge/steps.ts'
import { cpuMicroseconds } from '../support/cpu.ts'
import { createCrib } from '../support/library.ts'
import { percentile, printTable } from '../support/report.ts'
import { folderWith } from '../support/server.ts'

const CALLS = 5000
const ROUNDS = 15

const object = (properties: Record<string, object>) => ({
  type: 'object',
  properties,
  required: Object.keys(properties),
})
const [text, number, integer] = [{ type: 'string' }, { type: 'number' }, { type: 'integer' }]
const [inCents, inDollars] = [object({ total: object({ cents: integer }) }), object({ total: number })]

const ARGUMENTS: Step[] = [
  { move: 'amount', to: 'amount_cents' },
  { scale: 'amount_cents', by: 100 },
  { set: 'currency', value: 'EUR' },
]
const RESULT: Step[] = [
  { move: 'total.cents', to: 'total' },
  { scale: 'total', by: 0.01 },
]
const OLD = { inputSchema: object({ order: text, amount: number }), args: { order: 'A-1', amount: 19.99 } }
const NEW = {
  inputSchema: object({ order: text, amount_cents: integer, currency: text }),
  args: { order: 'A-1', amount_cents: 1999, currency: 'EUR' },
}

const WAYS = [
  { way: 'No bridge', major: 3, outputSchema: inCents, ...NEW },
  { way: 'Three steps for the arguments', major: 2, outputSchema: inCents, ...OLD },
  { way: 'And two for the result, in its data and its text', major: 1, outputSchema: inDollars, ...OLD },
]

export async function measureOverhead(): Promise<void> {
  const id = 'billing.refund'
  const options = {
    store: join(folderWith({}), 'store.db'),
    consumers: Object.fromEntries(WAYS.map(({ major }) => [`v${major}`, { tools: { [id]: `^${major}` } }])),
    bridges: [
      { tool: id, from: '^1', to: '^3', arguments: ARGUMENTS, result: RESULT },
      { tool: id, from: '^2', to: '^3', arguments: ARGUMENTS },
    ],
  }
  const run = () => ({ total: { cents: 1999 } })
  // Each release of the program has only its own version of the function.
  async function release({ major, inputSchema, outputSchema }: (typeof WAYS)[number]) {
    const opened = await createCrib(options)
    await opened.register({ id, version: `${major}.0.0`, inputSchema, outputSchema, run })
    await opened.api('POST /v1/release', { target: `${id}@${major}.0.0` })
    return opened
  }
  for (const earlier of WAYS.slice(1).reverse()) await (await release(earlier)).close()
  const crib = await release(WAYS[0]!)

  const times = WAYS.map((): number[] => [])
  for (let round = 0; round < ROUNDS; round++) {
    for (const [index, { major, args }] of WAYS.entries()) {
      const turn = await crib.task({ consumer: `v${major}` }).turn({ format: 'mcp', preload: [id] })
      const calls = [{ name: turn.loaded[0]!.name, arguments: args }]
      const [answer] = await turn.run(calls)
      if (answer!.isError || JSON.stringify(answer).includes('"bridged":true') !== major < 3)
        throw new Error(JSON.stringify(answer))
      const spent = await cpuMicroseconds(async () => {
        for (let call = 1; call <= CALLS; call++) {
          await turn.run(calls)
          if (call % 500 === 0) await setImmediate()
        }
      })
      times[index]!.push(spent / CALLS)
    }
  }
  const medians = times.map((each) => percentile(each, 0.5))
  printTable(
    WAYS.map(({ way }, index) => ({
      Call: way,
      'CPU, µs': medians[index]!.toFixed(1),
      'Added, µs': (medians[index]! - medians[0]!).toFixed(1),
    })),
  )
  await crib.close()
}
