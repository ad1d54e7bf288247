import { Command } from 'commander'
import { TOOLCRIB_VERSION } from '../base/version.ts'
import { addAccessCommands } from './groups/access.ts'
import { addAuthoringCommands, addInitCommand } from './groups/authoring.ts'
import { addBridgeCommands } from './groups/bridges.ts'
import { addCallerCommands } from './groups/callers.ts'
import { addCatalogCommands } from './groups/catalog.ts'
import { addGitopsCommands } from './groups/gitops.ts'
import { addLearningCommands } from './groups/learning.ts'
import { addLifecycleCommands } from './groups/lifecycle.ts'
import { addMeasuringCommands } from './groups/measuring.ts'
import { addObservingCommands } from './groups/observing.ts'
import { addRolloutCommands } from './groups/rollout.ts'
import { addRunningCommands } from './groups/running.ts'

/**
 * Each file in groups/ declares commands and imports next to nothing, since all of them load on every start. The code
 * of a command is in commands/, and loads when that command runs.
 */
const GROUPS: Readonly<Record<string, (program: Command) => void>> = {
  'Set up': addInitCommand,
  Run: addRunningCommands,
  'Check a change, with no server': addAuthoringCommands,
  'Work from a repository': addGitopsCommands,
  Catalog: addCatalogCommands,
  Lifecycle: addLifecycleCommands,
  'Bridge a break': addBridgeCommands,
  'Roll out': addRolloutCommands,
  Access: addAccessCommands,
  'Act as a consumer': addCallerCommands,
  Observe: addObservingCommands,
  'Improve search': addLearningCommands,
  Measure: addMeasuringCommands,
}

export function createProgram(): Command {
  const program = new Command('toolcrib')
    .description('A versioned tool registry and MCP gateway for AI agents.')
    .version(TOOLCRIB_VERSION)
    .enablePositionalOptions()
    .configureOutput({ outputError: () => {} })
  for (const [heading, addCommands] of Object.entries(GROUPS)) addCommands(program.commandsGroup(`${heading}:`))
  finish(program, 'toolcrib')
  return program
}

const MISFITS = ['commander.missingArgument', 'commander.excessArguments', 'commander.unknownOption']

/** What every command has: `--json`, and errors that are thrown, with the usage where the words do not fit it. */
function finish(command: Command, words: string): void {
  command.option('--json', 'print JSON, for errors too')
  command.exitOverride((error) => {
    if (MISFITS.includes(error.code)) {
      const flags = command.options.map(({ long }) => long).join(', ')
      error.message += `\nUsage: ${words} ${command.usage()}\nOptions: ${flags}`
    }
    throw error
  })
  for (const each of command.commands) finish(each, `${words} ${each.name()}`)
}
