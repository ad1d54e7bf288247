import type { ApprovalNotice } from '../base/approval.ts'
import { ToolcribError } from '../base/errors.ts'
import type { JsonObject } from '../base/json.ts'
import type { ToolResult } from '../base/tool.ts'
import type { Offer } from '../call/view/offer.ts'
import type { McpCall } from './formats/mcp.ts'
import type { LoopRunOptions } from './runner.ts'
import type { Turn, TurnOptions } from './turn.ts'

/** The tools that a framework made, which keep their own names in its loop. */
export interface OwnTools {
  readonly idsByName: ReadonlyMap<string, ReadonlySet<string>>
  /** Whether a registered function is one of them. */
  has(registered: object | undefined): boolean
}

/** A turn, with what an adapter needs to treat a framework's own tools as the framework would. */
export interface AdapterTurn extends Pick<Turn<'mcp'>, 'tools' | 'loaded'> {
  /** The function that was registered for a tool, where that is in this process. */
  functionOf(offer: Offer): object | undefined
  /** What that function would get for these arguments. Nothing if they would be refused. */
  argumentsFor(offer: Offer, sent: unknown): JsonObject | undefined
  mayNeedApproval(offer: Offer): boolean
  /** Who must approve this call, if anyone. An operator is asked now, and nothing runs. */
  ask(offer: Offer, sent: unknown): Promise<Partial<ApprovalNotice> | undefined>
  /** A function in this process gets `frame` as its third argument. */
  run(call: McpCall, options: LoopRunOptions, frame: object | undefined): Promise<ToolResult>
}

export type OpenAdapterTurn = (options: TurnOptions<'mcp'>, own: OwnTools) => Promise<AdapterTurn>

/** Every task, local or remote, enters itself here, since this is no part of a task's public interface. */
export const ADAPTER_TURNS = new WeakMap<object, OpenAdapterTurn>()

export function openAdapterTurn(task: object, options: TurnOptions<'mcp'>, own: OwnTools): Promise<AdapterTurn> {
  const open = ADAPTER_TURNS.get(task)
  if (open) return open(options, own)
  throw new ToolcribError('invalid', 'invalid_task', 'This is not a task. Make one with crib.task().')
}
