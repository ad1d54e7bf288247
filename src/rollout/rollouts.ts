import { messageOf } from '../base/errors.ts'
import { waitAtMost } from '../base/wait.ts'
import type { OnEnd } from '../call/request.ts'
import type { WatchedCall } from '../call/watched-call.ts'
import type { Revision } from '../registry/changes.ts'
import { isUnderWay } from '../registry/model.ts'
import { eventsOf, type Event } from '../webhooks/events.ts'
import type { Webhooks } from '../webhooks/webhooks.ts'
import type { RolloutContext } from './context.ts'
import type { RolloutController } from './control/controller.ts'
import { Recorder } from './traffic/recorder.ts'

const PRUNE_MS = 60_000
const CLOSE_PATIENCE_MS = 3000

/** Recording, rollouts and webhooks in one process. The code of the last two loads when there is use for it. */
export class Rollouts {
  readonly recorder: Recorder
  readonly #context: RolloutContext
  readonly #controllers = new Map<string, RolloutController>()
  readonly #pruning: NodeJS.Timeout
  #webhooks: Promise<Webhooks> | undefined
  #settling: Promise<void> = Promise.resolve()
  #closed = false

  constructor(context: RolloutContext) {
    this.#context = context
    this.recorder = new Recorder(context)
    this.#pruning = setInterval(() => void this.#prune(), PRUNE_MS).unref()
  }

  /** The pipeline's `mirror`. Whatever fails here, the caller gets its answer. */
  watch(call: WatchedCall): OnEnd | undefined {
    const { rollout } = call.placement.route
    if (!rollout && !this.#context.config.config.recording) return undefined
    const watchers = this.#safely(() => [
      this.recorder.watch(call),
      rollout && this.#controllers.get(rollout.id)?.watch(call, rollout),
    ])
    return (ended) => this.#safely(() => watchers?.forEach((onEnd) => onEnd?.(ended)))
  }

  /** Takes up what was under way at the last stop, and what a new config asks for. */
  async resume(): Promise<void> {
    if (this.#context.config.config.webhooks) void this.#hooks()
    await Promise.all([this.#settle(), this.#prune()])
  }

  /** Must follow each revision at once, since its events are read from the Catalog as it then is. */
  follow(revision: Revision): void {
    const { ledger, config } = this.#context
    for (const [id, controller] of this.#controllers) {
      const rollout = ledger.catalog.rollouts.get(id)
      if (rollout) controller.update(rollout)
    }
    if (revision.changes.some(({ type }) => type === 'rollout-set')) void this.#settle()
    const events = eventsOf(revision, ledger.catalog)
    for (const { type, text } of events) this.#context.logger.info({ event: type, revision: revision.revision }, text)
    if (events.length > 0 && config.config.webhooks) void this.#hooks().then((hooks) => hooks.add(events))
  }

  /** For an event that is in no revision. Its id keeps it from being sent twice. */
  announce(event: Event): void {
    if (this.#context.config.config.webhooks) void this.#hooks().then((hooks) => hooks.add([event]))
  }

  async controllerOf(id: string): Promise<RolloutController | undefined> {
    await this.#settling
    return this.#controllers.get(id)
  }

  /** Writes all that this process has counted and recorded. */
  async flush(): Promise<void> {
    await this.#settling
    await Promise.all([
      this.recorder.flush(),
      ...Array.from(this.#controllers.values(), (controller) => controller.flush()),
    ])
  }

  async close(): Promise<void> {
    this.#closed = true
    clearInterval(this.#pruning)
    await waitAtMost(CLOSE_PATIENCE_MS, Promise.all([this.#settle(), this.recorder.flush()]))
    await (await this.#webhooks)?.close()
  }

  /** Makes the controllers match the rollouts that are under way. */
  #settle(): Promise<void> {
    const work = async (): Promise<void> => {
      const wanted = this.#closed ? [] : [...this.#context.ledger.catalog.rollouts.values()].filter(isUnderWay)
      for (const { id } of wanted.filter((rollout) => !this.#controllers.has(rollout.id))) {
        const { RolloutController } = await import('./control/controller.ts')
        const rollout = this.#context.ledger.catalog.rollouts.get(id)
        if (rollout) this.#controllers.set(id, new RolloutController(this.#context, this.recorder, rollout))
      }
      for (const [id, controller] of this.#controllers) {
        if (wanted.some((rollout) => rollout.id === id)) continue
        await controller.close()
        this.#controllers.delete(id)
      }
    }
    return (this.#settling = this.#settling.then(work).catch(this.#report))
  }

  #prune(): Promise<void> {
    // A store that is lost is reported by the ledger, and what has expired is never read.
    return this.#context.store.recordings.prune().catch(() => {})
  }

  #hooks(): Promise<Webhooks> {
    return (this.#webhooks ??= import('../webhooks/webhooks.ts').then(({ Webhooks }) => new Webhooks(this.#context)))
  }

  #safely<Result>(work: () => Result): Result | undefined {
    try {
      return work()
    } catch (error) {
      this.#report(error)
      return undefined
    }
  }

  readonly #report = (error: unknown): void =>
    this.#context.logger.error({ error: messageOf(error) }, 'recording or a rollout failed inside toolcrib')
}
