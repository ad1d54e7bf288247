import { existsSync, readFileSync, statSync } from 'node:fs'
import { homedir } from 'node:os'
import { delimiter, join } from 'node:path'
import { Client } from '@modelcontextprotocol/client'
import { StdioClientTransport } from '@modelcontextprotocol/client/stdio'
import { parse as parseToml } from 'smol-toml'
import { expect, onTestFinished, test } from 'vitest'
import { looksSecret } from '../../src/config/import/secrets.ts'
import { loadConfigFile } from '../../src/config/load.ts'
import { fillVariables } from '../../src/config/variables.ts'
import { runCli } from '../support/cli.ts'
import { ROOT } from '../support/needs.ts'
import { scratchFolder } from '../support/scratch.ts'

async function initFrom(name: string, content: object | string, others = {}) {
  const cwd = scratchFolder({ [name]: typeof content === 'string' ? content : JSON.stringify(content), ...others })
  const { json, stdout, stderr } = await runCli(['init', '--from', name, '--json'], { cwd })
  const { config, env, warnings } = await loadConfigFile(join(cwd, 'toolcrib.yaml'))
  expect(warnings).toEqual([])
  const filled = (more = {}) => fillVariables(config.sources, { ...env, ...more }).value
  return {
    cwd,
    config,
    json,
    printed: stdout + stderr,
    filled,
    read: (file: string) => readFileSync(join(cwd, file), 'utf8'),
  }
}

test('the printed entry works from any folder, secrets included', async () => {
  const server = join(ROOT, 'node_modules/@modelcontextprotocol/server-memory/dist/index.js')
  const script = `if (process.env.API_KEY === 'hunter2'.toUpperCase()) import(${JSON.stringify(server)})`
  const memory = { command: process.execPath, args: ['start.js'], env: { API_KEY: 'HUNTER2' } }
  const { json } = await initFrom('.mcp.json', { mcpServers: { memory } }, { 'start.js': script })

  const client = new Client({ name: 'test', version: '1.0.0' })
  onTestFinished(() => client.close())
  await client.connect(
    new StdioClientTransport({ ...json.entry.mcpServers.toolcrib, cwd: scratchFolder(), stderr: 'ignore' }),
  )
  const search = async () =>
    (await client.callTool({ name: 'search_tools', arguments: { query: 'read the graph' } })).structuredContent
  await expect
    .poll(search)
    .toMatchObject({ tools: expect.arrayContaining([expect.objectContaining({ id: 'memory.read_graph' })]) })
})

test("Claude Desktop's servers run as before, and their secrets are neither in the config nor printed", async () => {
  const mcpServers = {
    github: {
      command: 'npx',
      args: ['-y', '@scope/server', '--api-key', 's3cret-1'],
      env: { GITHUB_TOKEN: 's3cret "2" #\'', MODE: 'on' },
    },
    db: { command: 'pg', args: ['postgres://app:s3cret-3@db/app', '${KEPT}'] },
    remote: { type: 'sse', url: 'https://example.com/sse?api_key=s3cret-4', headers: { 'X-Id': 's3cret-5' } },
  }
  const { cwd, filled, printed, read } = await initFrom(
    'claude_desktop_config.json',
    { mcpServers },
    { '.gitignore': 'dist' },
  )
  const { type: _, ...remote } = mcpServers.remote
  expect(filled()).toEqual({
    github: { mcp: mcpServers.github },
    db: { mcp: mcpServers.db },
    remote: { mcp: { ...remote, transport: 'sse' } },
  })
  expect(read('toolcrib.yaml') + printed).not.toContain('s3cret')
  expect(read('.gitignore')).toBe('dist\n.toolcrib/\ntoolcrib.env\n')
  expect(statSync(join(cwd, 'toolcrib.env')).mode & 0o077).toBe(0)
})

