import { writeFileSync } from 'node:fs'
import { join } from 'node:path'
import { pipeline, Readable } from 'node:stream'
import fc from 'fast-check'
import { expect, test } from 'vitest'
import { stringify } from 'yaml'
import { ToolcribError } from '../../src/base/errors.ts'
import { loadConfigFile } from '../../src/config/load.ts'
import { tryConstraint } from '../../src/registry/constraint.ts'
import { parseHandle } from '../../src/registry/digest.ts'
import { compilePattern as compileGlob } from '../../src/registry/pattern.ts'
import { checkSchema } from '../../src/schema/check-schema.ts'
import { compareTools } from '../../src/schema/compare-tools.ts'
import { matchesPattern, patternProblem } from '../../src/schema/pattern.ts'
import { createValidator } from '../../src/schema/validate.ts'
import { startService } from '../support/http-service.ts'
import { scratchFolder } from '../support/scratch.ts'
import { ADMIN_TOKEN, startServer } from '../support/server.ts'
import { callOn, LONG, manifest, post, report, scale, SEED, startShop } from './support.ts'

const runs = (short: number) => ({ seed: SEED, numRuns: scale(short, short * 20) })
const STACK_TRACE = /(?:\n|\\n)\s+at |node_modules|"level":"error"/
const oddValue = fc.oneof(
  fc.jsonValue({ maxDepth: 2 }),
  fc.constantFrom(
    '__proto__',
    'constructor',
    '',
    '\0',
    '\ud800',
    '#',
    '#/properties',
    '${',
    -1,
    1e308,
    null,
    true,
    [],
    {},
  ),
)

function withValueAt(value, choices: number[], replacement) {
  const keys = typeof value === 'object' && value !== null ? Object.keys(value) : []
  if (keys.length === 0 || choices.length === 0) return replacement
  const key = keys[choices[0] % keys.length]
  const member = withValueAt(value[key], choices.slice(1), replacement)
  return Array.isArray(value) ? value.with(Number(key), member) : { ...value, [key]: member }
}

/** The sample with one of its values replaced. */
const reshaped = (sample) =>
  fc
    .tuple(fc.array(fc.nat(99), { minLength: 1, maxLength: 5 }), oddValue)
    .map(([choices, value]) => withValueAt(sample, choices, value))

/** The text with a few stretches cut out or overwritten. */
function garbled(text: string) {
  const noise = fc.string({
    unit: fc.constantFrom(...Array.from('{}[]()"\\:,*+?|^$@#&!-.<>= \n\t\0é09a')),
    maxLength: 3,
  })
  return fc
    .array(fc.tuple(fc.nat(text.length), fc.nat(4), noise), { minLength: 1, maxLength: 3 })
    .map((edits) =>
      edits.reduce((result, [at, cut, added]) => result.slice(0, at) + added + result.slice(at + cut), text),
    )
}

const onlyRefusals = (error) => {
  if (!(error instanceof ToolcribError)) throw error
}

test('handles, constraints and patterns are read or refused', () => {
  const texts = fc.oneof(
    ...['shop.get@1.0.0-a.1#0123abcd', '>=1.2.3 <2 || ^3.x', '^(?<a>[a-z]+?)(?=\\d{1,3})\\k<a>|(b*)*$'].map(garbled),
  )
  const property = fc.property(texts, (text) => {
    parseHandle(text)
    tryConstraint(text)
    expect(compileGlob(text)(text)).toBe(true)
    if (patternProblem(text) === undefined) matchesPattern(text, `${'b'.repeat(40)}!`)
  })
  fc.assert(property, runs(1000))
  report('Fuzzing handles and patterns', `${runs(1000).numRuns} inputs, no crash`)
})

test('a schema is refused, or validates and compares', () => {
  const sample = {
    type: 'object',
    properties: {
      id: { type: 'string', pattern: '^a+$', maxLength: 9 },
      lines: { type: 'array', items: { $ref: '#/$defs/line' }, uniqueItems: true },
    },
    required: ['id'],
    additionalProperties: false,
    $defs: { line: { oneOf: [{ type: 'integer', multipleOf: 2, minimum: 0 }, { enum: ['x', null] }] } },
  }
  const property = fc.property(reshaped(sample), reshaped({ id: 'a', lines: [2, 'x'] }), (inputSchema, value) => {
    if (checkSchema(inputSchema).length > 0) return
    createValidator(inputSchema)(value)
    const { verdict } = compareTools({ name: 'a', inputSchema: sample }, { name: 'a', inputSchema })
    expect(verdict).toBeOneOf(['compatible', 'breaking', 'unknown'])
  })
  fc.assert(property, runs(400))
  report('Fuzzing schemas', `${runs(400).numRuns} inputs, no crash`)
})

