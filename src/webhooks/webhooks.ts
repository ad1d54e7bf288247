import { createHmac, hash } from 'node:crypto'
import { DAY_MS } from '../base/duration.ts'
import { messageOf } from '../base/errors.ts'
import type { Logger } from '../base/logger.ts'
import { outboundFetch } from '../base/outbound.ts'
import { waitAtMost } from '../base/wait.ts'
import type { LoadedConfig } from '../config/load.ts'
import { fillVariables } from '../config/variables.ts'
import type { WebhookSpec } from '../registry/specs/rollout.ts'
import { retryAfterMs } from '../sources/http/headers.ts'
import type { Ledger } from '../store/ledger.ts'
import { Outbox, type Delivery } from '../store/outbox.ts'
import type { Store } from '../store/store.ts'
import { eventsOf, type Event } from './events.ts'

interface WebhookContext {
  readonly ledger: Ledger
  readonly store: Store
  readonly logger: Logger
  readonly config: LoadedConfig
}

const POLL_MS = 1000
const TIMEOUT_MS = 15_000
/** The waits between attempts, in seconds: about two days in all. */
const RETRY_SECONDS = [1, 2, 5, 15, 60, 300, 1800, 7200, 28_800, 50_400, 86_400]
const KEPT_MS = 3 * DAY_MS
const MOST_UNSTORED = 10_000
const MOST_REVISIONS_RECOVERED = 1000
const CLOSE_PATIENCE_MS = 2000

interface Hook extends WebhookSpec {
  /** Names it in the store, which must not hold its address: that is often a secret. */
  readonly key: string
  readonly place: string
}

interface Failure {
  /** Never holds the address. */
  readonly error: string
  /** The receiver wants no further attempt. */
  readonly isFinal?: boolean
  /** The time before which the receiver wants no request at all. */
  readonly restUntil?: number
}

/** Sends events through the store, so that each goes out once however many nodes there are, and survives a restart. */
export class Webhooks {
  readonly #context: WebhookContext
  readonly #outbox: Outbox
  readonly #timer: NodeJS.Timeout
  readonly #stopped = new AbortController()
  readonly #unstored: Delivery[] = []
  /** By hook, so that a slow receiver delays no other. */
  readonly #sending = new Map<string, Promise<void>>()
  readonly #restingUntil = new Map<string, number>()
  /** The hooks that have been given what an earlier run left unqueued. */
  readonly #recovered = new Set<string>()
  #storing: Promise<void> | undefined

  constructor(context: WebhookContext) {
    this.#context = context
    this.#outbox = new Outbox(context.store.db)
    this.#timer = setInterval(() => void this.#pump(), POLL_MS).unref()
    void this.#pump()
  }

  add(events: readonly Event[]): void {
    this.#queue(events, this.#hooks())
    void this.#pump()
  }

  #queue(events: readonly Event[], hooks: readonly Hook[]): void {
    for (const event of events) {
      // Slack shows `text`, and reads these three as markup, with which a tool's name could ping a channel.
      const text = event.text.replaceAll('&', '&amp;').replaceAll('<', '&lt;').replaceAll('>', '&gt;')
      const row = {
        id: event.id,
        body: JSON.stringify({ ...event, text }),
        time: Date.parse(event.timestamp),
        attempts: 0,
        due: 0,
      }
      for (const { key, events: wanted } of hooks) {
        if (wanted?.includes(event.type) === false || this.#unstored.length >= MOST_UNSTORED) continue
        this.#unstored.push({ ...row, hook: key })
      }
    }
  }