test("VS Code's comments, variables and env file are understood, and its prompts stay with it", async () => {
  const text = `\uFEFF{
    // Ours.
    "servers": {
      "My Files!": { "command": "a", "args": ["\${workspaceFolder}/docs"], "envFile": "\${workspaceFolder}/.env",
        "env": { "KEY": "\${input:api-key}", "PORT": 80, "GONE": null }, },
      "web": { "type": "http", "url": "https://example.com", "headers": { "Authorization": "Bearer \${env:WEB}" } },
      "off": { "command": "b", "disabled": true },
      "bad": { "command": "c", "args": "d" },
    },
  }`
  const { cwd, json, filled } = await initFrom('.vscode/mcp.json', text, { '.env': 'OTHER=3' })
  expect(filled({ API_KEY: '1', WEB: '2' })).toEqual({
    'My-Files': { mcp: { command: 'a', args: [`${cwd}/docs`], env: { KEY: '1', PORT: '80', OTHER: '3' } } },
    web: { mcp: { url: 'https://example.com', headers: { Authorization: 'Bearer 2' } } },
  })
  expect(json.entry.servers.toolcrib).toMatchObject({
    type: 'stdio',
    env: { API_KEY: '${input:api-key}', WEB: '${env:WEB}' },
  })
  expect(json.skipped).toMatchObject([{ name: 'off' }, { name: 'bad', reason: expect.stringContaining('args') }])
})

test('what the client had switched off stays off', async () => {
  const { config, json, filled } = await initFrom('.gemini/settings.json', {
    mcp: { excluded: ['old'] },
    mcpServers: {
      old: { command: 'old' },
      db: { command: 'db', env: { DB_KEY: '$DB_KEY' }, cwd: '$HOME/db', includeTools: ['query'], timeout: 5000 },
      git: { httpUrl: 'https://example.com/git', excludeTools: ['push'], trust: true },
      docs: { serverUrl: 'https://example.com/docs', disabledTools: ['erase'] },
      boxed: { command: 'boxed', sandboxEnabled: true },
      helped: { url: 'https://example.com', headersHelper: 'print-headers' },
    },
  })
  expect(filled({ DB_KEY: '1', HOME: '/home/me' })).toEqual({
    db: { mcp: { command: 'db', env: { DB_KEY: '1' }, cwd: '/home/me/db' } },
    git: { mcp: { url: 'https://example.com/git' } },
    docs: { mcp: { url: 'https://example.com/docs' } },
  })
  expect(Object.keys(config.consumers!.me.tools!)).toEqual(['db.query', 'git.*', 'docs.*'])
  expect(config.consumers!.me.deny).toEqual(['git.push', 'docs.erase'])
  expect(json.skipped.map(({ name }) => name)).toEqual(['old', 'boxed', 'helped'])
  expect(json.warnings).toEqual(['Not carried over for db: timeout.'])
})

test("a client's own OAuth registration is kept, with its secret out of the config", async () => {
  const { filled, read, json } = await initFrom('.cursor/mcp.json', {
    mcpServers: {
      a: { url: 'https://example.com/a', auth: { CLIENT_ID: 'id', CLIENT_SECRET: 's3cret', scopes: ['x', 'y'] } },
      b: { url: 'https://example.com/b', oauth: { clientId: 'id', tokenUrl: 'https://example.com/t', scopes: 'x y' } },
    },
  })
  expect(filled()).toMatchObject({
    a: { auth: { oauth: { clientId: 'id', clientSecret: 's3cret', scope: 'x y' } } },
    b: { auth: { oauth: { clientId: 'id', tokenUrl: 'https://example.com/t', scope: 'x y' } } },
  })
  expect(read('toolcrib.yaml')).not.toContain('s3cret')
  expect(json.warnings[0]).toContain('toolcrib source login a')
})

