import type { Outcome } from '../action.ts'
import { connectToServer, serverUrlOf, type ConnectionOptions } from '../connection.ts'
import { paint, plain } from '../output.ts'

export async function consoleLink(options: ConnectionOptions): Promise<Outcome> {
  const server = serverUrlOf(options)
  const { code, expiresAt } = await connectToServer(options)('POST /v1/sign-in-links', {})
  return { data: { url: linkTo(server, code), expiresAt }, text: signInText(server, code) }
}

export function signInText(server: string, code: string): string {
  const link = paint('bold', plain(linkTo(server, code)))
  return `Open the console (the link signs you in once, within 10 minutes):\n  ${link}`
}

/** A browser sends no fragment to a server, so the code reaches no access log. */
function linkTo(server: string, code: string): string {
  return `${server.replace(/\/+$/, '')}/#code=${code}`
}
