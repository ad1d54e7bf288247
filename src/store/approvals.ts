import { createHmac, randomBytes } from 'node:crypto'
import type { Approval, ApprovalRequest, Verdict } from '../base/approval.ts'
import { DAY_MS, MINUTE_MS } from '../base/duration.ts'
import { ToolcribError } from '../base/errors.ts'
import { digestOf } from '../registry/digest.ts'
import type { Ledger } from './ledger.ts'
import type { Database, StoreSchema } from './schema.ts'
import type { Address } from './sealed-rows.ts'
import { takeTurn } from './sql.ts'
import type { Store } from './store.ts'

export const MOST_WAITING_PER_CALLER = 100
/** For how long the same call is told that it has been sent, where the node that sent it never says how it ended. */
const RUNNING_MS = 10 * MINUTE_MS
/** For how long after that a new request for the same call warns its approver. */
const IN_DOUBT_MS = DAY_MS
const IN_DOUBT =
  'This same call was approved before, and how it ended is not known. Check that it did not take effect before you approve it again.'
/** For how long the same call gets a rejection again, once it has been told of it. */
const REJECTION_MS = 10 * MINUTE_MS

/** Requests for approval. Each step is one conditional write, so of any nodes that try it at once, one succeeds. */
export class Approvals {
  readonly #store: Store
  readonly #ledger: Ledger

  constructor(store: Store, ledger: Ledger) {
    this.#store = store
    this.#ledger = ledger
  }

  /** The request for the call that has this digest. It is made if there is none, unless its caller has too many. */
  async join(digest: string, request: ApprovalRequest, argumentsText: string): Promise<Approval | undefined> {
    const { db, sealed, dialect } = this.#store
    // Without a key, whoever has the database could guess the arguments from their hash.
    const keys = [await sealed.keys.first(), ...(await sealed.keys.all())]
    const fingerprints = keys.map(({ bytes }) =>
      createHmac('sha256', bytes)
        .update(digestOf([digest, request.by, request.approvers]))
        .digest('hex'),
    )
    const find = (within: Database) => live(within).where('fingerprint', 'in', fingerprints).executeTakeFirst()
    const known = await find(db)
    if (known && !isInDoubt(known)) return approvalOf(known)

    const [id, created] = [`apr_${randomBytes(12).toString('hex')}`, Date.now()]
    const caller = digestOf([request.consumer ?? null, request.subject ?? null])
    const expires = created + request.lifeMs
    await sealed.put(argumentsOf(id, request), argumentsText, expires)
    const row = await db.transaction().execute(async (transaction) => {
      await takeTurn(transaction, dialect, caller)
      const raced = await find(transaction)
      if (raced && !isInDoubt(raced)) return raced
      await transaction
        .deleteFrom('approvals')
        .where('caller', '=', caller)
        .where('expires', '<=', Date.now())
        .execute()
      const own = live(transaction).where('caller', '=', caller).where('state', '=', 'waiting')
      if ((await own.clearSelect().select('id').execute()).length >= MOST_WAITING_PER_CALLER) return undefined
      if (raced) await transaction.deleteFrom('approvals').where('id', '=', raced.id).execute()
      const asked = raced ? { ...request, message: `${IN_DOUBT} ${request.message ?? ''}`.trim() } : request
      const values = { id, fingerprint: fingerprints[0]!, caller, created, expires, request: JSON.stringify(asked) }
      return transaction
        .insertInto('approvals')
        .values({ ...values, state: 'waiting' })
        .returningAll()
        .executeTakeFirst()
    })
    if (row?.id !== id) await sealed.delete(argumentsOf(id, request))
    return row && approvalOf(row)
  }