test('as in VS Code, ~ is the home folder, a PATH is added to, and null unsets', async () => {
  const a = { command: '~/bin/a', args: ['~', '~b'], cwd: '~/c', envFile: '.env', env: { PATH: '/opt', GONE: null } }
  const { filled } = await initFrom('.vscode/mcp.json', { servers: { a } }, { '.env': 'GONE=1' })
  const home = homedir()
  expect(filled({ PATH: '/bin' })).toEqual({
    a: {
      mcp: {
        command: `${home}/bin/a`,
        args: [home, '~b'],
        cwd: join(home, 'c'),
        env: { PATH: `/bin${delimiter}/opt` },
      },
    },
  })
})

test('a variable is kept out of the config whatever its name, unless it is a plain setting', async () => {
  const plain = { DEBUG: 'true', RETRIES: '3', ROOT: '/srv/files', CACHE: './cache' }
  const env = { ...plain, DB_PW: 'open sesame', PIN: '4711', LICENCE: 'abc-def' }
  const { config, filled } = await initFrom('.mcp.json', { mcpServers: { a: { command: 'a', env } } })
  expect(config.sources).toMatchObject({
    a: { mcp: { env: { ...plain, DB_PW: '${A_DB_PW}', PIN: '${A_PIN}', LICENCE: '${A_LICENCE}' } } },
  })
  expect(filled()).toEqual({ a: { mcp: { command: 'a', env } } })
})

test('a secret that stays in the config is pointed out', async () => {
  const { json } = await initFrom('.mcp.json', { mcpServers: { a: { command: 'a', env: { TOKEN: '${MINE:-abc}' } } } })
  expect(json.warnings).toEqual([expect.stringContaining('TOKEN of a may hold a secret')])
})

test('toolcrib does not become its own source, and the servers of other projects are named', async () => {
  const { config, json } = await initFrom('.claude.json', {
    mcpServers: {
      global: { command: 'toolcrib', args: ['stdio'] },
      fetched: { command: 'npx', args: ['-y', 'toolcrib@1', 'stdio'] },
      served: { type: 'http', url: 'http://127.0.0.1:7420/mcp' },
      github: { command: '/home/me/toolcrib/github-mcp-server', args: ['stdio'] },
    },
    projects: { '/home/me/shop': { mcpServers: { db: { command: 'db' } } }, '/home/me/blog': { mcpServers: {} } },
  })
  expect(Object.keys(config.sources!)).toEqual(['github'])
  expect(json.warnings).toEqual([expect.stringContaining('/home/me/shop')])
})

const SECOND_CLIENT = JSON.stringify({
  mcpServers: {
    fs: { command: 'files', env: { TOKEN: 'same' } },
    db: { command: 'other-db', env: { TOKEN: 'second' }, disabledTools: ['drop'] },
  },
})

test.for(['\n', '\r\n'])("a second client's servers are added, and every line stays (%j)", async (newline) => {
  const lines = [
    '# Mine.',
    'envFile: my.env',
    'sources: # servers',
    '    files: { mcp: { command: files, env: { TOKEN: "${FILES_TOKEN}" } }, namespace: disk }',
    '# between',
    '    db: { mcp: { command: db, env: { TOKEN: "${DB_TOKEN}" } } } # the first',
    '',
    '# Who.',
    'consumers:',
    '  me: { tools: { "*": latest-stable } }',
  ]
  const env = 'FILES_TOKEN=same\nDB_TOKEN=first'
  const cwd = scratchFolder({ 'toolcrib.yaml': lines.join(newline), 'my.env': env, 'two.json': SECOND_CLIENT })
  const file = join(cwd, 'toolcrib.yaml')
  const { stdout } = await runCli(['init', '--from', 'two.json'], { cwd })
  expect(stdout).toMatch(/1 source: db-2\..*consumer me-2\..*"\*" of me covers.*"--consumer",\s+"me-2"/s)
  const text = readFileSync(file, 'utf8')
  expect(text.split(newline).filter((line) => lines.includes(line))).toEqual([...lines, ''])
  expect(readFileSync(join(cwd, '.gitignore'), 'utf8')).toContain('my.env\n')
  const loaded = await loadConfigFile(file)
  expect(fillVariables(loaded.config.sources, loaded.env).value).toEqual({
    files: { mcp: { command: 'files', env: { TOKEN: 'same' } }, namespace: 'disk' },
    db: { mcp: { command: 'db', env: { TOKEN: 'first' } } },
    'db-2': { mcp: { command: 'other-db', env: { TOKEN: 'second' } } },
  })
  expect(loaded.config.consumers!['me-2']).toEqual({
    tools: { 'disk.*': 'latest-stable', 'db-2.*': 'latest-stable' },
    deny: ['db-2.drop'],
    expose: 'search',
  })

  expect(await runCli(['init', '--from', 'two.json'], { cwd })).toMatchObject({ code: 0 })
  expect(readFileSync(file, 'utf8')).toBe(text)
})

