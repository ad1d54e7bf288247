import type { Call } from '../call.ts'
import { isAppOnly, needsInteraction } from '../client-marks.ts'
import { Refusal, unknownTool } from '../refusal.ts'

/** Refuses a call that would get round what an MCP client does for a marked tool. */
export function keepClientMarks(call: Call): Call | Refusal {
  const { request, placement } = call
  const { definition, name } = placement.offer
  if (!definition._meta || request.isDirect || request.copy) return call
  // Only a host's own code names a tool by its id.
  if (isAppOnly(definition) && !('id' in request.target)) return unknownTool(request.target)
  if (request.via !== 'mcp' || !needsInteraction(definition)) return call
  const advice = `Nothing was run. Call the tool ${name} itself, which is in your list of tools.`
  return new Refusal('forbidden', `The user must confirm each call of ${name}. ${advice}`)
}
