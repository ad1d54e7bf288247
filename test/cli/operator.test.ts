import { writeFileSync } from 'node:fs'
import { join } from 'node:path'
import { expect, test } from 'vitest'
import { runCli } from '../support/cli.ts'
import { takes } from '../support/crib.ts'
import { scratchFolder } from '../support/scratch.ts'
import { startServer } from '../support/server.ts'
import { startUpstream } from '../support/upstream.ts'

const manifest = (version, inputSchema) =>
  JSON.stringify({
    id: 'stock.get',
    version,
    description: 'Units in stock.\u001b[2J',
    inputSchema,
    http: { source: 'stock', method: 'GET', path: '/' },
  })

test('publish, release, explain, roll back, retire and audit', async () => {
  const server = await startServer(
    {
      sources: { stock: { http: { url: 'http://127.0.0.1:9' } } },
      manifests: ['v1.json'],
      consumers: { old: { tools: { 'stock.*': '^1' } }, pinned: { tools: { 'stock.*': '=1.1.0' } } },
    },
    {
      files: {
        'v1.json': manifest('1.0.0', takes('sku')),
        'minor.json': manifest('1.1.0', takes('sku', 'site?')),
        'wrong.json': manifest('1.2.0', takes('code')),
        'major.json': manifest('2.0.0', takes('code')),
      },
    },
  )
  const run = async (line: string) => {
    const { code, stdout, stderr } = await server.cli(...line.split(' '))
    return `${code} ${stdout}${stderr}`
  }
  expect(await run('publish minor.json wrong.json')).toMatch(/^1 error: .*needs a major bump/)
  expect(await run('publish minor.json major.json v1.json')).toMatch(
    /^0 unchanged stock.get@1.0.0\npublished stock.get@1.1.0, compatible against 1.0.0; held/,
  )
  expect(await run('release stock.get@1.1.0 --reason tested')).toMatch(
    /old +stable +stock.get +1.0.0 → 1.1.0\npinned +stable +stock.get +none → 1.1.0/,
  )

  const [explained, listed, history, mermaid, chain, typo] = await Promise.all(
    [
      'explain stock.get --consumer old',
      'list',
      'history stock.get',
      'graph stock.get --format mermaid',
      'graph stock.get --from 1.0.0 --to 2.0.0',
      'show stock.gett',
    ].map(run),
  )
  expect(explained).toMatch(
    /^0 stock.get@1.1.0 \(range\).*stock\.\* applies, with the constraint \^1.*2.0.0 +outside-constraint.*1.0.0 +outranked/s,
  )
  expect(listed).toMatch(/stock.get +1.1.0 \(2.0.0 waits\) +released +write +Units in stock.\n$/)
  expect(history).toMatch(/2.0.0 +held +breaking \(major\) +stock__get__v2/)
  expect(mermaid).toContain('v0 -->|"compatible (minor)"| v1\n  v1 -.->|"breaking (major)"| v2')
  expect(chain).toMatch(/1.0.0 → 1.1.0 +compatible.*site.*1.1.0 → 2.0.0 +breaking.*sku/s)
  expect(typo).toMatch(/^2 error: .*Did you mean "stock.get"/)

  expect(await run('rollback stock.get@1.1.0')).toMatch(/^1 .*pinned would be left with no version/s)
  expect(await run('rollback stock.get@1.1.0 --force')).toMatch(/^0 rolled back.*1.1.0 → 1.0.0.*1.1.0 → none/s)
  expect(await run('resolve stock.get --consumer pinned')).toMatch(/^1 .*1.1.0 is rolled-back/)
  expect(await run('retire stock.get@1.0.0')).toMatch(/^1 .*old gets stock.get@1.0.0 now/s)
  expect(await run('audit stock.get --type released --actor admin --since 1h')).toMatch(
    /^0 #\d+ \S+ admin: tested\n {2}released stock.get@1.1.0 stable\n$/,
  )
})