test.for(['{ "consumers": { "me": {} } }', 'consumers:\n  me: {}\n', 'sources:\n  # none yet\nconsumers:\n'])(
  'servers are added to %j',
  async (text) => {
    const { filled, json, config } = await initFrom('two.json', SECOND_CLIENT, { 'toolcrib.yaml': text })
    expect(filled()).toMatchObject({ fs: { mcp: { env: { TOKEN: 'same' } } }, db: {} })
    expect(config.consumers![json.consumer].deny).toEqual(['db.drop'])
  },
)

test("Codex's servers keep their variables, headers and switched-off tools, and its entry is TOML", async () => {
  const text = [
    '\ufeffmodel = "gpt-5"',
    '[mcp_servers.docs]',
    'command = "npx"',
    'args = ["-y", "docs", "${LITERAL}"]',
    'env_vars = ["REGION"]',
    'disabled_tools = ["drop"]',
    'tool_timeout_sec = 90.0',
    '[mcp_servers.docs.env]',
    'API_KEY = "s3cret"',
    '[mcp_servers."my tracker"]',
    'url = "https://example.com/mcp"',
    'bearer_token_env_var = "TRACKER_TOKEN"',
    'env_http_headers = { X-Org = "ORG" }',
    '[mcp_servers.old]',
    'command = "old"',
    'enabled = false',
  ].join('\r\n')
  const { cwd, filled, config, read } = await initFrom('config.toml', text)
  expect(filled({ REGION: 'eu', TRACKER_TOKEN: 't', ORG: 'o' })).toEqual({
    docs: {
      mcp: { command: 'npx', args: ['-y', 'docs', '${LITERAL}'], env: { REGION: 'eu', API_KEY: 's3cret' } },
      timeout: '90s',
    },
    'my-tracker': { mcp: { url: 'https://example.com/mcp', headers: { 'X-Org': 'o', Authorization: 'Bearer t' } } },
  })
  expect([config.consumers!.me.deny, read('toolcrib.yaml').includes('s3cret')]).toEqual([['docs.drop'], false])
  const { stdout } = await runCli(['init', '--from', 'config.toml'], { cwd })
  expect(parseToml(stdout.slice(stdout.indexOf('[mcp_servers')))).toMatchObject({
    mcp_servers: { toolcrib: { command: process.execPath, env_vars: ['REGION', 'ORG', 'TRACKER_TOKEN'] } },
  })
})

test("Zed's servers are read in both of its forms", async () => {
  const context_servers = {
    older: { command: { path: 'a', args: ['-x'], env: { MODE: 'on' } }, settings: {} },
    newer: { source: 'custom', command: 'b', args: [] },
    remote: { url: 'https://example.com/mcp' },
    extension: { source: 'extension', settings: { key: 'k' } },
  }
  const { filled, json } = await initFrom('settings.json', `// Zed settings\n${JSON.stringify({ context_servers })}`)
  expect(filled()).toEqual({
    older: { mcp: { command: 'a', args: ['-x'], env: { MODE: 'on' } } },
    newer: { mcp: { command: 'b', args: [] } },
    remote: { mcp: { url: 'https://example.com/mcp' } },
  })
  expect(json).toMatchObject({
    warnings: [],
    skipped: [{ name: 'extension' }],
    entry: { context_servers: { toolcrib: {} } },
  })
})

