const BREAK_LABEL = 'breaking-change'

/** What is known of the pull or merge request under check. */
export interface Review {
  readonly labels: readonly string[]
  readonly author?: string
  /** The commit under check. */
  readonly commit?: string
  /** Approvals that still stand. One that names no commit is vouched for by whoever gave it. */
  readonly approvals: readonly { readonly user: string; readonly commit?: string }[]
}

export interface Approval {
  readonly approved: boolean
  readonly reason: 'labelled' | 'approved' | 'no-label' | 'no-approval' | 'own-approval' | 'stale-approval'
  readonly message: string
}

/** Whether a break may pass: with the label and, where approvers are named, one's approval of this commit. */
export function judgeApproval({ labels, author, commit, approvals }: Review, approvers: readonly string[]): Approval {
  const refuse = (reason: Approval['reason'], message: string): Approval => ({ approved: false, reason, message })
  const needed = `an approval of the current commit by ${approvers.join(' or ')}`
  if (!labels.some((label) => isSameName(label, BREAK_LABEL))) {
    return refuse(
      'no-label',
      `A break needs the "${BREAK_LABEL}" label${approvers.length > 0 ? `, and ${needed}` : ''}.`,
    )
  }
  if (approvers.length === 0)
    return { approved: true, reason: 'labelled', message: `The "${BREAK_LABEL}" label allows the break.` }

  const byApprovers = approvals.filter(({ user }) => approvers.some((name) => isSameName(name, user)))
  const byOthers = byApprovers.filter(({ user }) => author === undefined || !isSameName(user, author))
  const current = byOthers.find((approval) => approval.commit === undefined || commit?.startsWith(approval.commit))
  if (current) return { approved: true, reason: 'approved', message: `${current.user} approved the break.` }
  if (byOthers[0])
    return refuse('stale-approval', `${byOthers[0].user} approved an earlier commit. A break needs ${needed}.`)
  if (byApprovers[0])
    return refuse('own-approval', `The author's own approval does not count. A break needs ${needed}.`)
  return refuse('no-approval', `A break needs ${needed}.`)
}

function isSameName(a: string, b: string): boolean {
  const plain = (name: string): string => name.replace(/^@/, '').toLowerCase()
  return plain(a) === plain(b)
}
