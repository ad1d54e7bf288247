import { join } from 'node:path'
import { describe, expect, onTestFinished, test, vi } from 'vitest'
import { loadConfigFile, loadConfigObject } from '../../src/config/load.ts'
import { manifest } from '../check/repository.ts'
import { scratchFolder } from '../support/scratch.ts'

function load(text: string, others = {}) {
  return loadConfigFile(join(scratchFolder({ 'toolcrib.yaml': text, ...others }), 'toolcrib.yaml'))
}

/** The lines of the error, from the line number on. */
async function problemsIn(text: string, others = {}) {
  const error = await load(text, others).then(
    () => expect.unreachable(),
    (thrown) => thrown,
  )
  expect(error.kind).toBe('invalid')
  return error.details.problems.map(
    ({ where, message }: any) => `${where.replace(/^.*toolcrib\.yaml:?/, '')}: ${message}`,
  )
}

test.for([
  ['sources:\n  a: { command: npx, args: [x] }', '2: sources.a: Put "command" and what goes with it under'],
  ['mcpServers:\n  a: { command: npx }', '1: mcpServers: Here servers go under "sources"'],
] as const)("a server that was pasted from a client's config gets one message: %s", async ([text, start]) => {
  expect(await problemsIn(text)).toEqual([expect.stringContaining(start)])
})

test('an env file that is not there yet is watched for', async () => {
  const { files, baseDir } = await load('envFile: later.env')
  expect(files).toContain(join(baseDir, 'later.env'))
})

test('an env file loses no variable to the line before it', async () => {
  const { env } = await load('envFile: a.env', { 'a.env': 'ONE_=1\n  \nTWO_=2\n  # Note\nTHREE_="3 #"\rFOUR_=4' })
  expect(env).toMatchObject({ ONE_: '1', TWO_: '2', THREE_: '3 #', FOUR_: '4' })
})

test('an emptied manifest file is not the removal of its tool', async () => {
  expect(await problemsIn('manifests: [a.yaml]', { 'a.yaml': '' })).toEqual([expect.stringContaining('is empty')])
})

test.for([
  ['// Exported\n{\n  "sources": {}\n}', '1: JSON has no comments'],
  ['limits:\n  timeout:\u00a0 1s\n  nesting: 9', '2: There is a no-break space'],
] as const)('a slip that the parser meets only lines later is found: %j', async ([text, start]) => {
  expect(await problemsIn(text)).toEqual([expect.stringContaining(start)])
})

describe('a right config', () => {
  test('keeps numbers and booleans as they were typed where text is wanted', async () => {
    const { config } = await load(`
sources:
  a: &shared { mcp: { command: x, args: [1.10, 007, true, 12345678901234567890], env: { PORT: 8080 } } }
  b: { <<: *shared, concurrency: 2 }
consumers:
  c: { tools: { a.*: 1.10 }, token: "\${TOKEN}" }
policies:
`)
    const mcp = { command: 'x', args: ['1.10', '007', 'true', '12345678901234567890'], env: { PORT: '8080' } }
    expect(config).toEqual({
      sources: { a: { mcp }, b: { mcp, concurrency: 2 } },
      consumers: { c: { tools: { 'a.*': '1.10' }, token: '${TOKEN}' } },
    })
  })

  test('means the same in JSON with tabs, a BOM and CRLF, and in code', async () => {
    const options = { sources: { a: { mcp: { command: 'x', args: [8080] } } } }
    const fromFile = await load(`\uFEFF${JSON.stringify(options, null, '\t').replaceAll('\n', '\r\n')}`)
    expect(fromFile.config).toEqual((await loadConfigObject(options, '.')).config)
    expect(fromFile.locate(['sources', 'a', 'mcp', 'args', 0])).toMatch(/toolcrib\.yaml:7: sources\.a\.mcp\.args\[0\]$/)
    expect(options.sources.a.mcp.args).toEqual([8080])
  })

  test('has its manifests, and points out a pattern that matches nothing', async () => {
    const loaded = await load('manifests:\n  - tools/**/*.yaml\n  - tols/*.yaml', {
      'tools/a/b.yaml': manifest('1.0.0'),
    })
    expect(loaded.manifests).toMatchObject([{ id: 'orders.get_order' }])
    expect(loaded.files).toEqual([loaded.file, join(loaded.baseDir, 'tools/a/b.yaml')])
    expect(loaded.warnings).toEqual([expect.stringMatching(/:3: manifests\[1\]: "tols\/\*\.yaml" matches no/)])
  })

  test('takes from its envFile what the environment lacks', async () => {
    onTestFinished(() => void vi.unstubAllEnvs())
    vi.stubEnv('SET', 'outside').stubEnv('EMPTY', '')
    const { env } = await load('envFile: a.env', { 'a.env': '\uFEFFEMPTY=1\r\nSET=2\r\n' })
    expect([env.EMPTY, env.SET]).toEqual(['1', 'outside'])
  })
})

