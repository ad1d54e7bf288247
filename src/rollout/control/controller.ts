import { Cancellation } from '../../base/cancellation.ts'
import { messageOf } from '../../base/errors.ts'
import type { OnEnd } from '../../call/request.ts'
import type { WatchedCall } from '../../call/watched-call.ts'
import { isUnderWay, type Rollout } from '../../registry/model.ts'
import { candidatesOf, overtaken } from '../../registry/rollouts.ts'
import { isUnavailable } from '../../store/backend.ts'
import type { RolloutContext } from '../context.ts'
import { Outages } from '../statistics/availability.ts'
import { ColdStarts } from '../statistics/cold-starts.ts'
import { RolloutCounters } from '../statistics/counters.ts'
import { countEarlierCalls } from '../statistics/earlier-calls.ts'
import type { TallyPart } from '../statistics/populations.ts'
import { CALLS_PER_LOOK, judgeStep, type GateVerdict } from '../statistics/verdict.ts'
import { rulesOf } from '../traffic/difference.ts'
import { Mirror } from '../traffic/mirror.ts'
import type { Recorder } from '../traffic/recorder.ts'
import { replayRecordings } from '../traffic/replay.ts'
import type { TrialLog } from '../traffic/trial.ts'
import { follow, newStall, waitingFor } from './transitions.ts'
import { versionPairsOf } from './version-pairs.ts'

const TICK_MS = 500

/** Runs one rollout on this node. Every node has one; the change log lets only the first act on a verdict. */
export class RolloutController {
  readonly #context: RolloutContext
  readonly #recorder: Recorder
  readonly #board: RolloutCounters
  readonly #mirror: Mirror
  readonly #outages: Outages
  readonly #coldStarts: ColdStarts
  readonly #logs = new Map<TallyPart, TrialLog>()
  readonly #timer: NodeJS.Timeout
  readonly #exemplified = new Set<string>()
  #rollout: Rollout
  #replaying: Cancellation | undefined
  #calls = 0
  #stragglers: { readonly open: number } | undefined
  #ticking: Promise<void> | undefined
  #looking: Promise<void> | undefined
  #closed = false

  constructor(context: RolloutContext, recorder: Recorder, rollout: Rollout) {
    this.#context = context
    this.#recorder = recorder
    this.#rollout = rollout
    this.#board = new RolloutCounters(context.store, rollout)
    this.#outages = new Outages(context.gateway)
    this.#coldStarts = new ColdStarts(context)
    this.#mirror = new Mirror(context, this.#board, (part) => this.#logFor(part))
    this.#timer = setInterval(() => this.#tick(), TICK_MS).unref()
    this.#tick()
  }

  watch(call: WatchedCall, rollout: Rollout): OnEnd {
    return this.#mirror.watch(rollout, call)
  }

  /** After each revision. */
  update(rollout: Rollout): void {
    if (rollout.step !== this.#rollout.step) this.#replaying?.cancel()
    this.#rollout = rollout
    this.#look()
  }

  /** Gives a step in which the baseline gets no calls something to compare with. One node does this, at the start. */
  countEarlierCalls(): Promise<void> {
    return countEarlierCalls(this.#context, this.#rollout, this.#board)
  }

  availability(): GateVerdict {
    return this.#outages.judge(this.#rollout, Date.now())
  }

  flush(): Promise<void> {
    return this.#board.write().catch(this.#report)
  }

  async close(): Promise<void> {
    this.#closed = true
    clearInterval(this.#timer)
    this.#replaying?.cancel()
    this.#mirror.close()
    await Promise.all([this.#ticking, this.#looking, this.flush()])
  }

  #logFor(part: TallyPart): TrialLog {
    let log = this.#logs.get(part)
    if (!log) this.#logs.set(part, (log = this.#createLog(part)))
    return log
  }

  #createLog(part: TallyPart): TrialLog {
    const { id, settings } = this.#rollout
    return {
      state: this.#context.gateway,
      recorder: this.#recorder,
      rules: rulesOf(settings.equality),
      tally: (tool) => this.#board.tally(part, tool),
      count: (tool, side, ending) => {
        if (side === 'candidate' && this.#outages.excuses(this.#rollout, tool, ending, Date.now())) return
        this.#board.count(part, tool, side, this.#coldStarts.discount(ending))
        // Calls that were under way at the verdict end after the last tick, and belong in the figures too.
        if (this.#closed) void this.flush()
        if (side === 'candidate' && (ending.code || ++this.#calls % CALLS_PER_LOOK === 0)) this.#look()
      },
      example: (example) => {
        const key = `${example.tool} ${example.path}`
        if (this.#exemplified.has(key)) return
        this.#exemplified.add(key)
        this.#recorder.keepExample(id, example)
      },
    }
  }

  #tick(): void {
    const work = async (): Promise<void> => {
      await this.#board.write()
      await this.#board.read()
      await this.#replayIfDue()
      this.#look()
    }
    this.#ticking ??= work()
      .catch(this.#report)
      .finally(() => (this.#ticking = undefined))
  }

  /** Never in the caller's own turn, and once for all that ask meanwhile. */
  #look(): void {
    this.#looking ??= Promise.resolve()
      .then(() => this.#decide())
      .catch(this.#report)
      .finally(() => (this.#looking = undefined))
  }

  async #decide(): Promise<void> {
    const { ledger } = this.#context
    const rollout = this.#rollout
    if (this.#closed || !isUnderWay(rollout)) return
    const now = Date.now()
    const judgement = judgeStep(rollout, this.#board.counts, now, this.availability())
    const isUrgent = judgement.verdict === 'fail' || judgement.verdict === 'step-back'
    const isDue = isUrgent || this.#isDrained(!waitingFor(rollout, judgement, now))
    const reason =
      overtaken(ledger.catalog, rollout)?.reason ?? (isDue ? judgement.reason : newStall(rollout, judgement, now))
    if (reason === undefined) return
    await ledger.commit({ actor: `rollout:${rollout.id}`, reason }, (draft) => follow(draft, rollout, judgement))
  }

  /** Calls that hang end last, so a step that could pass first waits for those that were then under way. */
  #isDrained(couldPass: boolean): boolean {
    if (couldPass) this.#stragglers ??= this.#mirror.seal()
    if (this.#stragglers?.open !== 0) return false
    this.#stragglers = undefined
    return couldPass
  }

  async #replayIfDue(): Promise<void> {
    const { gateway, nodes, store } = this.#context
    const { id, steps, step, settings } = this.#rollout
    if (steps[step]?.kind !== 'replay' || this.#board.counts('replayed')) return
    const canRun = candidatesOf(gateway.catalog, this.#rollout).every(({ tool, version, binding: { source } }) =>
      source === undefined ? gateway.deployment.localFunction(tool, version) : gateway.deployment.source(source),
    )
    if (!canRun || !(await nodes.lead(`replay ${id}`)) || this.#replaying || this.#closed) return
    const cancellation = (this.#replaying = new Cancellation())
    const finish = (): void => {
      if (!cancellation.reason) this.#board.open('replayed')
      this.#look()
    }
    replayRecordings(this.#logFor(step), store.recordings, versionPairsOf(gateway.catalog, this.#rollout), {
      limit: settings.minCalls,
      cancellation,
    })
      .then(finish, this.#report)
      .finally(() => (this.#replaying = undefined))
  }

  // The ledger reports a store that is lost, and the next tick tries again.
  readonly #report = (error: unknown): void =>
    this.#context.logger[isUnavailable(error) ? 'debug' : 'error'](
      { rollout: this.#rollout.id, error: messageOf(error) },
      'a rollout could not go on',
    )
}
