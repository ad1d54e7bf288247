import type { Crib, CribOptions } from './crib.ts'

export type { AdapterOptions, AdoptedTool, AdoptionOptions } from './agent/adapter-core.ts'
export type { CallIn, FormatName, ReplyIn, ToolIn } from './agent/formats/formats.ts'
export type { ToolId, ToolInput, ToolOutput } from './agent/host-call.ts'
export type { Omission } from './agent/layout.ts'
export type { TaskState } from './agent/loaded-tools.ts'
export type { RunOptions } from './agent/runner.ts'
export type { Task, TaskOptions, TaskSearchOptions } from './agent/task.ts'
export type { Turn, TurnOptions } from './agent/turn.ts'
export { ToolcribError, type ErrorKind } from './base/errors.ts'
export type { Logger } from './base/logger.ts'
export type { CallCode, Effect, ToolDefinition, ToolResult } from './base/tool.ts'
export { compareTools, type CompareOptions } from './bridge/compare.ts'
export type { BridgeSteps, Step } from './bridge/steps.ts'
export { suggestBridge, type BridgeSuggestion } from './bridge/suggest/suggest-bridge.ts'
export type { Authorization, Authorize } from './call/deployment.ts'
export type { Hit, Offer } from './call/view/offer.ts'
export type { Resolution } from './call/view/resolution.ts'
export type { Crib, CribOptions } from './crib.ts'
export type { FunctionTool } from './operations/releases/local-functions.ts'
export type { Api, ApiInput, ApiOutput, ApiRoute } from './operations/table.ts'
export type { Publication } from './registry/publish.ts'
export {
  type Bump,
  type ChangeClass,
  type ComparableTool,
  type ToolChange,
  type ToolComparison,
  type Verdict,
} from './schema/compare-tools.ts'
export { isSubschema } from './schema/is-subschema.ts'
export type { Embed } from './search/tool-index.ts'
export type { Identity, RunContext } from './sources/functions.ts'

/** Opens a registry in this process, and waits for the first sync of its sources. */
export async function createCrib<Context = unknown>(options?: CribOptions<Context>): Promise<Crib<Context>> {
  // Loaded only now, so that a program which only compares tools pays for no config parser and no store.
  return (await import('./crib.ts')).createCrib(options)
}
export type { Elicitation, ElicitationAnswer, HostOptions, ToolProgress } from './agent/host-questions.ts'
export type { WaitingCall } from './agent/waiting-calls.ts'
