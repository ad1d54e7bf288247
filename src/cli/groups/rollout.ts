import { InvalidArgumentError, Option, type Command } from 'commander'
import { lazy } from '../action.ts'
import type { Verb } from '../commands/rollout.ts'
import { commaSeparated, onServer, pairs, wholeNumber, withReason } from '../options.ts'

const commands = () => import('../commands/rollout.ts')

function amount(text: string): number {
  if (text.trim() === '' || !Number.isFinite(Number(text))) throw new InvalidArgumentError('Use a number.')
  return Number(text)
}

function withComparison(command: Command): Command {
  return command
    .option('--pool <name>', 'the pool (default: stable)')
    .option(
      '--gates <name=limit,…>',
      'errors, invalidOutputs, latency, cost or differences, such as errors=0.02',
      pairs,
    )
    .option('--ignore <paths>', 'paths in a result that may differ, such as items[].updated_at', commaSeparated)
    .option('--unordered <paths>', 'arrays whose order means nothing', commaSeparated)
    .option('--tolerance <number>', 'how far apart two numbers may be', amount)
}

export function addRolloutCommands(program: Command): void {
  const rollout = program
    .command('rollout')
    .description('Bring a version to callers step by step, and back if it is worse')

  withReason(
    withComparison(onServer(rollout, 'start <id@version>', 'Start a rollout; NAMESPACE.*@VERSION takes all at once')),
  )
    .option('--steps <list>', '(default: replay,shadow,compare,5,25,50,100)', commaSeparated)
    .option('--match <name=value,…>', 'only callers with these tags take part', pairs)
    .option('--manual', 'go to the next step only on promote')
    .addOption(
      new Option('--auto', 'give a write its first live callers without waiting for promote').conflicts('manual'),
    )
    .option('--min-calls <count>', 'calls that the candidate must get in each step (default: 200)', wholeNumber)
    .option('--min-time <duration>', 'the least time that each step lasts, such as 10m')
    .option('--dry-run', 'only print the plan')
    .option('--watch', 'then follow it to its end')
    .action(lazy(async () => (await commands()).start))

  onServer(rollout, 'status <id>', "Steps, gates and differences, by a rollout's id or a tool's")
    .option('--watch', 'follow it to its end; exit 1 unless it is released')
    .action(lazy(async () => (await commands()).rolloutStatus))

  onServer(rollout, 'list [tool]', 'Rollouts, newest first')
    .option('--state <state>', 'running, paused, released, rolled-back or cancelled')
    .option('--limit <count>', 'at most this many', wholeNumber, 50)
    .action(lazy(async () => (await commands()).listRollouts))

  const add = (verb: Verb, description: string): Command =>
    withReason(onServer(rollout, `${verb} <id>`, description)).action(lazy(async () => (await commands()).steer(verb)))
  add('pause', 'Stay at this step; the gates can still roll back')
  add('resume', 'Go on after a pause')
  add('promote', 'Go to the next step now, which also ends a pause')
    .option('--full', 'leave out all further steps, and release')
    .option('--at <step>', 'only if it is still at this step, such as 50%')
  add('abort', 'End it, and mark the version as rolled back')
  add('cancel', 'End it and leave no mark')

  withComparison(onServer(program, 'replay <id@version>', 'Run recorded calls against a version that is not released'))
    .option('--limit <count>', 'calls for each tool (default: 200)', wholeNumber)
    .action(lazy(async () => (await commands()).replayCalls))

  withReason(onServer(program, 'drill <id@version>', 'Rehearse a rollback without moving traffic')).action(
    lazy(async () => (await import('../commands/drill.ts')).drill),
  )
}