  async get(id: string): Promise<Approval | undefined> {
    const row = /^\w+$/.test(id) ? await live(this.#store.db).where('id', '=', id).executeTakeFirst() : undefined
    return row && approvalOf(row)
  }

  /** The oldest first. */
  async waiting(): Promise<Approval[]> {
    const rows = await live(this.#store.db).where('state', '=', 'waiting').orderBy('created').orderBy('id').execute()
    return rows.map(approvalOf)
  }

  /** They are kept only until the request is decided. */
  async argumentsText(approval: Approval): Promise<string | undefined> {
    return (await this.#store.sealed.get(argumentsOf(approval.id, approval)))?.text
  }

  /** Writes a decision and its entry in the audit trail in one transaction. Throws if the request no longer waits. */
  async decide(approval: Approval, verdict: Verdict): Promise<Approval> {
    const { id, by, tool, version, consumer, subject, lifeMs } = approval
    const decided = { state: verdict.approved ? 'approved' : 'rejected', expires: Date.now() + lifeMs } as const
    const alongside = async (transaction: Database): Promise<void> => {
      const { numUpdatedRows } = await transaction
        .updateTable('approvals')
        .set({ ...decided, verdict: JSON.stringify(verdict) })
        .where('id', '=', id)
        .where('state', '=', 'waiting')
        .where('expires', '>', Date.now())
        .executeTakeFirst()
      if (!numUpdatedRows) throw notWaiting(id)
      await this.#store.sealed.delete(argumentsOf(id, approval), transaction)
    }
    const change = { type: `call-${decided.state}`, id, by, tool, version, name: consumer, subject } as const
    await this.#ledger.commit(verdict, (draft) => draft.add(change), { alongside })
    return { ...approval, ...decided, verdict }
  }

  /** Takes an approval for a call that is about to be sent. */
  spend({ id }: Approval): Promise<boolean> {
    return this.#move(id, 'approved', { state: 'running', expires: Date.now() + RUNNING_MS + IN_DOUBT_MS })
  }

  /** For a call that was not sent after all. */
  async giveBack({ id, expires }: Approval): Promise<void> {
    await this.#move(id, 'running', { state: 'approved', expires })
  }

  /** An operator's rejection stands for a while, so that a model cannot ask again at once. A user may change their mind. */
  async noteTold({ id, by, expires }: Approval): Promise<void> {
    const until = by === 'user' ? 0 : Date.now() + REJECTION_MS
    if (until < expires) await this.#move(id, 'rejected', { expires: until })
  }

  /** For a request that was used, or that its caller has withdrawn. */
  async end(approval: Approval, state: Approval['state']): Promise<void> {
    await this.#store.db.deleteFrom('approvals').where('id', '=', approval.id).where('state', '=', state).execute()
    if (state === 'waiting') await this.#store.sealed.delete(argumentsOf(approval.id, approval))
  }

  async #move(id: string, from: Approval['state'], to: Partial<StoreSchema['approvals']>): Promise<boolean> {
    const update = this.#store.db.updateTable('approvals').set(to).where('id', '=', id).where('state', '=', from)
    return (await update.where('expires', '>', Date.now()).executeTakeFirst()).numUpdatedRows > 0
  }
}

export function notWaiting(id: string): ToolcribError {
  return new ToolcribError(
    'refused',
    'not_waiting',
    `The request ${id} no longer waits: it was decided, or it expired.`,
  )
}

/** An approval was used, and its node never said how the call ended. Only a person can find out whether it was sent. */
function isInDoubt({ state, expires }: StoreSchema['approvals']): boolean {
  return state === 'running' && expires - IN_DOUBT_MS <= Date.now()
}

function live(db: Database) {
  return db.selectFrom('approvals').selectAll().where('expires', '>', Date.now())
}

function argumentsOf(id: string, owner: ApprovalRequest): Address {
  return { kind: 'approval', owner, name: id }
}

function approvalOf({ id, state, created, expires, request, verdict }: StoreSchema['approvals']): Approval {
  const decided = verdict === null ? undefined : (JSON.parse(verdict) as Verdict)
  return { ...(JSON.parse(request) as ApprovalRequest), id, state, created, expires, verdict: decided }
}
