// How many scripts run at once in this process. Each takes a thread and its memory.
import type { Cancellation } from '../../base/cancellation.ts'
import { FairQueue, type Party, type Waiter } from '../../base/fair-queue.ts'

const IN_ALL = 16
/** Fewer than all, so that one caller's endless loops leave room for everyone else. */
const OF_ONE_CALLER = 8
const MOST_WAITING = 256

const everyone = new FairQueue(IN_ALL, MOST_WAITING)
const byCaller = new Map<string, FairQueue>()

/** Does the work once there is a place. Gives nothing if too many wait, or if it is cancelled first. */
export async function inPlace<Result>(
  party: Party,
  cancellation: Cancellation,
  work: () => Promise<Result>,
): Promise<Result | undefined> {
  const key = JSON.stringify([party.consumer, party.subject])
  const own = byCaller.get(key) ?? new FairQueue(OF_ONE_CALLER, MOST_WAITING)
  byCaller.set(key, own)
  try {
    return await holding(own, party, cancellation, () => holding(everyone, party, cancellation, work))
  } finally {
    if (own.running === 0) byCaller.delete(key)
  }
}

async function holding<Result>(
  queue: FairQueue,
  party: Party,
  cancellation: Cancellation,
  work: () => Promise<Result>,
): Promise<Result | undefined> {
  const waiting = (resolve: (hasPlace: boolean) => void): void => {
    const waiter: Waiter = { start: () => resolve(true), evict: () => resolve(false) }
    if (!queue.wait(party, waiter)) resolve(false)
    cancellation.onCancel(() => queue.withdraw(party, waiter) && resolve(false))
  }
  if (!queue.tryEnter(party) && !(await new Promise(waiting))) return undefined
  try {
    return await work()
  } finally {
    queue.leave(party)
  }
}
