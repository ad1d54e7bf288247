import { existsSync, readFileSync, statSync } from 'node:fs'
import { join } from 'node:path'
import { Client } from '@modelcontextprotocol/client'
import { StdioClientTransport } from '@modelcontextprotocol/client/stdio'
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
  return { cwd, json, printed: stdout + stderr, filled, read: (file: string) => readFileSync(join(cwd, file), 'utf8') }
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

test('a secret that stays in the config is pointed out', async () => {
  const { json } = await initFrom('.mcp.json', { mcpServers: { a: { command: 'a', env: { TOKEN: '${MINE:-abc}' } } } })
  expect(json.warnings).toEqual([expect.stringContaining('TOKEN of a may hold a secret')])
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
