import type { Command } from 'commander'
import { lazy } from '../action.ts'
import { asCaller, onServer, pairs, repeated, wholeNumber, withPlace, withReason } from '../options.ts'

const settings = () => import('../commands/settings.ts')
const approvals = () => import('../commands/approvals.ts')
const tokens = () => import('../commands/tokens.ts')

export function addAccessCommands(program: Command): void {
  const consumer = program.command('consumer').description('List, set, revoke and restore consumers')
  onServer(consumer, 'list', 'List consumers').action(lazy(async () => (await settings()).listConsumers))
  onServer(consumer, 'show <name>', "Show a consumer's contract").action(
    lazy(async () => (await settings()).showConsumer),
  )
  addWrites(consumer, 'consumers')
  withReason(onServer(consumer, 'revoke <name>', 'Shut a consumer out at once')).action(
    lazy(async () => (await settings()).setAccess('revoke')),
  )
  withReason(onServer(consumer, 'restore <name>', 'Lift a revocation')).action(
    lazy(async () => (await settings()).setAccess('restore')),
  )

  const token = program.command('token').description('Issue, list, rotate and revoke tokens')
  withReason(onServer(token, 'issue <name>', 'Issue a token for a consumer, or with --role for an operator'))
    .option('--role <role>', 'viewer, publisher or admin')
    .option('--namespace <name>', 'where a publisher may write; may be repeated', repeated)
    .option('--subject <user>', "the user whom a consumer's token acts for")
    .option('--tags <name=value,…>', "the tags of a consumer's token", pairs)
    .option('--tools <pattern=constraint,…>', "narrows the consumer's contract", pairs)
    .option('--expires <duration>', 'how long it works (default: 90d)')
    .action(lazy(async () => (await tokens()).issue))
  onServer(token, 'list', 'List issued tokens').action(lazy(async () => (await tokens()).listTokens))
  withReason(onServer(token, 'rotate <id>', 'Replace a token'))
    .option('--grace <duration>', 'how long the old one still works (default: 0s)')
    .option('--expires <duration>', 'how long the new one works (default: 90d)')
    .action(lazy(async () => (await tokens()).rotate))
  withReason(onServer(token, 'revoke <id>', 'End a token at once')).action(lazy(async () => (await tokens()).revoke))

  const policy = program.command('policy').description('List, set and remove policies')
  onServer(policy, 'list', 'List policies').action(lazy(async () => (await settings()).listPolicies))
  addWrites(policy, 'policies')

  asCaller(onServer(program, 'approvals [id]', 'List the calls that wait for your approval, or show one whole')).action(
    lazy(async () => (await approvals()).listApprovals),
  )
  withReason(asCaller(onServer(program, 'approve <id>', 'Let a waiting call run once'))).action(
    lazy(async () => (await approvals()).decide('approve')),
  )
  withReason(asCaller(onServer(program, 'reject <id>', 'Refuse a waiting call; its caller is told the reason'))).action(
    lazy(async () => (await approvals()).decide('reject')),
  )

  const source = program.command('source').description('List, set, sync and log in to sources')
  onServer(source, 'list', 'List sources and their health').action(lazy(async () => (await settings()).listSources))
  addWrites(source, 'sources')
  withPlace(source.command('login <name>').description('Log in to a source that has auth: oauth'))
    .option('--port <number>', 'where the browser comes back, on 127.0.0.1', wholeNumber)
    .option('--no-browser', 'only print the address of the login page')
    .option('--store <url>', 'the postgres:// URL, for a source that was set through the API')
    .action(lazy(async () => (await import('../commands/source-login.ts')).sourceLogin))
  onServer(source, 'sync <name>', "Read a source's tools now").action(lazy(async () => (await settings()).syncSource))
}

function addWrites(parent: Command, kind: 'consumers' | 'policies' | 'sources'): void {
  withReason(
    onServer(parent, 'set <name> <file>', 'Create or replace one from a YAML or JSON file, written as in the config'),
  ).action(lazy(async () => (await settings()).put(kind)))
  withReason(onServer(parent, 'remove <name>', 'Remove one that the API owns')).action(
    lazy(async () => (await settings()).remove(kind)),
  )
}