  async close(): Promise<void> {
    clearInterval(this.#timer)
    await waitAtMost(CLOSE_PATIENCE_MS, this.#pump())
    this.#stopped.abort()
    await waitAtMost(CLOSE_PATIENCE_MS, Promise.all(this.#sending.values()))
  }

  #hooks(): Hook[] {
    const { config, locate } = this.#context.config
    return (config.webhooks ?? []).map((spec, index) => ({
      ...spec,
      key: hash('sha256', spec.url).slice(0, 32),
      place: locate(['webhooks', index]),
    }))
  }

  async #pump(): Promise<void> {
    const ignore = (error: unknown): void =>
      this.#context.logger.debug({ error: messageOf(error) }, 'webhooks wait for the store')
    await (this.#storing ??= this.#store()
      .catch(ignore)
      .finally(() => (this.#storing = undefined)))
    for (const hook of this.#hooks()) {
      if (this.#sending.has(hook.key)) continue
      const sent = this.#drain(hook).catch(ignore)
      this.#sending.set(
        hook.key,
        sent.finally(() => this.#sending.delete(hook.key)),
      )
    }
    await Promise.all(this.#sending.values())
  }

  /** A process can die between a revision and the queueing of its events. One that was queued is not added again. */
  async #recover(hook: Hook): Promise<void> {
    const { store, ledger } = this.#context
    const reached = await this.#outbox.reached(hook.key, hook.events?.join() ?? '*')
    const since = Math.max(reached, Date.now() - KEPT_MS)
    const { revisions } = await store.revisions({ since, limit: MOST_REVISIONS_RECOVERED })
    this.#queue(
      revisions.toReversed().flatMap((revision) => eventsOf(revision, ledger.catalog)),
      [hook],
    )
  }

  async #store(): Promise<void> {
    for (const hook of this.#hooks().filter(({ key }) => !this.#recovered.has(key))) {
      await this.#recover(hook)
      this.#recovered.add(hook.key)
    }
    while (this.#unstored.length > 0) {
      const rows = [...this.#unstored]
      await this.#outbox.add(rows)
      this.#unstored.splice(0, rows.length)
      await this.#outbox.forget(Date.now() - KEPT_MS)
    }
  }

  async #drain(hook: Hook): Promise<void> {
    while (!this.#stopped.signal.aborted && Date.now() >= (this.#restingUntil.get(hook.key) ?? 0)) {
      const delivery = await this.#outbox.claim(hook.key, Date.now() + 2 * TIMEOUT_MS)
      if (!delivery) return
      const failure = await this.#send(hook, delivery)
      await this.#outbox.reschedule(delivery, failure ? this.#nextAttempt(hook, delivery, failure) : null)
    }
  }

  #nextAttempt(hook: Hook, { id, attempts }: Delivery, { error, isFinal, restUntil = 0 }: Failure): number | null {
    const wait = isFinal ? undefined : RETRY_SECONDS[attempts - 1]
    const message = wait === undefined ? 'a webhook was given up' : 'a webhook failed, and will be sent again'
    this.#context.logger.warn({ source: hook.place, event: id, error }, message)
    this.#restingUntil.set(hook.key, restUntil)
    return wait === undefined ? null : Math.max(restUntil, Date.now() + wait * 1000)
  }

  async #send(hook: Hook, { id, body }: Delivery): Promise<Failure | undefined> {
    const { value, missing } = fillVariables({ url: hook.url, secret: hook.secret }, this.#context.config.env)
    if (missing.length > 0) return { error: `${missing.join(', ')} is not set` }
    const timestamp = String(Math.floor(Date.now() / 1000))
    const headers = {
      'content-type': 'application/json',
      'webhook-id': id,
      'webhook-timestamp': timestamp,
      ...(value.secret && { 'webhook-signature': signatureOf(value.secret, `${id}.${timestamp}.${body}`) }),
    }
    const attempt = new AbortController()
    const abort = (): void => attempt.abort()
    const timer = setTimeout(abort, TIMEOUT_MS).unref()
    this.#stopped.signal.addEventListener('abort', abort)
    try {
      const response = await outboundFetch(value.url, {
        method: 'POST',
        headers,
        body,
        redirect: 'manual',
        signal: attempt.signal,
      })
      await response.body?.cancel()
      if (response.ok) return undefined
      const restUntil = Date.now() + (retryAfterMs(Object.fromEntries(response.headers)) ?? 0)
      return { error: `HTTP ${response.status}`, isFinal: response.status === 410, restUntil }
    } catch (error) {
      if (attempt.signal.aborted) return { error: 'no answer in time' }
      return { error: (error as { cause?: { code?: string } }).cause?.code ?? 'the request could not be made' }
    } finally {
      clearTimeout(timer)
      this.#stopped.signal.removeEventListener('abort', abort)
    }
  }
}

/**
 * The verifiers of Standard Webhooks decode a secret as base64, with or without its prefix. One without the prefix may
 * as well be meant as text, so it signs both ways: the header is a list, of which one signature must fit.
 */
export function signatureOf(secret: string, signed: string): string {
  const decoded = Buffer.from(secret.replace(/^whsec_/, ''), 'base64')
  const mayBeBase64 = /^[A-Za-z\d+/]{8,}={0,2}$/.test(secret)
  const keys = secret.startsWith('whsec_') ? [decoded] : mayBeBase64 ? [secret, decoded] : [secret]
  return keys.map((key) => `v1,${createHmac('sha256', key).update(signed).digest('base64')}`).join(' ')
}
