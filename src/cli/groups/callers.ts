import type { Command } from 'commander'
import { lazy } from '../action.ts'
import { asCaller, onServer, wholeNumber } from '../options.ts'

const commands = () => import('../commands/as-caller.ts')

export function addCallerCommands(program: Command): void {
  asCaller(onServer(program, 'search [query...]', 'Find tools as a model would'))
    .option('--category <name>', 'only this category')
    .option('--limit <number>', 'at most this many (default: 5)', wholeNumber)
    .action(lazy(async () => (await commands()).search))

  asCaller(onServer(program, 'resolve <id>', 'Say which version of ID, or ID@CONSTRAINT, a consumer gets')).action(
    lazy(async () => (await commands()).resolveTool),
  )

  asCaller(onServer(program, 'explain <id>', 'Show each step from grant to version, and why the others lost'))
    .option('--proven', "take the subject and tags as a token's claims, or as a library's host gives them")
    .action(lazy(async () => (await commands()).explainTool))

  asCaller(onServer(program, 'call <id>', 'Call a tool by its id, wire name or handle'))
    .option('--args <json>', 'the arguments')
    .action(lazy(async () => (await commands()).call))

  asCaller(onServer(program, 'types [tools...]', "Write TypeScript declarations for a consumer's tools, for task.call"))
    .option('--lock [file]', 'of the versions in a lock (default: toolcrib.lock)')
    .option('--out <file>', 'write them to this file, and not to standard output')
    .action(lazy(async () => (await import('../commands/types.ts')).types))
}
