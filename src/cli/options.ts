import { InvalidArgumentError, Option, type Command } from 'commander'

export function withPlace(command: Command): Command {
  return command
    .option('--config <file>', 'the config file (default: toolcrib.yaml)')
    .option('--data <dir>', 'the data folder (default: .toolcrib beside the config)')
}

/** Declares a command that talks to a server, which it finds through the data folder or TOOLCRIB_URL. */
export function onServer(parent: Command, usage: string, description: string): Command {
  return withPlace(parent.command(usage).description(description))
}

export function asCaller(command: Command): Command {
  return command
    .option('--consumer <name>', 'act as this consumer')
    .option('--token-id <id>', 'act as this issued token')
    .option('--subject <user>', 'on behalf of this user')
    .option('--stage <name>', "in this one of the consumer's stages")
    .option('--tags <name=value,…>', 'with these tags', pairs)
}

/** Parses `tenant=acme,region=eu`. The option may be given several times. */
export function pairs(text: string, earlier: Record<string, string> = {}): Record<string, string> {
  const read = text.split(',').map((pair): [string, string] => {
    const [, name, value] = /^\s*([^=\s]+)\s*=(.*)$/.exec(pair) ?? []
    if (name === undefined || value === undefined) throw new InvalidArgumentError('Write name=value.')
    return [name, value.trim()]
  })
  return { ...earlier, ...Object.fromEntries(read) }
}

export function withReason(command: Command): Command {
  return command.option('--reason <text>', 'why, for the audit trail')
}

export function formatOption(...formats: string[]): Option {
  return new Option('--format <format>', 'how to print').choices(['text', ...formats, 'json']).default('text')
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
