import type { Command } from 'commander'
import { lazy } from '../action.ts'
import type { LifecycleVerb } from '../commands/lifecycle.ts'
import { onServer, withReason } from '../options.ts'

const POOL = ['--pool <name>', 'the pool (default: stable)'] as const
const FORCE = ['--force', 'go ahead in spite of who still needs it'] as const

export function addLifecycleCommands(program: Command): void {
  const add = (verb: LifecycleVerb, description: string): Command =>
    withReason(onServer(program, `${verb} <id@version>`, description))
      .option('--dry-run', 'only say what would happen')
      .option('--plan <id>', 'go ahead only if all is still as in the dry run whose --json gave this plan')
      .action(lazy(async () => (await import('../commands/lifecycle.ts')).lifecycle(verb)))

  add('release', 'Add a version to a pool, and lift its rollback; NAMESPACE.*@VERSION takes all at once').option(
    ...POOL,
  )
  add('unrelease', 'Take a version out of one pool')
    .option(...POOL)
    .option(...FORCE)
  add('rollback', 'Take a version out of every pool, until a person releases it again').option(...FORCE)
  add('deprecate', 'Tell consumers and models that a version is going away; run again, it changes only what is given')
    .option('--replacement <id>', 'the tool to use instead')
    .option('--sunset <date>', 'the day on which it ends, such as 2030-06-30')
    .option('--message <text>', 'anything else that the model should read')
  add('undeprecate', 'Lift a deprecation')
  add('retire', 'End a version').option(...FORCE)
  add('unretire', 'Lift a retirement')
  add('accept', 'Declare, with --reason, that a change which could not be decided breaks no caller')

  const blocks = () => import('../commands/blocks.ts')
  for (const [verb, description] of [
    ['block', 'Stop every version of a tool, present and future; NAMESPACE.* also stops its resources and prompts'],
    ['unblock', 'Lift a block'],
  ] as const) {
    withReason(onServer(program, `${verb} <pattern>`, description))
      .option('--dry-run', 'only say what would happen')
      .action(lazy(async () => (await blocks()).setBlock(verb)))
  }
  onServer(program, 'blocks', 'The blocks that are in force').action(lazy(async () => (await blocks()).listBlocks))
}
