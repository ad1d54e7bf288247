// A server of an older revision asks for its client's roots outside any call, often as it starts, and keeps them.
// Roots say which folders it may use. So they are passed only to a process that has one caller, and only as far as they
// give that caller nothing that the operator has withheld.
import { realpathSync, statSync } from 'node:fs'
import { homedir } from 'node:os'
import { isAbsolute, relative, resolve, sep } from 'node:path'
import { setTimeout as sleep } from 'node:timers/promises'
import { fileURLToPath } from 'node:url'
import { isJsonObject, objectOf, type JsonObject } from '../../base/json.ts'
import { waitAtMost } from '../../base/wait.ts'
import { callerReferencesIn, type StdioSpec } from '../../registry/specs/source.ts'
import { listOf, mapValues } from '../../schema/keywords.ts'
import { sameJson } from '../../schema/same-json.ts'
import type { Exchange, SourceContext } from '../source.ts'
import type { Channel, OpenRequest, Question } from './channel.ts'
import type { Session } from './session.ts'

const STATE = 'toolcrib-roots'
const QUESTION = {
  resultType: 'input_required',
  inputRequests: { roots: { method: 'roots/list' } },
  requestState: STATE,
}

/** How long a process is given to ask for roots that have changed, and to answer a ping. */
const PATIENCE_MS = 1000
/** Nothing tells when a server has taken new roots in. The filesystem server first looks at each folder. */
const SETTLE_MS = 150

/** The roots of one process. */
interface Held {
  readonly roots: readonly JsonObject[]
  /** Resolves once the process has them. */
  given?: Promise<void>
  onAsked?: () => void
}

/** Whether a command's processes are told that their client has roots. */
export function takesRoots({ perCaller, roots }: StdioSpec): boolean {
  return perCaller !== false && roots !== false
}

/** Passes each caller's roots to that caller's own process. */
export class ProcessRoots {
  /** Whether some process of the command has asked for roots outside a call. Until then, no client is asked ahead. */
  #areUsed = false
  #hasWarned = false
  readonly #context: SourceContext
  readonly #spec: StdioSpec
  readonly #cwd: string
  readonly #held = new WeakMap<Channel, Held>()

  constructor(spec: StdioSpec, context: SourceContext) {
    this.#context = context
    this.#spec = spec
    this.#cwd = resolve(context.baseDir, spec.cwd ?? '.')
  }

  /** Answers a process. Gives the question back if it is for the client whose call is under way. */
  answer(channel: Channel, question: Question, asker: OpenRequest | undefined): Question | undefined {
    const held = this.#held.get(channel)
    // A server that asks during its calls can be answered then.
    this.#areUsed ||= !asker
    if (!held && asker?.exchange && this.#mayGive(asker.exchange))
      return { ...question, screen: (result) => ({ ...result, roots: this.#allowed(result) }) }
    void channel.post({ id: question.id, result: { roots: held?.roots ?? [] } }).then(held?.onAsked)
    return undefined
  }

  /**
   * The result that asks the client for its roots, if a call must wait for them. It is asked before each call, because
   * one caller may have several clients, each in a project of its own.
   */
  questionFor(exchange: Exchange): JsonObject | undefined {
    if (!this.#areUsed || exchange.relay?.requestState === STATE) return undefined
    if (this.#mayGive(exchange)) return QUESTION
    this.#warnIfWithheld(exchange)
    return undefined
  }

  /** A server of the newest revision gets roots among the answers that come with a request. The same rules hold for those. */
  screened(exchange: Exchange): Exchange {
    const { relay } = exchange
    if (!relay?.inputResponses) return exchange
    const inputResponses = mapValues(relay.inputResponses, (answer) => {
      if (!isJsonObject(answer) || answer.roots === undefined) return answer
      this.#warnIfWithheld(exchange)
      return { ...answer, roots: this.#mayGive(exchange) ? this.#allowed(answer) : [] }
    })
    return { ...exchange, relay: { ...relay, inputResponses } }
  }

  /** A process that has just started asks for roots before it answers a ping. */
  async awaitQuestion(session: Session, exchange: Exchange): Promise<void> {
    if (!this.#areUsed && !session.modern && this.#mayGive(exchange))
      await waitAtMost(PATIENCE_MS, session.request('ping', {}))
  }

  /** Whether the exchange brings the client's answer. */
  isAnswered(exchange: Exchange): boolean {
    return exchange.relay?.requestState === STATE && this.#mayGive(exchange)
  }

  /** Resolves once the process has the roots in the client's answer. */
  async give(session: Session, { relay }: Exchange): Promise<void> {
    const { channel } = session
    const roots = this.#allowed(objectOf(relay?.inputResponses?.roots))
    const before = this.#held.get(channel)
    if (sameJson(before?.roots, roots)) return before?.given
    const held: Held = { roots }
    const asked = new Promise<void>((resolve) => (held.onAsked = resolve))
    this.#held.set(channel, held)
    void channel.post({ method: 'notifications/roots/list_changed' })
    const ping = (): Promise<void> => waitAtMost(PATIENCE_MS, session.request('ping', {}))
    await (held.given = waitAtMost(PATIENCE_MS, asked)
      .then(ping)
      .then(() => sleep(SETTLE_MS))
      .then(ping))
  }

  /** The roots of a client on another machine name folders there, and here would only open the gateway's own disk. */
  #mayGive({ relay }: Exchange): boolean {
    return isJsonObject(relay?.clientCapabilities?.roots) && (this.#spec.roots ?? relay.isLocal) === true
  }

  /** The server will only say that access is denied, so the operator is told why. */
  #warnIfWithheld({ relay }: Exchange): void {
    if (this.#hasWarned || this.#spec.roots !== undefined || relay?.isLocal || !relay?.clientCapabilities?.roots) return
    this.#hasWarned = true
    this.#context.logger.warn(
      { source: this.#context.name },
      'the command asks for roots, and gets none from a client over HTTP. Name its folders in args, or set roots: true if every caller may open any folder of this machine',
    )
  }

  /** A command whose arguments name folders is kept to those. */
  #allowed({ roots }: JsonObject): JsonObject[] {
    const given = listOf(roots).filter(isJsonObject)
    const { args = [], roots: isTrusted } = this.#spec
    if (isTrusted) return given
    // Each caller may have a folder of its own, and must not be given another's.
    if (callerReferencesIn({ args }).length > 0) return []
    const folders = args.flatMap(
      (arg) =>
        realFolder(() => resolve(this.#cwd, arg.replace(/^--[\w-]+=/, '').replace(/^~(?=$|[\\/])/, homedir))) ?? [],
    )
    if (folders.length === 0) return given
    return given.filter(({ uri }) => {
      const root = realFolder(() => fileURLToPath(String(uri)))
      return root !== undefined && folders.some((folder) => isWithin(folder, root))
    })
  }
}

/** Undefined for anything that is not a folder here. */
function realFolder(pathOf: () => string): string | undefined {
  try {
    const path = realpathSync(pathOf())
    return statSync(path).isDirectory() ? path : undefined
  } catch {
    return undefined
  }
}

function isWithin(folder: string, path: string): boolean {
  const way = relative(folder, path)
  return way.split(sep)[0] !== '..' && !isAbsolute(way)
}
