import type * as z from 'zod'
import type { DeepReadonly } from '../base/schema-types.ts'
import { bridgeOperations } from './bridges/bridges.ts'
import { approvalOperations } from './calling/approvals.ts'
import { callerOperations } from './calling/callers.ts'
import { turnOperations } from './calling/turns.ts'
import { reachOperations } from './catalog/consumer-tools.ts'
import { explainOperations } from './catalog/explain.ts'
import { toolListOperations } from './catalog/tool-list.ts'
import { toolOperations } from './catalog/tools.ts'
import { auditOperations } from './monitoring/audit.ts'
import { callOperations } from './monitoring/calls.ts'
import { learningOperations } from './monitoring/learning.ts'
import { statusOperations } from './monitoring/status.ts'
import { usageOperations } from './monitoring/usage.ts'
import type { Operation } from './operation.ts'
import { blockOperations } from './releases/blocks.ts'
import { gitopsOperations } from './releases/gitops.ts'
import { impactOperations } from './releases/impact.ts'
import { lifecycleOperations } from './releases/lifecycle.ts'
import { lockOperations } from './releases/locks.ts'
import { publishOperations } from './releases/publish.ts'
import { rolloutOperations } from './rollouts/rollouts.ts'
import { trialOperations } from './rollouts/trials.ts'
import { scorecardOperations } from './scorecard/scorecard.ts'
import { settingsOperations } from './settings/settings.ts'
import { signInOperations } from './settings/sign-in.ts'
import { tokenOperations } from './settings/tokens.ts'

/** Every operation, by its HTTP route. The server, the OpenAPI document and the clients' types all derive from this. */
export const operations = {
  ...callerOperations,
  ...turnOperations,
  ...approvalOperations,
  ...statusOperations,
  ...toolListOperations,
  ...toolOperations,
  ...publishOperations,
  ...lifecycleOperations,
  ...blockOperations,
  ...rolloutOperations,
  ...trialOperations,
  ...explainOperations,
  ...settingsOperations,
  ...bridgeOperations,
  ...gitopsOperations,
  ...impactOperations,
  ...lockOperations,
  ...reachOperations,
  ...tokenOperations,
  ...signInOperations,
  ...auditOperations,
  ...callOperations,
  ...usageOperations,
  ...learningOperations,
  ...scorecardOperations,
} satisfies Record<`${'GET' | 'POST' | 'PUT' | 'DELETE'} /v1/${string}`, Operation>

export type ApiRoute = keyof typeof operations
export type ApiInput<Route extends ApiRoute> = DeepReadonly<z.input<(typeof operations)[Route]['input']>>
export type ApiOutput<Route extends ApiRoute> = z.output<(typeof operations)[Route]['output']>

/** Runs an operation, in this process or on a server. */
export type Api = <Route extends ApiRoute>(route: Route, input: ApiInput<Route>) => Promise<ApiOutput<Route>>
