import type { CallRecord } from '../base/call-record.ts'
import { isJsonObject } from '../base/json.ts'
import type { CallCode, ToolResult } from '../base/tool.ts'
import { topLevelKeys } from '../schema/declared-keys.ts'
import { parseTraceparent } from '../telemetry/traceparent.ts'
import type { CallProgress } from './call.ts'
import type { Placement } from './placement.ts'
import { askedFor } from './refusal.ts'

// A call that was sent and ended with one of these reached the tool, and so cost something.
const CHARGED: ReadonlySet<CallCode | undefined> = new Set([
  undefined,
  'tool_error',
  'invalid_output',
  'timeout',
] as const)

export function recordOf(progress: CallProgress, result: ToolResult, code: CallCode | undefined): CallRecord {
  const { caller, request, route, placement } = progress
  const version = placement?.version
  const stated = result._meta?.['dev.toolcrib/cost']
  return {
    id: progress.id,
    time: progress.time,
    durationMs: performance.now() - progress.started,
    resolveMs: progress.resolveMs,
    via: request.via,
    consumer: caller.consumer,
    subject: caller.subject,
    asked: route ? undefined : askedFor(request.target),
    tool: route?.tool.id,
    version: version?.version,
    digest: version?.digest,
    servedBy: placement?.runner === version ? undefined : placement?.runner.version,
    source: placement?.sandbox ?? version?.binding.source,
    reason: placement?.reason,
    rollout: route?.rollout?.id,
    code,
    cost: isCost(stated) ? stated : progress.ran && CHARGED.has(code) ? placement?.traits.cost : undefined,
    keys: placement && declaredKeysSent(placement, request.arguments),
    traceId: parseTraceparent(request.meta?.traceparent)?.traceId,
  }
}

function isCost(value: unknown): value is number {
  return typeof value === 'number' && value >= 0 && value < Infinity
}

// A key that no schema declares could be a value that the model put in the wrong place.
function declaredKeysSent({ version }: Placement, args: unknown): string[] {
  const declared = topLevelKeys(version.definition.inputSchema)
  return isJsonObject(args) ? Object.keys(args).filter((key) => declared.has(key)) : []
}
