import * as z from 'zod'
import { isJsonObject } from '../../base/json.ts'
import { parseInput } from '../../base/problems.ts'
import { entriesOf, listOf } from '../../schema/keywords.ts'

const scalar = z.union([z.string(), z.number(), z.bigint(), z.boolean()]).transform(String)
const optionalText = z.string().optional()
const names = z.array(z.string()).optional()
const scopes = z.union([z.string(), z.array(z.string())]).optional()

const texts = z.record(z.string(), scalar).nullish()

const writtenSpec = z.looseObject({
  type: optionalText,
  disabled: z.boolean().optional(),
  enabled: z.boolean().optional(),
  command: z.string().min(1).optional(),
  args: z.array(scalar).nullish(),
  env: z.record(z.string(), scalar.nullable()).nullish(),
  envFile: optionalText,
  cwd: optionalText,
  url: optionalText,
  headers: texts,
  // Claude Code and Gemini CLI
  oauth: z
    .object({
      enabled: z.boolean().optional(),
      clientId: optionalText,
      clientSecret: optionalText,
      tokenUrl: optionalText,
      scopes,
      scope: scopes,
      client_id: optionalText,
    })
    .optional(),
  headersHelper: optionalText,
  httpUrl: optionalText,
  includeTools: names,
  excludeTools: names,
  // Cursor
  auth: z.object({ CLIENT_ID: optionalText, CLIENT_SECRET: optionalText, scopes }).optional(),
  // VS Code
  sandboxEnabled: z.boolean().optional(),
  // Windsurf
  serverUrl: optionalText,
  disabledTools: names,
  // Codex
  env_vars: z.array(z.union([z.string(), z.object({ name: z.string() }).transform(({ name }) => name)])).optional(),
  http_headers: texts,
  env_http_headers: texts,
  bearer_token_env_var: optionalText,
  enabled_tools: names,
  disabled_tools: names,
  tool_timeout_sec: z.number().positive().optional(),
  scopes,
})

/** What only the client's own window uses. */
const COSMETIC = ['name', 'description', 'gallery', 'version', 'autoApprove', 'alwaysAllow', 'trust', 'source']

/** Zed's older form has the command, its arguments and its variables in one object. opencode has a list of words. */
function inCommonForm(entry: unknown): unknown {
  if (!isJsonObject(entry)) return entry
  const { command, environment, settings, oauth, ...rest } = entry
  const common = {
    ...rest,
    env: entry.env ?? environment,
    ...(oauth !== false && { oauth }),
    ...(entriesOf(settings).length > 0 && { settings }),
  }
  if (Array.isArray(command)) return { ...common, command: listOf(command)[0], args: command.slice(1) }
  return isJsonObject(command)
    ? { ...common, command: command.path, args: command.args, env: command.env }
    : { ...common, command }
}

/** One server of a client's config, with the names that clients have for one thing made one. */
export function readClientServer(entry: unknown) {
  const written = parseInput(writtenSpec, inCommonForm(entry))
  const {
    type,
    command,
    args,
    env,
    envFile,
    cwd,
    headers = written.http_headers,
    auth,
    bearer_token_env_var: bearer,
  } = written
  const url = written.httpUrl ?? written.serverUrl ?? written.url
  const login: typeof written.oauth =
    written.oauth ??
    (auth && { clientId: auth.CLIENT_ID, clientSecret: auth.CLIENT_SECRET, scopes: auth.scopes }) ??
    (written.scopes ? {} : undefined)
  const wanted = login?.scopes ?? login?.scope ?? written.scopes
  const oauth =
    login && login.enabled !== false
      ? {
          clientId: login.clientId ?? login.client_id,
          clientSecret: login.clientSecret,
          tokenUrl: login.tokenUrl,
          scope: wanted && [wanted].flat().join(' '),
        }
      : undefined
  return {
    type,
    command,
    args,
    env,
    envFile,
    cwd,
    url,
    headers,
    oauth,
    /** The variables that Codex passes on from its own environment. */
    passedEnv: written.env_vars ?? [],
    /** Each header that it fills in from there: the text that comes first, and the variable. */
    passedHeaders: [
      ...Object.entries(written.env_http_headers ?? {}).map(([header, variable]) => ({ header, prefix: '', variable })),
      ...(bearer ? [{ header: 'Authorization', prefix: 'Bearer ', variable: bearer }] : []),
    ],
    timeout: written.tool_timeout_sec === undefined ? undefined : `${Math.ceil(written.tool_timeout_sec)}s`,
    onlyTools: written.includeTools ?? written.enabled_tools,
    hiddenTools: [written.excludeTools, written.disabledTools, written.disabled_tools].flatMap((tools) => tools ?? []),
    unknownKeys: Object.keys(written).filter(
      (key) => !Object.hasOwn(writtenSpec.shape, key) && !COSMETIC.includes(key),
    ),
    reasonToSkip: reasonToSkip({ ...written, url }),
  }
}

export type ClientServer = ReturnType<typeof readClientServer>

function reasonToSkip({
  disabled,
  enabled,
  command,
  args,
  url,
  ...rest
}: z.infer<typeof writtenSpec>): string | undefined {
  if (disabled || enabled === false) return 'It is disabled.'
  if (command === undefined && url === undefined)
    return rest.source === 'extension' ? 'An extension of the client starts it.' : 'It has neither a command nor a url.'
  if (rest.sandboxEnabled) return 'The client runs it in a sandbox, and toolcrib would not.'
  if (rest.headersHelper) return 'Its headers come from a command (headersHelper), which toolcrib does not run.'
  return isToolcrib([command ?? '', ...(args ?? [])], url) ? 'It is toolcrib itself.' : undefined
}

/** As a source of its own config, it would start or call itself without end. */
function isToolcrib(words: readonly string[], url = ''): boolean {
  const isCommand =
    words.includes('--consumer') || words.some((word) => /(?:^|[\\/])toolcrib(?:$|[@.]|[\\/]dist)/.test(word))
  return (isCommand && words.includes('stdio')) || /^http:\/\/(?:127\.0\.0\.1|localhost):7420\//.test(url)
}
