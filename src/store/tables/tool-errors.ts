import { required, type TableGroup } from './table-group.ts'

export interface ToolErrorTables {
  /** The latest error texts of each version. `key` is the same for texts that differ only in their numbers. */
  tool_errors: {
    tool: string
    version: string
    key: string
    code: string
    status: number | null
    text: string
    calls: number
    last_seen: number
  }
}

export const toolErrors: TableGroup = {
  // They are kept for a day, which an export would outlast.
  transient: ['tool_errors'],
  statements: ({ table }) => [
    table('tool_errors')
      .addColumn('tool', 'text', required)
      .addColumn('version', 'text', required)
      .addColumn('key', 'text', required)
      .addColumn('code', 'text', required)
      .addColumn('status', 'integer')
      .addColumn('text', 'text', required)
      .addColumn('calls', 'bigint', required)
      .addColumn('last_seen', 'bigint', required)
      .addPrimaryKeyConstraint('tool_errors_key', ['tool', 'version', 'key']),
  ],
}
