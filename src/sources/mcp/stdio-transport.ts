import { existsSync } from 'node:fs'
import { resolve } from 'node:path'
import { stripVTControlCharacters } from 'node:util'
import { isJsonObject } from '../../base/json.ts'
import type { JsonText } from '../../base/large-json/deferred.ts'
import type { StdioSpec } from '../../registry/specs/source.ts'
import { tailOf } from '../redaction.ts'
import { type SourceContext, tooLarge } from '../source.ts'
import { Child } from './child.ts'
import { splitLines } from './lines.ts'
import { ConnectionFault, type Receiver, type Transport, turnAfter } from './transport.ts'
import { idOfAnswer } from './unparsed.ts'

const TAIL_CHARACTERS = 2000
const MAX_UNREAD_BYTES = 128 * 2 ** 20

/** One run of a command that speaks MCP on its standard input and output. */
export class StdioTransport implements Transport {
  readonly kind = 'stdio'
  readonly stateful = false
  readonly headers = {}
  readonly #child: Child
  readonly #receiver: Receiver
  #unsent = ''
  /** The end of what the child wrote that was no message. */
  #output = ''

  constructor(spec: StdioSpec, { baseDir, limits }: SourceContext, receiver: Receiver) {
    const cwd = resolve(baseDir, spec.cwd ?? '.')
    this.#receiver = receiver
    this.#child = new Child(spec, cwd)
    const child = this.#child.process
    child.on('error', (error) => this.#lose('unreachable', whyNotStarted(error, spec.command, cwd)))
    child.on('exit', (code, signal) => {
      const how = signal ? `was ended by ${signal}` : `exited with code ${code}`
      const report = (): void => this.#lose('exited', `The command "${spec.command}" ${how}.`)
      // Its last output may be unread, but a grandchild can hold the pipes open for ever.
      child.once('close', report)
      setTimeout(report, 200).unref()
    })
    // A broken pipe is followed by the exit, which says more.
    child.stdin.on('error', () => {})
    child.stderr.setEncoding('utf8').on('data', (text: string) => this.#keep(text))
    let lines = 0
    const read = splitLines(limits.resultBytes, {
      onLine: (line) => {
        lines++
        if (!receiver.receiveLarge(line)) this.#read(line.toString())
      },
      onLongLine: (head, tail) => {
        const id = idOfAnswer(head, tail)
        if (id) receiver.fail(id, tooLarge(limits.resultBytes))
      },
    })
    child.stdout.on('data', (chunk: Buffer) => {
      lines = 0
      read(chunk)
      const waiting = receiver.room() ?? turnAfter(lines)
      if (!waiting) return
      child.stdout.pause()
      void waiting.then(() => child.stdout.resume())
    })
  }

  explain(problem: string): string {
    const output = stripVTControlCharacters(this.#output)
      .replace(/[^\P{Cc}\n\t]/gu, '')
      .trim()
    return output ? `${problem} Its last output:\n${output}` : problem
  }

  request(_id: number, text: JsonText): undefined {
    if (typeof text !== 'string') {
      this.#flush()
      for (const part of [...text, '\n']) this.#write(part)
      return
    }
    // A write is a system call, so all that one turn of the event loop sends shares one.
    if (this.#unsent === '') setImmediate(this.#flush)
    this.#unsent += `${text}\n`
  }

  post(text: string): Promise<void> {
    this.request(0, text)
    return Promise.resolve()
  }

  close(): Promise<void> {
    this.#flush()
    return this.#child.end()
  }

  readonly #flush = (): void => {
    const unsent = this.#unsent
    this.#unsent = ''
    if (unsent !== '') this.#write(unsent)
  }

  #write(data: string | Buffer): void {
    const { stdin } = this.#child.process
    if (!stdin.writable) return
    if (stdin.writableLength > MAX_UNREAD_BYTES) this.#lose('unreachable', 'The command has stopped reading its input.')
    else stdin.write(data)
  }

  #read(line: string): void {
    // A server that prints without a line break leaves its text in front of the next message.
    const message = this.#parse(line) ?? this.#parse(line.slice(line.search(MESSAGE_START)))
    if (message) this.#receiver.receive(message)
    else this.#keep(`${line}\n`)
  }

  #parse(text: string): object | undefined {
    const message = text.startsWith('{') ? this.#receiver.parse(text) : undefined
    return isJsonObject(message) && message.jsonrpc === '2.0' ? message : undefined
  }

  #keep(text: string): void {
    this.#output = tailOf(this.#output + text, TAIL_CHARACTERS)
  }

  #lose(kind: ConnectionFault['kind'], problem: string): void {
    this.#receiver.lose(new ConnectionFault(kind, this.explain(problem)))
  }
}

const MESSAGE_START = /\{\s*"(?:jsonrpc|id|result|error|method)"/

function whyNotStarted(error: NodeJS.ErrnoException, command: string, cwd: string): string {
  if (!existsSync(cwd)) return `The folder ${cwd}, where "${command}" is to run, does not exist.`
  if (error.code === 'ENOENT') return `The command "${command}" was not found. Install it, or give its full path.`
  return `The command "${command}" could not be started: ${error.message}`
}