test('a config is read or refused', async () => {
  const sample = {
    sources: {
      a: { mcp: { command: 'a', args: ['${A}'] }, refresh: '5s', overrides: { 'get_*': { effect: 'read' } } },
    },
    consumers: { b: { token: 't', tools: { 'a.*': '^1' }, stages: { c: ['a.get'] }, limits: [{ rate: '5/s' }] } },
    policies: [{ tools: ['a.*@^2'], bind: { user: 'caller.subject' }, require: 'args.n < 1' }],
  }
  const file = join(scratchFolder(), 'toolcrib.yaml')
  let read = 0
  const texts = fc.oneof(
    garbled(stringify(sample)),
    reshaped(sample).map((value) => stringify(value)),
  )
  const property = fc.asyncProperty(texts, async (text) => {
    writeFileSync(file, text)
    await loadConfigFile(file).then(() => read++, onlyRefusals)
  })
  await fc.assert(property, runs(250))
  expect(read).toBeGreaterThan(0)
  report('Fuzzing configs', `${runs(250).numRuns} inputs, no crash`)
})

test('a server with a small heap answers garbled calls, and refuses what is past a limit', async () => {
  let sentMiB = 0
  const flood = await startService((_, response) => {
    const mebibyte = Buffer.alloc(2 ** 20, 'a')
    function* body() {
      for (; sentMiB < 512; sentMiB++) yield mebibyte
    }
    pipeline(Readable.from(body()), response, () => {})
  })
  const { sources, consumers } = (await startShop()).config
  const config = { sources: { ...sources, flood: { http: { url: flood.url } } }, consumers }
  const server = await startServer(config, { env: { NODE_OPTIONS: '--max-old-space-size=192' } })
  const flooding = { ...manifest('flood.get'), http: { source: 'flood', method: 'POST' as const, path: '/' } }
  await server.api('POST /v1/tools', { manifests: [manifest('shop.get'), flooding] })
  const params = { name: 'shop__get', arguments: { text: 'a' }, _meta: { progressToken: 1, traceparent: '00' } }
  const sample = { jsonrpc: '2.0', id: 1, method: 'tools/call', params }
  const bodies = fc.oneof(
    garbled(JSON.stringify(sample)),
    reshaped(sample).map((value) => JSON.stringify(value)),
  )
  const property = fc.asyncProperty(bodies, async (body) => {
    const response = await post(`${server.url}/mcp`, body)
    expect(await response.text()).not.toMatch(STACK_TRACE)
    expect(response.status).toBeLessThan(500)
  })
  await fc.assert(property, runs(250))
  report('Fuzzing tools/call', `${runs(250).numRuns} requests, no crash or stack trace`)

  const calling = (text: string) => JSON.stringify(sample).replace('{"text":"a"}', `{"text":${text}}`)
  const pastLimits: [string, string, string, RegExp][] = [
    ['A request of 9 MiB', '/mcp', calling(`"${'a'.repeat(9 * 2 ** 20)}"`), /requestBytes/],
    ['Nesting of 100,000', '/mcp', calling('['.repeat(100_000) + ']'.repeat(100_000)), /nest/],
    [
      'A definition of 2 MiB',
      '/v1/tools',
      JSON.stringify({ manifests: [manifest('shop.big', '1.0.0', 'a'.repeat(2 ** 21))] }),
      /definitionBytes/,
    ],
    ['A result of 512 MiB', '/mcp', JSON.stringify(sample).replace('shop__', 'flood__'), /resultBytes/],
  ]
  for (const [what, path, body, refusal] of pastLimits) {
    const began = performance.now()
    const response = await post(server.url + path, body, { authorization: `Bearer ${ADMIN_TOKEN}` })
    expect(await response.text()).toMatch(refusal)
    const tookMs = performance.now() - began
    report(`${what}, heap of 192 MiB`, `refused in ${tookMs.toFixed(0)} ms`)
    if (LONG) expect.soft(tookMs).toBeLessThan(1000)
  }
  // Buffers lie outside the heap, so the cap would not notice a result that is read to its end.
  expect(sentMiB).toBeLessThan(128)
  expect(await callOn(server.url)).toBe('1.0.0')
  expect(server.log()).not.toMatch(STACK_TRACE)
})
