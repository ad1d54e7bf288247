import type { CallRecord } from '../base/call-record.ts'

const MAX_SERIES = 10_000
const OVERFLOW = 'consumer="other",tool="other",version="other",code="other"'

/** Counts calls, for Prometheus. */
export class Metrics {
  readonly #calls = new Map<string, number>()

  count({ consumer = '', tool = '', version = '', code }: CallRecord): void {
    const labels = `consumer="${consumer}",tool=${JSON.stringify(tool)},version="${version}",code="${code ?? 'ok'}"`
    const series = this.#calls.has(labels) || this.#calls.size < MAX_SERIES ? labels : OVERFLOW
    this.#calls.set(series, (this.#calls.get(series) ?? 0) + 1)
  }

  render(): string {
    const lines = [...this.#calls].map(([labels, count]) => `toolcrib_calls_total{${labels}} ${count}\n`)
    return `# HELP toolcrib_calls_total Calls, refused ones included.\n# TYPE toolcrib_calls_total counter\n${lines.join('')}`
  }
}
