import { sql } from '../kysely.ts'
import type { TableGroup } from './table-group.ts'

export interface ConfigTables {
  /** A `RecordedConfig` as JSON. It is a column and no type of change, which would stop the nodes of release 0.1.0. */
  revisions: { config: string | null }
}

export const configs: TableGroup = {
  statements: () => [
    sql`alter table revisions add column config text`,
    // Format 1 gave a config's digest in the reason.
    sql`update revisions set config = '{"digest":"' || substr(reason, 8, 12) || '","generation":' || revision || '}'
      where actor = 'config' and reason like 'config ____________%'`,
  ],
}
