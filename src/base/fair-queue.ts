/** Who waits. The subjects of one consumer share that consumer's part. */
export interface Party {
  readonly consumer?: string
  readonly subject?: string
}

export interface Waiter {
  /** It now has a place, which it must `leave`. */
  start(): void
  /** It was put out of a full queue, for someone who had less of it. */
  evict(): void
}

/** A consumer, or one of its subjects. */
interface Share {
  running: number
  waiting: number
}

interface SubjectShare extends Share {
  readonly waiters: Set<Waiter>
}

interface ConsumerShare extends Share {
  readonly subjects: Map<string | undefined, SubjectShare>
}

/** With this many places, some are always kept free. With fewer, only while the queue has more than one user. */
const MANY_PLACES = 64
const SHARED_FOR_MS = 10 * 60_000

/**
 * A number of places, shared fairly among consumers and then among each one's subjects. A free place goes to whoever
 * holds the fewest. The last eighth is kept from those who hold many, so that a light user need not wait at all.
 */
export class FairQueue {
  running = 0
  readonly #places: number
  readonly #maxWaiting: number
  readonly #consumers = new Map<string | undefined, ConsumerShare>()
  #waiting = 0
  #last: Party | undefined
  #sharedAt = -Infinity

  constructor(places: number, maxWaiting: number) {
    this.#places = places
    this.#maxWaiting = maxWaiting
  }

  /** Takes a place if the party can have one now. */
  tryEnter(party: Party): boolean {
    const last = this.#last ?? party
    if (last.consumer !== party.consumer || last.subject !== party.subject) this.#sharedAt = Date.now()
    this.#last = party
    const [consumer, subject] = this.#sharesOf(party)
    if (subject.waiting > 0 || !this.#hasRoom(consumer, subject)) return false
    this.#count(party, 1, 0)
    return true
  }

  /** After `tryEnter` has failed. False if the queue is full and nobody has more of it than this party. */
  wait(party: Party, waiter: Waiter): boolean {
    this.#sharesOf(party)[1].waiters.add(waiter)
    this.#count(party, 0, 1)
    if (this.#waiting <= this.#maxWaiting) return true
    const [consumer, { subjects }] = longest(this.#consumers, party.consumer)
    const [subject, { waiters }] = longest(subjects, consumer === party.consumer ? party.subject : undefined)
    const newest = [...waiters].at(-1)!
    this.withdraw({ consumer, subject }, newest)
    if (newest !== waiter) newest.evict()
    return newest !== waiter
  }

  /** False if it no longer waits. */
  withdraw(party: Party, waiter: Waiter): boolean {
    const waits = this.#consumers.get(party.consumer)?.subjects.get(party.subject)?.waiters.delete(waiter) === true
    if (waits) this.#count(party, 0, -1)
    return waits
  }

  leave(party: Party): void {
    this.#count(party, -1, 0)
    while (this.#waiting > 0) {
      const [consumerName, consumer] = neediest(this.#consumers)
      const [subjectName, subject] = neediest(consumer.subjects)
      if (!this.#hasRoom(consumer, subject)) return
      // Of those who hold equally many, the one who was served goes last.
      moveToEnd(this.#consumers, consumerName, consumer)
      moveToEnd(consumer.subjects, subjectName, subject)
      const [waiter] = subject.waiters
      subject.waiters.delete(waiter!)
      this.#count({ consumer: consumerName, subject: subjectName }, 1, -1)
      waiter!.start()
    }
  }

  #hasRoom(consumer: Share, subject: Share): boolean {
    const free = this.#places - this.running
    const eighth = this.#places >> 3
    if (free > eighth) return true
    const kept = this.#places >= MANY_PLACES || Date.now() - this.#sharedAt < SHARED_FOR_MS ? eighth : 0
    return free > Math.min(subject.running, kept) && free > Math.min(consumer.running, (kept + 1) >> 1)
  }

  #sharesOf({ consumer: consumerName, subject: subjectName }: Party): [ConsumerShare, SubjectShare] {
    let consumer = this.#consumers.get(consumerName)
    if (!consumer) this.#consumers.set(consumerName, (consumer = { running: 0, waiting: 0, subjects: new Map() }))
    let subject = consumer.subjects.get(subjectName)
    if (!subject) consumer.subjects.set(subjectName, (subject = { running: 0, waiting: 0, waiters: new Set() }))
    return [consumer, subject]
  }

  #count(party: Party, running: number, waiting: number): void {
    const [consumer, subject] = this.#sharesOf(party)
    this.running += running
    consumer.running += running
    subject.running += running
    this.#waiting += waiting
    consumer.waiting += waiting
    subject.waiting += waiting
    // There are few consumers, and any number of subjects.
    if (party.subject !== undefined && subject.running + subject.waiting === 0) consumer.subjects.delete(party.subject)
  }
}

/** Of those who wait, the one who holds the fewest places. */
function neediest<Name, Each extends Share>(shares: Map<Name, Each>): [Name, Each] {
  return [...shares]
    .filter(([, { waiting }]) => waiting > 0)
    .reduce((best, other) => (other[1].running < best[1].running ? other : best))
}

/** The one with the most waiters. A tie goes against the newcomer. */
function longest<Name, Each extends Share>(shares: Map<Name, Each>, newcomer: Name): [Name, Each] {
  const weigh = ([name, { waiting }]: [Name, Each]): number => waiting + (name === newcomer ? 0.5 : 0)
  return [...shares].reduce((best, other) => (weigh(other) > weigh(best) ? other : best))
}

function moveToEnd<Name, Each>(shares: Map<Name, Each>, name: Name, share: Each): void {
  shares.delete(name)
  shares.set(name, share)
}
