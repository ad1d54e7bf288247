import { AsyncLocalStorage } from 'node:async_hooks'
import type { ToolResult } from '../base/tool.ts'
import type { Offer } from '../call/view/offer.ts'
import type { AdapterTurn, OwnTools } from './adapter-turn.ts'
import type { TaskBackend } from './backend.ts'
import type { LoadedTools } from './loaded-tools.ts'
import { withOwnNames } from './own-names.ts'
import { openTurn, type Turn, type TurnOptions } from './turn.ts'

/** The pipeline stands between a framework's call and its tool, and carries only JSON. The frame goes round it here. */
export const frames = new AsyncLocalStorage<object>()

export async function localAdapterTurn(
  backend: TaskBackend,
  loaded: LoadedTools,
  options: TurnOptions<'mcp'>,
  own: OwnTools,
): Promise<AdapterTurn> {
  const functionOf = (offer: Offer): object | undefined => backend.functionOf(offer)
  const named = await withOwnNames(backend, own.idsByName, (offer) => own.has(functionOf(offer)))
  const turn: Turn<'mcp'> = await openTurn(named, loaded, options)
  return {
    tools: turn.tools,
    loaded: turn.loaded,
    functionOf,
    argumentsFor: (offer, sent) => backend.argumentsFor(offer, sent),
    mayNeedApproval: (offer) => backend.mayNeedApproval(offer),
    ask: ({ handle }, sent) => backend.ask({ target: { handle }, arguments: sent }),
    async run(call, runOptions, frame) {
      const run = (): Promise<ToolResult[]> => turn.run([call], runOptions)
      const [result] = (await (frame ? frames.run(frame, run) : run())) as [ToolResult]
      return result
    },
  }
}