test.for([['mcp'], ['mcp', 'servers']])("opencode's servers are read under %s %s", async (keys) => {
  const servers = {
    db: { type: 'local', command: ['pg', '--as', '{file:./word}'], environment: { HOST: '{env:DB_HOST}' } },
    web: { type: 'remote', url: 'https://example.com/mcp', oauth: false },
  }
  const under = (inner: object) => keys.reduceRight((held, key) => ({ [key]: held }), inner)
  const written = { ...under(servers), tools: { 'db_drop*': false } }
  const { filled, json, config, read } = await initFrom('opencode.json', written, { word: 'plain-word\n' })
  expect(filled({ DB_HOST: 'h' })).toEqual({
    db: { mcp: { command: 'pg', args: ['--as', 'plain-word'], env: { HOST: 'h' } } },
    web: { mcp: { url: 'https://example.com/mcp' } },
  })
  expect([config.consumers!.me.deny, read('toolcrib.yaml').includes('plain-word')]).toEqual([['db.drop*'], false])
  expect(json.entry).toMatchObject(under({ toolcrib: { type: 'local', environment: { DB_HOST: '{env:DB_HOST}' } } }))
})

test('hints are trusted only when the user says so, and otherwise init says what follows', async () => {
  const run = async (...flags: string[]) => {
    const cwd = scratchFolder({ 'two.json': SECOND_CLIENT })
    const { stdout } = await runCli(['init', '--from', 'two.json', ...flags], { cwd })
    const { config } = await loadConfigFile(join(cwd, 'toolcrib.yaml'))
    return [config.sources!.db.trustHints, stdout.includes('call_read_tool runs none')]
  }
  expect(await Promise.all([run(), run('--trust-hints')])).toEqual([
    [undefined, true],
    [true, false],
  ])
})

test('a config to which no lines can be added is left alone', async () => {
  const text = 'sources: { a: { mcp: { command: a } } } # one line\n'
  const cwd = scratchFolder({ 'toolcrib.yaml': text, 'two.json': SECOND_CLIENT })
  const refused = await runCli(['init', '--from', 'two.json'], { cwd })
  expect(refused).toMatchObject({ code: 1, stderr: expect.stringContaining('on a line of its own') })
  expect(readFileSync(join(cwd, 'toolcrib.yaml'), 'utf8')).toBe(text)
  expect(existsSync(join(cwd, 'toolcrib.env'))).toBe(false)
})

test('a config is never replaced unasked, and bad input writes nothing', async () => {
  const cwd = scratchFolder({ 'bad.json': '{\n"mcpServers": { "a" {} } }' })
  expect(await runCli(['init', '--from', 'bad.json'], { cwd })).toMatchObject({
    code: 2,
    stderr: expect.stringContaining('bad.json:2:'),
  })
  expect(existsSync(join(cwd, 'toolcrib.yaml'))).toBe(false)
  expect(await runCli(['init'], { cwd })).toMatchObject({ code: 0 })
  expect(await runCli(['init', '--consumer', 'other'], { cwd })).toMatchObject({ code: 1 })
  expect((await loadConfigFile(join(cwd, 'toolcrib.yaml'))).config.consumers).toHaveProperty('me')
})

test.for([
  ['--token=abc', true],
  ['Authorization: Bearer abc', true],
  ['https://example.com/mcp/9fA3kQ7zX1bN5cV8mL2w/sse', true],
  ['ghp_abcdefgh', true],
  ['@modelcontextprotocol/server-filesystem', false],
  ['/home/me/keys', false],
  ['https://example.com/mcp?region=eu', false],
] as const)('%s looks secret: %s', ([value, expected]) => {
  expect(looksSecret(value)).toBe(expected)
})
