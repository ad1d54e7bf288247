import { execFile } from 'node:child_process'
import { writeFileSync } from 'node:fs'
import { join } from 'node:path'
import { stripVTControlCharacters } from 'node:util'
import { expect, test } from 'vitest'
import { needsNode22, ROOT } from '../support/needs.ts'
import { startServer } from '../support/server.ts'
import { fixture, LEGACY, MODERN } from './support.ts'

const SUITE = `${ROOT}node_modules/@modelcontextprotocol/conformance/dist/index.js`

// What an upstream of the older revision cannot say to a client of the newer.
const UNSAYABLE = [
  // Its questions have no keys, by which a client could know them or answer ahead. The second is only a warning.
  'input-required-result-basic-elicitation:sep-2322-elicitation-incomplete',
  'input-required-result-ignore-extra-params:sep-2322-ignore-unexpected-params',
  // It is not told each request's capabilities, so it cannot choose its questions by them.
  'input-required-result-capability-check:sep-2322-respect-client-capabilities',
  'input-required-result-multiple-input-requests:sep-2322-multiple-inputs-incomplete',
]

test.for([
  { client: MODERN, upstream: MODERN },
  { client: LEGACY, upstream: MODERN },
  { client: LEGACY, upstream: LEGACY },
  { client: MODERN, upstream: LEGACY, except: UNSAYABLE },
])(
  'passes the required $client scenarios, before a $upstream upstream',
  { timeout: 180_000 },
  async ({ client, upstream, except = [] }, context) => {
    needsNode22(context)
    const { url, folder } = await startServer({
      sources: {
        fixture: { mcp: { ...(upstream === LEGACY ? fixture('--legacy') : fixture()), roots: true }, prefix: false },
      },
      consumers: { suite: { anonymous: true, tools: { 'fixture.*': '*' } } },
    })
    const args = [SUITE, 'server', '--url', `${url}/mcp`, '--requirements', client]
    // A listed check that passes fails the run too.
    writeFileSync(join(folder, 'expected.yaml'), JSON.stringify({ server: except }))
    if (except.length > 0) args.push('--expected-failures', 'expected.yaml')
    const { failure, report } = await new Promise<{ failure: unknown; report: string }>((resolve) => {
      execFile(process.execPath, args, { cwd: folder }, (failure, stdout) =>
        resolve({ failure, report: stripVTControlCharacters(stdout) }),
      )
    })
    expect(failure, report.slice(report.indexOf('SUMMARY'))).toBeNull()
    expect(report).toContain('✓ prompts-get-with-image')
    // These do not count towards the exit code.
    const unscored = ['json-schema-2020-12', 'http-header-validation', 'http-custom-header-server-validation']
    for (const scenario of client === MODERN ? unscored : []) expect(report).toContain(`✓ ${scenario}:`)
  },
)
