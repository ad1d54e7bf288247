import { build, type BuildOptions } from 'esbuild'
import { ROOT } from '../support/needs.ts'
import { startUpstream } from '../support/upstream.ts'
import { openServer } from '../telemetry/support.ts'

/** Bundles a program against the built package, as a user's esbuild would. */
export async function bundle(contents: string, options: BuildOptions): Promise<string> {
  const stdin = { contents, resolveDir: `${ROOT}test/package` }
  const result = await build({ stdin, bundle: true, write: false, tsconfigRaw: {}, logLevel: 'error', ...options })
  return result.outputFiles[0].text
}

/** An MCP source of each transport, and what `useLibrary` gives with them. */
export async function librarySources() {
  const [child, remote] = await Promise.all([startUpstream(), startUpstream({ transport: 'http' })])
  const expected = { verdict: 'breaking', replies: ['A-1 is here', 'forbidden'], echoes: ['echo', 'echo'], state: 'ok' }
  return { sources: { child: { mcp: child.mcp }, remote: { mcp: remote.mcp } }, expected }
}

/** A server for `useClient`, and what that gives. */
export async function clientServer(origins: string[] = []) {
  const token = 'agent-token-for-tests'
  const { url, register } = await openServer({
    server: { origins },
    consumers: { agent: { token, tools: { '*': '*' } } },
  })
  await register({ id: 'shop.echo', inputSchema: {}, run: () => 'Hello' })
  return { url, token, expected: { replies: ['Hello', 'Shop'], adapted: 'Shop', code: 'unknown_tool' } }
}
