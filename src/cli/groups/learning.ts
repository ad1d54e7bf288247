import type { Command } from 'commander'
import { lazy } from '../action.ts'
import { onServer, wholeNumber } from '../options.ts'

const commands = () => import('../commands/learned.ts')

export function addLearningCommands(program: Command): void {
  const learned = program.command('learned').description('See and forget what search has learned from use')

  onServer(learned, 'list', 'List the requests that taught search, and their tools')
    .option('--consumer <name>', "only this consumer's")
    .option('--subject <id>', "only this user's")
    .option('--tool <id>', 'only those that this tool served')
    .option('--limit <number>', 'at most this many (default: 100)', wholeNumber)
    .action(lazy(async () => (await commands()).listLearned))

  onServer(learned, 'misses', 'List the requests that found no tool')
    .option('--consumer <name>', "only this consumer's")
    .option('--limit <number>', 'at most this many (default: 100)', wholeNumber)
    .action(lazy(async () => (await commands()).listMisses))

  onServer(learned, 'forget', 'Delete learned requests and misses')
    .option('--consumer <name>', "this consumer's")
    .option('--subject <id>', "this user's")
    .option('--tool <id>', 'those that this tool served')
    .option('--query <text>', 'this request, exactly as it is listed')
    .option('--all', 'all of them')
    .action(lazy(async () => (await commands()).forget))
}
