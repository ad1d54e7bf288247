import type { Kysely } from 'kysely'
import { approvals, type ApprovalTables } from './tables/approvals.ts'
import { configs, type ConfigTables } from './tables/configs.ts'
import { format1, type Format1Tables } from './tables/format-1.ts'
import { idempotencyKeys, type IdempotencyTables } from './tables/idempotency-keys.ts'
import { lessons, type LessonTables } from './tables/lessons.ts'
import { limits, type LimitTables } from './tables/limits.ts'
import { sealed, type SealedTables } from './tables/sealed.ts'
import type { TableGroup } from './tables/table-group.ts'
import { toolErrors, type ToolErrorTables } from './tables/tool-errors.ts'

export type { SqlDialect } from './tables/table-group.ts'

export type StoreSchema = Format1Tables &
  ConfigTables &
  SealedTables &
  ToolErrorTables &
  LessonTables &
  ApprovalTables &
  IdempotencyTables &
  LimitTables

export type Database = Kysely<StoreSchema>

/**
 * A store's format is the number of these that it has been through. A released one never changes. Nodes of the release
 * before go on running meanwhile, so one that they cannot live with must also log a change of a type that stops them.
 */
export const MIGRATIONS: readonly (readonly TableGroup[])[] = [
  [format1],
  // Format 2 is not released yet, so new tables go here.
  [configs, sealed, toolErrors, lessons, approvals, idempotencyKeys, limits],
]