test('search, call and status, and recent traffic stands in the way of retiring', async () => {
  const upstream = await startUpstream({ tools: [{ name: 'echo', description: 'Repeats a message.' }] })
  const server = await startServer(
    { sources: { demo: { mcp: upstream.mcp } } },
    { env: { TOOLCRIB_ADMIN_TOKEN: undefined } },
  )
  const [found, missing, called, bad, status] = await Promise.all([
    server.cli('search', 'repeat', 'this', '--json'),
    server.cli('search', 'weather'),
    server.cli('call', 'demo.echo', '--args', '{"id":9007199254740993}'),
    server.cli('call', 'demo.echo', '--args', '{id:1}'),
    server.cli('status'),
  ])
  expect(found.json.tools).toMatchObject([{ id: 'demo.echo', name: 'demo__echo' }])
  expect([missing.code, called.code, bad.code]).toEqual([1, 0, 2])
  expect(upstream.received('tools/call')).toMatchObject([{ raw: expect.stringContaining('9007199254740993') }])
  expect(status.stdout).toMatch(/^ok .*demo +mcp +up +1/s)
  expect((await server.cli('retire', 'demo.echo@1.0.0')).stderr).toMatch(/called demo.echo@1.0.0 in the last 7 days/)

  expect(await server.stop()).toBe(0)
  expect((await server.cli('status')).stderr).toMatch(/No server runs on .*toolcrib serve/)
})

test('the tools of a source that was removed are absent', async () => {
  const upstream = await startUpstream({ tools: [{ name: 'echo' }] })
  const server = await startServer({ sources: { demo: { mcp: upstream.mcp } } })
  const ids = async (standing) => (await server.api('GET /v1/tools', { standing })).items.map(({ id }) => id)
  expect(await ids('released')).toEqual(['demo.echo'])
  writeFileSync(join(server.folder, 'toolcrib.yaml'), '{}')
  await expect.poll(() => ids('absent')).toEqual(['demo.echo'])
  expect(await ids('released')).toEqual([])
})

test('with no server, commands that look or call run the config, and those that change the registry refuse', async () => {
  const upstream = await startUpstream({ tools: [{ name: 'echo', description: 'Repeats a message.' }] })
  const cwd = scratchFolder({
    'toolcrib.yaml': JSON.stringify({
      sources: { demo: { mcp: upstream.mcp }, gone: { mcp: { command: 'toolcrib-no-such-command' } } },
      consumers: { me: { tools: { '*': 'latest-stable' } }, none: { tools: {} } },
    }),
  })
  const run = (line: string, env = {}) => runCli([...line.split(' '), '--json'], { cwd, env })

  const listed = await run('list')
  expect(listed.json.tools).toMatchObject([{ id: 'demo.echo', standing: 'released' }])
  expect(listed.stderr).toMatch(/No server runs.*gone is down.*was not found/s)
  expect((await run('search repeat --consumer me')).json.tools).toMatchObject([{ id: 'demo.echo' }])
  expect((await run('call demo.echo --consumer none')).code).toBe(1)
  expect((await run('call demo.echo --consumer me')).code).toBe(0)
  expect(upstream.received('tools/call')).toHaveLength(1)
  expect((await run('calls --result ok')).json.calls).toMatchObject([{ consumer: 'me', tool: 'demo.echo' }])

  const refused = await Promise.all([
    run('rollback demo.echo@1.0.0'),
    run('list --data elsewhere'),
    run('list', { TOOLCRIB_TOKEN: 'a-token' }),
    run('list', { TOOLCRIB_STORE: 'other.db' }),
  ])
  expect(refused.map(({ json }) => json.error.code)).toEqual(Array(4).fill('no_server'))
})

test.for([
  ['call demo.echo {}', /too many arguments.*Usage: toolcrib call.*--args/s],
  ['snapshot npx -y server', /unknown option '-y'.*-- COMMAND/s],
  ['snapshot http://127.0.0.1:9/mcp', /with --url/],
  ['snapshot --url 127.0.0.1:9/mcp', /Start --url with http/],
  ['snapshot --header a:b -- node', /--header needs --url/],
  ['check --base main --snapshot tools.json node server.js', /Put "--" before/],
  ['lint --config other.yaml', /other.yaml: There is no such file/],
  ['diff package.json package.json', /package.json:1: This is not a tool/],
] as const)('the slip in "%s" is named', async ([line, message]) => {
  const cwd = scratchFolder({ 'package.json': '{ "name": "server", "type": "module" }' })
  expect(await runCli(line.split(' '), { cwd })).toMatchObject({ code: 2, stderr: expect.stringMatching(message) })
})

