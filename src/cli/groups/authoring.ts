import { type Command, Option } from 'commander'
import { lazy } from '../action.ts'
import { commaSeparated, formatOption, repeated, wholeNumber, withPlace } from '../options.ts'

export function addInitCommand(program: Command): void {
  program
    .command('init')
    .description("Write toolcrib.yaml, or add an MCP client's servers to it")
    .option(
      '--from <file>',
      'the config of Claude Desktop, Claude Code, Codex, Cursor, VS Code, Windsurf, Gemini CLI, Zed or opencode',
    )
    .option('--config <file>', 'the file to write', 'toolcrib.yaml')
    .option('--consumer <name>', 'the consumer that your client will be', 'me')
    .option(
      '--trust-hints',
      "take the added servers' word on which tools only read (default: ask at a terminal, else no)",
    )
    .option('--no-trust-hints', 'count every tool as a write')
    .option('--force', 'replace the file if it exists, and not add to it')
    .option('--no-model', 'search by keywords alone, and download no embedding model')
    .action(lazy(async () => (await import('../commands/init.ts')).init))
}

export function addAuthoringCommands(program: Command): void {
  withServerOptions(program.command('snapshot'))
    .description('Print the tools of an MCP server or an OpenAPI document, to commit or to compare')
    .usage('[options] (--url URL | DOCUMENT | -- COMMAND...)')
    .argument('[command...]', 'the command that starts the server, or the file of the document')
    .option('-o, --out <file>', 'write to a file')
    .action(lazy(async () => (await import('../commands/snapshot.ts')).snapshot))

  withPlace(program.command('diff'))
    .description('Say whether a change to tools breaks their callers')
    .argument(
      '<old>',
      'manifests, a tools/list dump, a provider tool array, an OpenAPI document or its URL, a folder, ID@VERSION, or - for stdin',
    )
    .argument('<new>', 'the same')
    .option(
      '--bridge <file>',
      'judge old calls through its bridges (default: those of toolcrib.yaml and registry.yaml)',
    )
    .addOption(formatOption('markdown'))
    .addOption(
      new Option('--fail-on <level>', 'when to exit 1').choices(['breaking', 'unknown', 'any']).default('unknown'),
    )
    .action(lazy(async () => (await import('../commands/diff.ts')).diff))

  const check = withPlace(program.command('check'))
    .description('Check a change in CI: version bumps, approval of breaks, and call sites')
    .usage('(--base GIT_REF | --against [URL]) [options] [paths...] [-- COMMAND...]')
    .argument('[paths...]', PATHS)
    .option('--base <ref>', "compare with the commit at which HEAD left this git ref (on GitHub: the event's)")
    .option('--against [url]', 'compare with a running registry')
    .option('--accept-unknown', 'count what cannot be decided as compatible in the bump; it still needs approval')
    .addOption(formatOption('markdown', 'github'))
    .optionsGroup('Approval (on GitHub, labels and reviews are read from the pull request):')
    .option('--approvers <users>', 'one of these must approve a break', commaSeparated)
    .option('--label <names>', 'the labels of the change; a break needs breaking-change', commaSeparated)
    .option('--approved-by <users>', 'who approved, each as USER or USER@COMMIT', commaSeparated)
    .option('--author <user>', 'who wrote the change')
    .optionsGroup('Impact:')
    .option('--scan <dir>', 'look for call sites here; may be repeated', repeated)
    .option('--max-sites <n>', 'a break that touches more must be staged', wholeNumber, 10)
    .optionsGroup('For an MCP server:')
    .option('--snapshot <file>', 'its committed tool list; with a command or --url, it must be up to date')
    .option('--update', 'rewrite the snapshot if it is out of date')
    .option('--version-from <file>', 'check the bump in package.json, pyproject.toml, Cargo.toml or VERSION')
    .option('--namespace <name>', "its namespace in a registry (default: from the snapshot's name)")
  withServerOptions(check).action(lazy(async () => (await import('../commands/check.ts')).check))

  program
    .command('lint')
    .description('Find definitions that models misread or providers refuse')
    .argument('[paths...]', PATHS)
    .option('--config <file>', 'the config file (default: toolcrib.yaml)')
    .option('--skip <rules>', 'rules to leave out', commaSeparated)
    .addOption(formatOption('markdown', 'github'))
    .action(lazy(async () => (await import('../commands/lint.ts')).lint))
}

const PATHS =
  "files, folders or patterns of manifests, snapshots and OpenAPI documents (default: the config's, or all under this folder)"

function withServerOptions(command: Command): Command {
  return command
    .option('--url <url>', 'reach the server over HTTP')
    .option('--header <header>', 'send "Name: value" with --url; may be repeated', repeated)
    .option('--timeout <duration>', 'how long to wait for the server (default and most: 60s)')
}
