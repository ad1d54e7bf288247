import { key, required, type TableGroup } from './table-group.ts'

export interface ApprovalTables {
  /** A request for a person's approval, until it is used or expires. Its arguments are a sealed row. */
  approvals: {
    id: string
    /** A keyed hash of the exact call, by which the same call finds its request again. */
    fingerprint: string
    /** A hash of the consumer and the subject. */
    caller: string
    state: 'waiting' | 'approved' | 'rejected' | 'running'
    created: number
    expires: number
    /** An `ApprovalRequest`, as JSON. */
    request: string
    /** A `Verdict`, as JSON. */
    verdict: string | null
  }
}

export const approvals: TableGroup = {
  // An approval that was used after the export must not be there to use again after an import.
  transient: ['approvals'],
  statements: ({ table, index }) => [
    table('approvals')
      .addColumn('id', 'text', key)
      .addColumn('fingerprint', 'text', (column) => column.notNull().unique())
      .addColumn('caller', 'text', required)
      .addColumn('state', 'text', required)
      .addColumn('created', 'bigint', required)
      .addColumn('expires', 'bigint', required)
      .addColumn('request', 'text', required)
      .addColumn('verdict', 'text'),
    index('approvals_by_caller').on('approvals').column('caller'),
    index('approvals_by_expiry').on('approvals').column('expires'),
  ],
}
