import type * as z from 'zod'
import { callerOperations } from './callers.ts'
import type { DeepReadonly, Operation } from './operation.ts'
import { lifecycleOperations } from './lifecycle.ts'
import { explainOperations } from './explain.ts'
import { settingsOperations } from './settings.ts'
import { tokenOperations } from './tokens.ts'
import { auditOperations } from './audit.ts'
import { turnOperations } from './turns.ts'
import { statusOperations } from './status.ts'
import { toolOperations } from './tools.ts'

/** Every operation, by its HTTP route. The server, the OpenAPI document and the clients' types all derive from this. */
export const operations = {
  ...callerOperations,
  ...turnOperations,
  ...statusOperations,
  ...toolOperations,
  ...lifecycleOperations,
  ...explainOperations,
  ...settingsOperations,
  ...tokenOperations,
  ...auditOperations,
} satisfies Record<`${'GET' | 'POST' | 'PUT' | 'DELETE'} /v1/${string}`, Operation>

export type ApiRoute = keyof typeof operations
export type ApiInput<Route extends ApiRoute> = DeepReadonly<z.input<(typeof operations)[Route]['input']>>
export type ApiOutput<Route extends ApiRoute> = z.output<(typeof operations)[Route]['output']>

/** Runs an operation, in this process or on a server. */
export type Api = <Route extends ApiRoute>(route: Route, input: ApiInput<Route>) => Promise<ApiOutput<Route>>
