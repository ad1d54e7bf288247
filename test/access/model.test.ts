import fc from 'fast-check'
import { expect, test } from 'vitest'
import { createCrib } from '../../src/index.ts'
import { answerOf, takes } from '../support/crib.ts'

// Within a major each minor adds an optional key, and each major renames the required one.
const VERSIONS = ['1.0.0', '1.1.0', '1.2.0', '2.0.0', '2.1.0']
const major = (version: string) => version[0]
const schemaOf = (version: string) => takes(`key${major(version)}`, ...['a?', 'b?'].slice(0, Number(version[2])))
const accepts = (server: string, seen: string) => major(server) === major(seen) && server >= seen

const CONTRACTS = {
  '^1': (version) => major(version) === '1',
  '*': () => true,
  '=1.1.0': (version) => version === '1.1.0',
  none: () => false,
}

/** What the registry should do, written as plainly as it can be. */
class Oracle {
  published = new Set<string>()
  released = new Set<string>()
  retired = new Set<string>()
  revoked = new Set<string>()
  contracts = { a: '^1', b: '*' }

  mayHave = (consumer, version) =>
    this.released.has(version) && !this.retired.has(version) && CONTRACTS[this.contracts[consumer]](version)
  gets = (consumer) => VERSIONS.findLast((version) => this.mayHave(consumer, version))

  answer(consumer, seen) {
    if (this.revoked.has(consumer)) return 'forbidden'
    if (this.contracts[consumer] === 'none') return 'unknown_tool'
    const choice = this.gets(consumer)
    if (choice && accepts(choice, seen)) return `ran ${choice}`
    if (this.mayHave(consumer, seen)) return `ran ${seen}`
    return choice ? 'stale_definition' : 'nothing'
  }
}

const step = fc.record({
  does: fc.constantFrom(
    'publish',
    'publish',
    'release',
    'release',
    'rollback',
    'retire',
    'unretire',
    'revoke',
    'restore',
    'contract',
    'load',
    'load',
    'call',
    'call',
    'call',
  ),
  version: fc.constantFrom(...VERSIONS),
  consumer: fc.constantFrom('a', 'b'),
  contract: fc.constantFrom(...Object.keys(CONTRACTS)),
  pick: fc.nat(),
})

test('random publishes, releases, rollbacks, revokes, loads and calls agree with the oracle', async () => {
  const answers = new Set<string>()
  await fc.assert(
    fc.asyncProperty(fc.array(step, { minLength: 40, maxLength: 80 }), async (steps) => {
      const crib = await createCrib()
      const oracle = new Oracle()
      const turns = []
      const setContract = (name, constraint) =>
        crib.api('PUT /v1/consumers/{name}', {
          name,
          spec: { tools: constraint === 'none' ? {} : { 'x.*': constraint } },
        })
      for (const [name, constraint] of Object.entries(oracle.contracts)) await setContract(name, constraint)
      const tasks = { a: crib.task({ consumer: 'a' }), b: crib.task({ consumer: 'b' }) }

      for (const { does, version, consumer, contract, pick } of steps) {
        const target = `x.get@${version}`
        if (does === 'publish') {
          await crib.register({
            id: 'x.get',
            version,
            inputSchema: schemaOf(version),
            release: false,
            run: () => `ran ${version}`,
          })
          oracle.published.add(version)
        } else if (does === 'contract') {
          await setContract(consumer, (oracle.contracts[consumer] = contract))
        } else if (does === 'revoke' || does === 'restore') {
          await crib.api(`POST /v1/consumers/{name}/${does}`, { name: consumer })
          oracle.revoked[does === 'revoke' ? 'add' : 'delete'](consumer)
        } else if (does === 'load' && !oracle.revoked.has(consumer)) {
          const { tools } = await tasks[consumer].search('get', { load: false })
          const turn = await crib.task({ consumer }).turn({ format: 'mcp', preload: ['x.*'] })
          expect([tools[0]?.version, turn.loaded[0]?.version]).toEqual([oracle.gets(consumer), oracle.gets(consumer)])
          if (turn.loaded[0]) turns.push({ consumer, turn })
        } else if (does === 'call' && turns.length > 0) {
          const { consumer, turn } = turns[pick % turns.length]
          const { name, version: seen } = turn.loaded[0]
          const { code, text } = answerOf((await turn.run([{ name, arguments: { [`key${major(seen)}`]: 'x' } }]))[0])
          const answer = code === 'retired' || code === 'unavailable' ? 'nothing' : (code ?? text)
          expect(answer).toBe(oracle.answer(consumer, seen))
          answers.add(answer.split(' ')[0])
        } else if (!oracle.published.has(version)) {
          continue
        } else if (does === 'release' && !oracle.retired.has(version)) {
          await crib.api('POST /v1/release', { target })
          oracle.released.add(version)
        } else if (does === 'rollback' || does === 'retire') {
          await crib.api(`POST /v1/${does}`, { target, force: true })
          if (does === 'rollback') oracle.released.delete(version)
          else oracle.retired.add(version)
        } else if (does === 'unretire') {
          await crib.api('POST /v1/unretire', { target })
          oracle.retired.delete(version)
        }
      }
      await crib.close()
    }),
    { seed: 20270102, numRuns: 60 },
  )
  expect([...answers].sort()).toEqual(['forbidden', 'nothing', 'ran', 'stale_definition', 'unknown_tool'])
})
