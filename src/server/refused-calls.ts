import type { IncomingMessage } from 'node:http'
import { RefusedCaller } from '../access/statement.ts'
import { objectOf } from '../base/json.ts'
import type { Core } from '../operations/core.ts'
import { readJson } from './request-body.ts'

/** A caller that is shut out can make us read this much, and no more. */
const MOST_BYTES = 65_536

/** Where a known consumer was refused at the door, gives the call that it brought its record and span. Runs nothing. */
export async function recordRefusedCall(
  core: Core,
  request: IncomingMessage,
  error: unknown,
  via: 'mcp' | 'http',
): Promise<void> {
  if (!(error instanceof RefusedCaller) || request.method !== 'POST') return
  const read = await readJson(request, MOST_BYTES).catch(() => undefined)
  const body = objectOf(read)
  if (via === 'mcp' && body.method !== 'tools/call') return
  const { handle, name, tool, arguments: args } = via === 'mcp' ? objectOf(body.params) : body
  const isByHandle = name === 'call_tool' || name === 'call_read_tool'
  const asked = [isByHandle ? objectOf(args).handle : handle, name, tool].find((each) => typeof each === 'string') ?? ''
  await core.gateway.call(error.caller, { target: { name: asked }, arguments: {}, via, turnedAway: error })
}
