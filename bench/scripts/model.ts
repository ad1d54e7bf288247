// A scripted model in a real conversation. It knows only what its replies said, and every token is counted.
import { countTokens } from 'gpt-tokenizer/encoding/o200k_base'
import type { Task, TurnOptions } from '../../src/index.ts'
import { PREVIEW_START } from '../../src/results/kept-result.ts'

export type ModelCall = readonly [name: string, args: object]

const tokensOf = (value: unknown): number => countTokens(typeof value === 'string' ? value : JSON.stringify(value))

export class Model {
  /** Each request is read whole: the tools, and all that was said before. */
  tokens = 0
  /** Answers that call tools. Calls that do not depend on each other go in one. */
  roundTrips = 0
  /** The most calls of `read_result` that one result took. */
  reads = 0
  readonly #readsOf = new Map<string, number>()
  readonly #task: Task
  readonly #options: Partial<TurnOptions>
  readonly #request: string
  #conversation: number
  #query: string | undefined

  constructor(task: Task, request: string, options: Partial<TurnOptions>) {
    this.#task = task
    this.#options = options
    this.#request = this.#query = request
    this.#conversation = tokensOf(request)
  }

  /** Searches for those of these tools that the user's request did not bring. */
  async find(names: readonly string[]): Promise<void> {
    const shown = JSON.stringify((await this.#turn()).tools)
    const missing = names.filter((name) => !shown.includes(name))
    if (missing.length === 0) return
    const replies = await this.calls(
      missing.map((name) => ['search_tools', { query: name.replace(/_+/g, ' '), limit: 2 }]),
    )
    if (!missing.every((name) => replies.join().includes(name))) throw new Error(`Search missed ${missing.join()}.`)
  }

  async calls(calls: readonly ModelCall[]): Promise<string[]> {
    const turn = await this.#turn()
    // As a host does, it gives the query with the user's message. Signatures stay only while it is given.
    if (!this.#options.code) this.#query = undefined
    this.roundTrips++
    this.#say(turn.tools, calls.map(([name, args]) => name + JSON.stringify(args)).join(''))
    const results = await turn.run(calls.map(([name, args]) => ({ name, arguments: args })))
    return results.map(({ content, isError }) => {
      const text = content.map((block) => (block.type === 'text' ? block.text : '')).join('')
      if (isError) throw new Error(`${this.#request}\n${text}`)
      this.#conversation += tokensOf(text)
      return text
    })
  }

  async call(name: string, args: object): Promise<string> {
    return (await this.calls([[name, args]]))[0]!
  }

  /** The lines that hold a word, in each reply. Of a preview, it asks `read_result` for them. */
  async grep(replies: readonly string[], grep: string): Promise<string[][]> {
    if (!replies[0]!.startsWith(PREVIEW_START))
      return replies.map((text) => text.split('\n').filter((line) => line.includes(grep)))
    const pages = await this.#read<{ matches: string[] }>(replies, { grep })
    return pages.map(({ matches }) => matches.map((line) => line.replace(/^\d+: /, '')))
  }

  /** The items of a list in JSON whose field has this value. */
  async where<Item>(reply: string, path: string, field: keyof Item & string, value: string): Promise<Item[]> {
    if (reply.startsWith(PREVIEW_START))
      return (await this.#read<{ items: Item[] }>([reply], { path, where: `item.${field} == "${value}"` }))[0]!.items
    const whole = JSON.parse(reply) as Record<string, Item[]>
    return (path ? whole[path]! : (whole as unknown as Item[])).filter((item) => item[field] === value)
  }

  async answer(answer: unknown): Promise<void> {
    this.#say((await this.#turn()).tools, answer)
  }

  async #read<Page>(previews: readonly string[], request: object): Promise<Page[]> {
    const handles = previews.map((text) => (JSON.parse(text) as { handle: string }).handle)
    for (const handle of handles) this.#readsOf.set(handle, (this.#readsOf.get(handle) ?? 0) + 1)
    this.reads = Math.max(...this.#readsOf.values())
    const pages = await this.calls(handles.map((handle) => ['read_result', { handle, ...request }]))
    return pages.map((text) => JSON.parse(text) as Page)
  }

  #say(tools: unknown, said: unknown): void {
    this.#conversation += tokensOf(said)
    this.tokens += tokensOf(tools) + this.#conversation
  }

  #turn() {
    return this.#task.turn({ ...this.#options, format: 'mcp', query: this.#query })
  }
}