test('doctor finds commands, variables and drift, and changes nothing', async () => {
  const upstream = await startUpstream({ tools: [{ name: 'get', inputSchema: takes('id') }] })
  const sources = { orders: { mcp: upstream.mcp } }
  const server = await startServer({ sources })
  const { revision } = await server.api('GET /v1/status', {})
  await server.stop()
  upstream.update({ tools: [{ name: 'get', inputSchema: takes('key') }] })
  const broken = {
    gone: { mcp: { command: 'toolcrib-no-such-command' } },
    keyless: { http: { url: 'http://127.0.0.1:9', headers: { key: '${TOOLCRIB_UNSET}' } } },
  }
  writeFileSync(join(server.folder, 'toolcrib.yaml'), JSON.stringify({ sources: { ...sources, ...broken } }))

  const { code, stdout } = await server.cli('doctor')
  expect(code).toBe(1)
  expect(stdout).toMatch(
    /error +source gone: .*toolcrib-no-such-command.*error +source keyless: .*TOOLCRIB_UNSET.*warning orders.get@1.0.0 has drifted/s,
  )
  upstream.update({ tools: [{ name: 'get', inputSchema: takes('id') }] })
  expect((await (await startServer({ sources }, { folder: server.folder })).api('GET /v1/status', {})).revision).toBe(
    revision,
  )
})

test('doctor blames a source that failed, and not the patterns that wait for its tools', async () => {
  const sources = { gone: { mcp: { command: 'toolcrib-no-such-command' } } }
  const consumers = { me: { tools: { '*': 'latest-stable' }, deny: ['gone.wipe', 'goen.*'] } }
  const cwd = scratchFolder({ 'toolcrib.yaml': JSON.stringify({ sources, consumers }) })
  const { stdout } = await runCli(['doctor'], { cwd })
  expect(stdout.match(/consumers\.me.*/g)).toEqual([
    'consumers.me.tools: "*" matches no tool yet, since none has been listed by sources.gone.',
    'consumers.me.deny: "gone.wipe" matches no tool yet, since none has been listed by sources.gone.',
    'consumers.me.deny: "goen.*" matches no tool.',
  ])
})

test('serve says when its port is taken or its config is missing', async () => {
  const { url } = await startServer({})
  const taken = await runCli(['serve', '--port', new URL(url).port], { cwd: scratchFolder({ 'toolcrib.yaml': '{}' }) })
  const missing = await runCli(['serve'], { cwd: scratchFolder() })
  expect([taken, missing]).toMatchObject([
    { code: 2, stderr: expect.stringContaining('--port') },
    { code: 2, stderr: expect.stringMatching(/no toolcrib.yaml .*"toolcrib init"/) },
  ])
})

test('a missing argument is answered with the usage', async () => {
  expect(await runCli(['rollout', 'status'])).toMatchObject({
    code: 2,
    stderr: expect.stringContaining('Usage: toolcrib rollout status [options] <id>'),
  })
})

test('doctor passes a source with a tool that runs only as a task, and counts it', async () => {
  const execution = { taskSupport: 'required' }
  const { mcp } = await startUpstream({ tools: [{ name: 'get' }, { name: 'research', execution }] })
  const cwd = scratchFolder({ 'toolcrib.yaml': JSON.stringify({ sources: { demo: { mcp } } }) })
  expect(await runCli(['doctor'], { cwd })).toMatchObject({
    code: 0,
    stdout: expect.stringMatching(/source demo: Tools listed: 2\./),
  })
})

test('the catalog can be narrowed to the waiting versions that break', async () => {
  // Under a stated major any change to a definition is a break, so the harmless version of "a" is new code alone.
  const deploy = async (version: string, key: string) => {
    const tools = [
      { name: 'a', inputSchema: takes('id') },
      { name: 'b', inputSchema: takes(key) },
    ]
    return { mcp: (await startUpstream({ tools })).mcp, namespace: 'demo', version }
  }
  const { api } = await startServer({
    sources: { old: await deploy('1.0.0', 'id'), new: await deploy('2.0.0', 'key') },
  })
  const idsOf = async (filter) => (await api('GET /v1/tools', filter)).items.map(({ id }) => id)
  expect(await idsOf({ standing: 'held' })).toEqual(['demo.a', 'demo.b'])
  expect(await idsOf({ standing: 'held', waiting: 'breaking' })).toEqual(['demo.b'])
  expect(await idsOf({ waiting: 'breaking' })).toEqual(['demo.b'])
})
