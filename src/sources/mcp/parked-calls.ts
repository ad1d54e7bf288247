import { randomUUID } from 'node:crypto'
import { LRUCache } from 'lru-cache'
import { isJsonObject, type JsonObject } from '../../base/json.ts'
import { type Exchange, SourceError } from '../source.ts'
import type { Channel, OpenRequest, Question } from './channel.ts'
import { RPC } from './protocol.ts'
import { CAPABILITIES, lackingCapability, lackingFor } from './questions.ts'

const STATE_PREFIX = 'toolcrib-parked:'
const MAX_PARKED = 1000
const PARKED_MS = 10 * 60_000
const MAX_QUESTIONS = 64

const MAY_ASK = new Set(['tools/call', 'prompts/get', 'resources/read', 'tasks/result'])

/**
 * An upstream of an older revision asks its questions in the middle of a call. That call is parked here while its
 * caller gets `input_required`, and goes on when the caller repeats it with the answers.
 */
export class ParkedCalls {
  readonly #conversations = new WeakMap<OpenRequest, Conversation>()
  readonly #parked = new LRUCache<string, Conversation>({
    maxSize: MAX_PARKED,
    sizeCalculation: () => 1,
    ttl: PARKED_MS,
    ttlAutopurge: true,
    dispose: (conversation, _state, reason) => reason !== 'delete' && conversation.abandon(),
  })

  readonly #isShared: boolean

  /** `isShared`: all callers have one process. */
  constructor(isShared: boolean) {
    this.#isShared = isShared
  }

  ask(channel: Channel, question: Question, asker: OpenRequest | undefined): void {
    if (!asker) {
      const advice = this.#isShared ? ' Remove perCaller: false from its source.' : ' Ask while a call is under way.'
      return refuse(channel, question, `The gateway cannot tell which call this request is for.${advice}`)
    }
    let conversation = this.#conversations.get(asker)
    if (!conversation) {
      conversation = new Conversation(channel, asker, (parked) => {
        const state = STATE_PREFIX + randomUUID()
        this.#parked.set(state, parked)
        return state
      })
      this.#conversations.set(asker, conversation)
    }
    conversation.ask(question)
  }

  /** Undefined unless the exchange carries a state that was given out here. A state can be used once. */
  resume(method: string, params: JsonObject, exchange: Exchange): Promise<JsonObject> | undefined {
    const state = exchange.relay?.requestState
    if (!state?.startsWith(STATE_PREFIX)) return undefined
    const conversation = this.#parked.get(state)
    if (!conversation?.isFor(method, params, exchange.owner)) {
      const message = 'The request that asked for this input has expired. Start it again, without the answers.'
      const rpc = { code: RPC.invalidParams, message, data: { reason: 'invalid_request_state' } }
      return Promise.reject(new SourceError('invalid_arguments', message, { rpc }))
    }
    this.#parked.delete(state)
    return conversation.resume(exchange)
  }

  clear(): void {
    this.#parked.clear()
  }
}

type Waiter = Pick<OpenRequest, 'resolve' | 'reject'>

class Conversation {
  readonly #channel: Channel
  readonly #open: OpenRequest
  readonly #park: (conversation: Conversation) => string
  readonly #capabilities: JsonObject
  readonly #questions = new Map<string, Question>()
  /** What the upstream asked for and the client had not declared, if the client is to learn that. */
  readonly #lacking: JsonObject | undefined
  #asked = 0
  #waiter: Waiter | undefined
  /** Set if the upstream ended the call while it was parked. */
  #outcome: ((waiter: Waiter) => void) | undefined

  constructor(channel: Channel, open: OpenRequest, park: (conversation: Conversation) => string) {
    this.#channel = channel
    this.#open = open
    this.#park = park
    this.#capabilities = open.exchange?.relay?.clientCapabilities ?? {}
    this.#waiter = { resolve: open.resolve, reject: open.reject }
    this.#lacking = open.exchange?.relay?.namesLackingCapability ? {} : undefined
    open.resolve = (result) => {
      const lack = result.isError ? this.#lack(textIn(result)) : undefined
      this.#end(({ resolve, reject }) => (lack ? reject(lack) : resolve(result)))
    }
    open.reject = (error) => this.#end(({ reject }) => reject((error.rpc && this.#lack(error.message)) ?? error))
    open.exchange?.relay?.ended?.onCancel(() => this.abandon())
  }

  isFor(method: string, { name, uri }: JsonObject, owner: string): boolean {
    const open = this.#open
    if (open.method === 'tasks/result') return open.owner === owner && method === 'tools/call'
    return open.owner === owner && open.method === method && open.params.name === name && open.params.uri === uri
  }

  ask(question: Question): void {
    const capability = CAPABILITIES.get(question.method)
    const unsupported = `The client does not support this ${question.method} request.`
    if (!capability || !MAY_ASK.has(this.#open.method)) return refuse(this.#channel, question, unsupported)
    const lacking = lackingFor(question, this.#capabilities)
    if (lacking) {
      if (this.#lacking) Object.assign(this.#lacking, lacking)
      return refuse(this.#channel, question, unsupported)
    }
    if (this.#questions.size >= MAX_QUESTIONS) return refuse(this.#channel, question, 'Too many requests are open.')
    this.#questions.set(`${capability}-${++this.#asked}`, question)
    this.#present()
  }

  resume(exchange: Exchange): Promise<JsonObject> {
    return new Promise((resolve, reject) => {
      if (this.#outcome) return this.#outcome({ resolve, reject })
      this.#waiter = { resolve, reject }
      for (const [key, result] of Object.entries(exchange.relay?.inputResponses ?? {})) {
        const question = this.#questions.get(key)
        if (!question || !isJsonObject(result)) continue
        this.#questions.delete(key)
        void this.#channel.post({ id: question.id, result: question.screen?.(result) ?? result })
      }
      this.#channel.follow(this.#open, exchange)
      this.#present()
    })
  }

  abandon(): void {
    this.#channel.cancel(this.#open)
  }

  /** A call that fails after a question was refused is taken to have needed the answer. */
  #lack(failure: string): SourceError | undefined {
    return this.#lacking && Object.keys(this.#lacking).length > 0
      ? lackingCapability(this.#lacking, failure)
      : undefined
  }

  #present(): void {
    const waiter = this.#waiter
    if (!waiter || this.#questions.size === 0) return
    this.#waiter = undefined
    this.#open.exchange = undefined
    const requests = Array.from(this.#questions, ([key, { method, params }]) => [key, { method, params }] as const)
    waiter.resolve({
      resultType: 'input_required',
      inputRequests: Object.fromEntries(requests),
      requestState: this.#park(this),
    })
  }

  #end(outcome: (waiter: Waiter) => void): void {
    for (const question of this.#questions.values()) refuse(this.#channel, question, 'The call has ended.')
    this.#questions.clear()
    if (this.#waiter) outcome(this.#waiter)
    else this.#outcome = outcome
  }
}

function textIn({ content }: JsonObject): string {
  return [content]
    .flat()
    .flatMap((block) => (isJsonObject(block) && typeof block.text === 'string' ? [block.text] : []))
    .join('\n')
}

function refuse(channel: Channel, { id }: Question, message: string): void {
  void channel.post({ id, error: { code: RPC.methodNotFound, message } })
}
