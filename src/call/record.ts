import type { CallRecord } from '../base/call-record.ts'
import { isJsonObject } from '../base/json.ts'
import type { CallCode, ToolResult } from '../base/tool.ts'
import { wireKey, type Catalog } from '../registry/catalog.ts'
import { splitReference } from '../registry/pattern.ts'
import { topLevelKeys } from '../schema/declared-keys.ts'
import { parseTraceparent } from '../telemetry/traceparent.ts'
import type { CallProgress } from './call.ts'
import { servedByOf, type Placement } from './placement.ts'
import { askedFor } from './refusal.ts'

// A call that was sent and ended with one of these reached the tool, and so cost something.
const CHARGED: ReadonlySet<CallCode | undefined> = new Set([
  undefined,
  'tool_error',
  'invalid_output',
  'timeout',
] as const)

/** Why a call failed, beyond its code. This is for operators. */
export interface FailureCause extends Pick<CallRecord, 'status' | 'policy'> {
  readonly detail?: string
}

export function recordOf(
  catalog: Catalog,
  progress: CallProgress,
  result: ToolResult,
  code: CallCode | undefined,
  cause?: FailureCause,
): CallRecord {
  const { caller, request, route, placement } = progress
  const version = placement?.version
  const stated = result._meta?.['dev.toolcrib/cost']
  const asked = route ? undefined : askedFor(request.target)
  return {
    id: progress.id,
    time: progress.time,
    durationMs: performance.now() - progress.started,
    resolveMs: progress.resolveMs,
    via: request.via,
    consumer: caller.consumer,
    subject: caller.subject,
    tags: caller.tags,
    stage: caller.stage,
    narrowedTo: caller.narrowedTo,
    pool: route?.pool,
    asked,
    tool: asked === undefined ? route?.tool.id : toolNamed(catalog, asked),
    version: version?.version,
    digest: version?.digest,
    servedBy: placement && servedByOf(placement),
    source: placement?.sandbox ?? placement?.runner.binding.source,
    reason: placement?.reason,
    rollout: route?.rollout?.id,
    code,
    status: cause?.status ?? (code && statusOf(result)),
    policy: cause?.policy,
    cost: isCost(stated) ? stated : progress.ran && CHARGED.has(code) ? placement?.traits.cost : undefined,
    keys: placement && declaredKeysSent(placement, request.arguments),
    script: request.script,
    traceId: parseTraceparent(request.meta?.traceparent)?.traceId,
  }
}

/** The tool that a refused caller meant, by its id, handle or wire name. Operators look for the call under that tool. */
function toolNamed({ tools, wireNames }: Catalog, asked: string): string | undefined {
  return tools.get(splitReference(asked).tool)?.id ?? wireNames.get(wireKey(asked))
}

/** An HTTP source starts a line of each error result with the status. */
function statusOf({ content: [first] }: ToolResult): number | undefined {
  const status = /^HTTP ([3-5]\d\d)\b/m.exec(first?.text?.slice(0, 200) ?? '')?.[1]
  return status === undefined ? undefined : Number(status)
}

function isCost(value: unknown): value is number {
  return typeof value === 'number' && value >= 0 && value < Infinity
}

// A key that no schema declares could be a value that the model put in the wrong place.
function declaredKeysSent({ version }: Placement, args: unknown): string[] {
  const declared = topLevelKeys(version.definition.inputSchema)
  return isJsonObject(args) ? Object.keys(args).filter((key) => declared.has(key)) : []
}
