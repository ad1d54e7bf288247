import type { Readable, Writable } from 'node:stream'
import {
  isJSONRPCRequest,
  type JSONRPCMessage,
  parseJSONRPCMessage,
  ProtocolErrorCode,
  type Transport,
} from '@modelcontextprotocol/server'
import { parseJson } from '../../base/json.ts'
import { waitAtMost } from '../../base/wait.ts'
import { splitLines } from '../../sources/mcp/lines.ts'
import { mask, unmaskText } from './masked-bigints.ts'
import { idOf } from './protocol.ts'

const { InvalidRequest, ParseError } = ProtocolErrorCode

// A script that pipes its requests in closes the input at once, and still wants the answers.
const DRAIN_MS = 5000

/** One message a line. Unlike the SDK's own, it keeps big integers, and answers a bad line instead of dropping it. */
export class StdioServerTransport implements Transport {
  onclose?: () => void
  onmessage?: (message: JSONRPCMessage) => void
  /** Resolves when either side has closed. */
  readonly closed: Promise<void>
  readonly #input: Readable
  readonly #output: Writable
  readonly #read: (chunk: Buffer) => void
  readonly #observe: (message: JSONRPCMessage) => void
  readonly #unanswered = new Set<unknown>()
  #onDrained: (() => void) | undefined
  #onClosed: (() => void) | undefined

  constructor(input: Readable, output: Writable, maxBytes: number, observe: (message: JSONRPCMessage) => void) {
    this.#input = input
    this.#output = output
    this.#read = splitLines(maxBytes, {
      onLine: (line) => this.#receive(line.toString().trim()),
      onLongLine: () => this.#refuse(InvalidRequest, `The request is larger than the limit requestBytes, ${maxBytes}.`),
    })
    this.#observe = observe
    this.closed = new Promise((resolve) => (this.#onClosed = resolve))
  }

  async start(): Promise<void> {
    this.#input.on('data', this.#read).on('end', () => void this.#drainAndClose())
    for (const stream of [this.#input, this.#output]) stream.on('error', () => void this.close())
  }

  async send(message: JSONRPCMessage): Promise<void> {
    await this.#write(message)
    if (!('method' in message)) this.#settle(message.id)
  }

  async close(): Promise<void> {
    const onClosed = this.#onClosed
    if (!onClosed) return
    this.#onClosed = undefined
    this.#input.off('data', this.#read).pause()
    this.onclose?.()
    onClosed()
  }

  #receive(text: string): void {
    if (!text) return
    let value: unknown
    let message: JSONRPCMessage
    try {
      value = mask(parseJson(text))
      message = parseJSONRPCMessage(value)
    } catch {
      if (value === undefined) return this.#refuse(ParseError, 'Parse error: the line is not valid JSON.')
      return this.#refuse(InvalidRequest, 'The line is not a JSON-RPC message.', idOf(value))
    }
    if (isJSONRPCRequest(message)) {
      if (message.method !== 'subscriptions/listen') this.#unanswered.add(message.id)
    } else if ('method' in message && message.method === 'notifications/cancelled') {
      this.#settle(message.params?.requestId)
    }
    this.#observe(message)
    this.onmessage?.(message)
  }

  #refuse(code: number, message: string, id?: unknown): void {
    void this.#write({ jsonrpc: '2.0', id, error: { code, message } })
  }

  #write(message: unknown): Promise<void> {
    return new Promise((resolve) => this.#output.write(`${unmaskText(JSON.stringify(message))}\n`, () => resolve()))
  }

  #settle(id: unknown): void {
    if (this.#unanswered.delete(id) && this.#unanswered.size === 0) this.#onDrained?.()
  }

  async #drainAndClose(): Promise<void> {
    this.#read(Buffer.from('\n'))
    if (this.#unanswered.size > 0) await waitAtMost(DRAIN_MS, new Promise<void>((done) => (this.#onDrained = done)))
    await this.close()
  }
}
