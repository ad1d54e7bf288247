import type { IncomingMessage } from 'node:http'
import { RefusedCaller } from '../access/statement.ts'
import { FORMAT_NAMES, formatNamed, readCalls } from '../agent/formats/formats.ts'
import { objectOf, type JsonObject } from '../base/json.ts'
import type { Core } from '../operations/core.ts'
import { readJson } from './request-body.ts'

/** A caller that is shut out can make us read this much, and no more. */
const MOST_BYTES = 65_536
const MOST_CALLS = 20

/** Where a known consumer was refused at the door, gives each call that it brought a record and a span. Runs nothing. */
export async function recordRefusedCall(
  core: Core,
  request: IncomingMessage,
  error: unknown,
  via: 'mcp' | 'http',
): Promise<void> {
  if (!(error instanceof RefusedCaller) || request.method !== 'POST') return
  // Over HTTP the route says that this is a call, even where the body cannot be read.
  const names = await readJson(request, MOST_BYTES)
    .then((body) => namesCalledIn(objectOf(body), via))
    .catch(() => (via === 'http' ? [''] : []))
  for (const name of names.slice(0, MOST_CALLS))
    await core.gateway.call(error.caller, { target: { name }, arguments: {}, via, turnedAway: error })
}

/** The handle, wire name or id in each call of an MCP message, a call over HTTP, or a turn's calls. */
function namesCalledIn(body: JsonObject, via: 'mcp' | 'http'): string[] {
  if (via === 'mcp') return body.method === 'tools/call' ? [nameIn(objectOf(body.params))] : []
  const format = FORMAT_NAMES.find((name) => name === body.format)
  return format ? readCalls(formatNamed(format), body.calls).map((call) => nameIn({ ...call })) : [nameIn(body)]
}

function nameIn({ handle, name, tool, arguments: args }: JsonObject): string {
  const isByHandle = name === 'call_tool' || name === 'call_read_tool'
  return [isByHandle ? objectOf(args).handle : handle, name, tool].find((each) => typeof each === 'string') ?? ''
}