describe('a wrong config', () => {
  test('gives every problem with its line, key and likely fix', async () => {
    const text = `sources:
  a: { mcp: { comand: x } }
  b: { mcp: { url: "http://x", header: {} }, version: 1.10, auth: oath }
consumers:
  c:
    expose: serch
    deny: a.b
polices: []`
    expect(await problemsIn(text)).toEqual([
      '2: sources.a.mcp.comand: Unknown key. Did you mean "command"?',
      '3: sources.b.auth: This must be oauth.',
      '3: sources.b.mcp.header: Unknown key. Did you mean "headers"?',
      '3: sources.b.version: "1.10" is not a version. Write all three numbers, such as "1.10.0".',
      '6: consumers.c.expose: This must be one of all, search, code. Did you mean "search"?',
      '7: consumers.c.deny: This must be a list, not text. Put it in [brackets].',
      '8: polices: Unknown key. Did you mean "policies"?',
    ])
  })

  test.for([
    ['consumers:\n  a: { tools: { a.b: * } }', /^2: .*leading \*/],
    ['manifests: [*.yaml]', /^1: .*leading \*/],
    ['consumers:\n  a:\n    tools:\n      a.b: >=1.0.0', /^4: .*range in quotes/],
    ['consumers:\n\ta: {}', /^2: .*tabs/],
    ['consumers:\n  a: {}\n  a: {}', /^3: .*twice/],
    ['consumers:\n  a: { token: ${A} }', /^2: .*variable in quotes/],
    ['sources:\n  a: { mcp: { command: npx, args: [@scope/x] } }', /^2: .*starts with @/],
    ['sources:\n  a: { mcp: { command: "C:\\Users\\x" } }', /^2: .*backslash/],
    ['consumers:\n  a:\n    token:', /^3: consumers\.a\.token: This has no value/],
    ['consumers:\n  a: { token: $TOKEN }', /^2: .*\$\{NAME\}/],
    ['consumers:\n  __proto__: {}', /^2: .*reserved/],
    ['consumers:\n  a: { anonymous: true }\n  b: { anonymous: true }', /^3: .*Only one consumer/],
    [
      'sources:\n  live: { http: { url: "http://x" }, sandbox: tst }\n  test: { http: { url: "http://x" } }',
      /^2: .*"test"/,
    ],
    ['sources:\n  live: { http: { url: "http://x" }, sandbox: live }', /^2: .*own sandbox/],
    ['policies:\n  - { tools: [a.b], require: "true", message: No, sorry }', /^2: .*comma needs quotes/],
    ['sources:\n  a:\n    http:\n      url:\u00a0http://x', /^4: .*no-break space/],
    ['```yaml\nsources: {}\n```', /^1: .*Markdown fence/],
    ['limits: { nesting: "64" }', /^1: .*Remove its quotes/],
    ['a: &a [*a]', /^1: .*nested more than/],
    ['{}\n---\n{}', /^3: .*one document/],
    ['# Nothing yet.', /empty/],
  ] as const)('%j', async ([text, problem]) => {
    expect((await problemsIn(text))[0]).toMatch(problem)
  })

  test.for([
    'consumers: { a: { token: *hunter2 } }',
    'consumers: { a: { token: !hunter2 } }',
    'consumers: { a: { token: "hunter2 } }',
    'consumers: { a: { token:hunter2 } }',
    'consumers: { a: { token: x,hunter2 } }',
    'consumers: { a: { token: [hunter2] } }',
    'consumers: { a: { token: hunter2 }, b: { token: hunter2 } }',
    'sources: { a: { mcp: { command: x, env: { KEY=hunter2 } } } }',
    'sources: { a: { mcp: { url: "ftp://me:hunter2@x" } } }',
    'sources: { a: { mcp: { url: "http://x", headers: { Bearer hunter2 } } } }',
  ])('never repeats the secret in %s', async (text) => {
    expect((await problemsIn(text)).join()).not.toContain('hunter2')
  })

  test('in code names the key', async () => {
    await expect(loadConfigObject({ consumers: { a: { tools: { 'a.b': 1.1 } } } }, '.')).rejects.toThrow(
      /^consumers\.a\.tools\["a\.b"\]: /,
    )
  })
})
