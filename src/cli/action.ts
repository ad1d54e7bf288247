import { type Command, InvalidArgumentError } from 'commander'
import { jsonText } from './output.ts'

/** What a command found out. Which form is printed is decided here, so that no command can forget `--json`. */
export interface Outcome {
  /** Printed with `--json`. */
  readonly data: unknown
  /** Printed otherwise. Users' text in it has been through a helper of output.ts. */
  readonly text: string
  /** A finding or a refusal: exit 1. */
  readonly failed?: boolean
}

/** Gets the command's arguments, then its options. One that keeps running, or prints as it goes, returns nothing. */
type Handler = (...args: never[]) => Promise<Outcome | void> | Outcome | void

/**
 * A command's action, whose code is loaded only when it runs.
 *
 * @example
 * program.command('show <id>').action(lazy(async () => (await import('../commands/show.ts')).show))
 */
export function lazy(load: () => Promise<Handler>): (this: Command) => Promise<void> {
  return async function () {
    const options = this.optsWithGlobals<{ json?: boolean; format?: string }>()
    const args: unknown[] = this.processedArgs
    const handler = await load()
    const outcome = await handler(...([...args, options] as never[]))
    if (!outcome) return
    const text = options.json || options.format === 'json' ? jsonText(outcome.data) : outcome.text
    if (text) process.stdout.write(`${text}\n`)
    if (outcome.failed) process.exitCode = 1
  }
}

/** Parses an option such as `--limit 5`. */
export function wholeNumber(text: string): number {
  if (!/^\d{1,15}$/.test(text)) throw new InvalidArgumentError('Use a whole number.')
  return Number(text)
}

/** Parses an option that may be given several times. */
export function repeated(value: string, earlier: readonly string[] = []): string[] {
  return [...earlier, value]
}

/** Parses a list that may be given as `a,b`, or by repeating the option. */
export function commaSeparated(value: string, earlier: readonly string[] = []): string[] {
  return [...earlier, ...value.split(/[,\n]/).map((item) => item.trim())].filter(Boolean)
}
