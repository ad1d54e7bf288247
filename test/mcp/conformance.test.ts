import { execFile } from 'node:child_process'
import { stripVTControlCharacters } from 'node:util'
import { expect, test } from 'vitest'
import { needsNode22, ROOT } from '../support/needs.ts'
import { startServer } from '../support/server.ts'
import { fixture, LEGACY, MODERN } from './support.ts'

const SUITE = `${ROOT}node_modules/@modelcontextprotocol/conformance/dist/index.js`

test.for([
  { client: MODERN, upstream: MODERN },
  { client: LEGACY, upstream: MODERN },
  { client: LEGACY, upstream: LEGACY },
])(
  'passes every required $client scenario, before a $upstream upstream',
  { timeout: 180_000 },
  async ({ client, upstream }, context) => {
    needsNode22(context)
    const { url, folder } = await startServer({
      sources: { fixture: { mcp: upstream === LEGACY ? fixture('--legacy') : fixture(), prefix: false } },
      consumers: { suite: { anonymous: true, tools: { 'fixture.*': '*' } } },
    })
    const args = [SUITE, 'server', '--url', `${url}/mcp`, '--requirements', client]
    const { failure, report } = await new Promise<{ failure: unknown; report: string }>((resolve) => {
      execFile(process.execPath, args, { cwd: folder }, (failure, stdout) =>
        resolve({ failure, report: stripVTControlCharacters(stdout) }),
      )
    })
    expect(failure, report.slice(report.indexOf('SUMMARY'))).toBeNull()
    expect(report).toContain('✓ prompts-get-with-image')
  },
)
