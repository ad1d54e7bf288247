import type { Command } from 'commander'
import { lazy } from '../action.ts'
import { onServer, repeated, withReason } from '../options.ts'

const commands = () => import('../commands/bridges.ts')

export function addBridgeCommands(program: Command): void {
  const bridge = program.command('bridge').description('Keep the callers of an old version working on new code')
  withReason(
    onServer(bridge, 'suggest <id>', 'Write the bridge that a tool lacks; ID may be a pattern, such as billing.*'),
  )
    .option('--from <version>', 'the version that callers saw (default: each that lacks a bridge)')
    .option('--to <version>', 'the version that is to serve them, or another tool as ID or ID@VERSION')
    .option('--value <path=value>', 'fill in a blank; may be repeated', repeated)
    .option('--apply', 'also set the bridge')
    .action(lazy(async () => (await commands()).suggest))
  withReason(
    onServer(bridge, 'set <file>', 'Create or replace the bridges in a YAML or JSON file, or - for stdin'),
  ).action(lazy(async () => (await commands()).set))
  onServer(
    bridge,
    'replay <file>',
    'Prove the bridges in a file and put recorded calls through them; nothing is changed',
  ).action(lazy(async () => (await commands()).replay))
  onServer(bridge, 'list', 'List bridges, and whether each still fits').action(
    lazy(async () => (await commands()).list),
  )
  withReason(onServer(bridge, 'remove <name>', "Remove one that the API owns, by its name or its tool's id")).action(
    lazy(async () => (await commands()).remove),
  )
}
