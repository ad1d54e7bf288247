import * as z from 'zod'
import { durationField, identityField, nameField, timerField, overrideSpec, versionField } from './fields.ts'

// A URL may come from a variable, so one that has a `${…}` is checked once that is filled in.
export const urlField = z
  .string()
  .refine(
    (text) => text.includes('${') || /^https?:$/.test(URL.parse(text)?.protocol ?? ''),
    'Use an http:// or https:// URL.',
  )

const headerNameField = z.string().regex(/^[\w!#$%&'*+.^`|~-]+$/, 'This is not a valid header name.')
const headersField = z
  .record(headerNameField, z.string())
  .optional()
  .describe('Sent with every request, such as Authorization: Bearer ${KEY}.')

/** `${caller.subject}` and its like, in a command's `args` and `env`. */
export const CALLER_REFERENCE = /\$\{(caller\.(?:consumer|subject|stage|tags\.[\w-]+))\}/g

/** What a command's arguments and variables ask to know of its caller, such as `caller.subject`. */
export function callerReferencesIn({
  args = [],
  env = {},
}: {
  args?: string[]
  env?: Record<string, string>
}): string[] {
  return [...args, ...Object.values(env)].flatMap((text) =>
    Array.from(text.matchAll(CALLER_REFERENCE), ([, path]) => path!),
  )
}

const stdioSpec = z.strictObject({
  command: z.string().min(1).describe('The program to start. It is run without a shell.'),
  args: z.array(z.string()).optional().describe("The program's arguments, one to an item."),
  env: z
    .record(z.string(), z.string())
    .optional()
    .describe('Variables, added to a minimal environment. Here and in args, ${caller.subject} names the caller.'),
  cwd: z.string().optional().describe("The program's working folder. By default, that of the config file."),
  perCaller: z
    .boolean()
    .optional()
    .describe('false lets all callers share one process, and all that it remembers. Default: true.'),
  idle: timerField
    .optional()
    .describe('Stop the command after this long without a call. The next call starts it again.'),
  roots: z
    .boolean()
    .optional()
    .describe(
      "true passes any client's roots to its own process, and false none. By default only those of the client of toolcrib stdio, within the folders that args name.",
    ),
})

const remoteSpec = z.strictObject({
  url: urlField.describe("The server's MCP endpoint."),
  headers: headersField,
  transport: z.enum(['http', 'sse']).optional().describe('By default Streamable HTTP, falling back to the older SSE.'),
})

const httpSpec = z.strictObject({
  url: urlField.describe('The base URL that the paths of manifests are added to.'),
  headers: headersField,
})

const openApiSpec = z.strictObject({
  spec: z.string().min(1).describe('The path or URL of the OpenAPI document.'),
  url: urlField.optional().describe("The service's base URL. By default, the document's first server."),
  headers: headersField,
  include: z
    .array(z.string())
    .optional()
    .describe('Only these operations: patterns for a tool name, "/path", "GET /path" or "tag:NAME".'),
  exclude: z.array(z.string()).optional().describe('Operations to leave out, written as for include.'),
  outputSchemas: z.boolean().optional().describe('true shows clients the response schemas, and holds results to them.'),
})

// Were it taken from the upstream's metadata, the upstream could have the secret sent to itself.
const tokenUrlField = urlField.describe('The only address to which the client secret is sent.')

const scopeField = z.string().optional().describe('The scopes to ask for, separated by spaces.')

const oauthSpec = z
  .strictObject({
    clientId: z
      .string()
      .optional()
      .describe('A client that is registered already. By default the login registers one.'),
    clientSecret: z.string().optional().describe("That client's secret, if it has one."),
    tokenUrl: tokenUrlField.optional(),
    scope: scopeField,
  })
  .refine(({ clientId, clientSecret }) => clientSecret === undefined || clientId, 'A clientSecret needs its clientId.')

const clientCredentialsSpec = z.strictObject({
  tokenUrl: tokenUrlField,
  clientId: z.string().describe('The id under which toolcrib is registered there.'),
  clientSecret: z.string().describe("That client's secret."),
  scope: scopeField,
})

const authSpec = z.union([
  z.literal('oauth'),
  z.strictObject({ oauth: oauthSpec.describe('A person logs in once, with `toolcrib source login`.') }),
  z.strictObject({
    clientCredentials: clientCredentialsSpec.describe('toolcrib gets tokens as itself, with no login.'),
  }),
])

/** The config shape of each kind of source. What else differs between the kinds is in `sources/kinds.ts`. */
const kindSpecs = {
  mcp: z.union([stdioSpec, remoteSpec]).optional().describe('An MCP server: a command, or a URL.'),
  openapi: openApiSpec.optional().describe('An HTTP service, with a tool for each operation of its document.'),
  http: httpSpec.optional().describe('An HTTP service whose tools come from manifests.'),
}

export type SourceKind = keyof typeof kindSpecs
export const SOURCE_KINDS = Object.keys(kindSpecs) as SourceKind[]

export function kindOf(connection: Connection): SourceKind {
  return SOURCE_KINDS.find((kind) => connection[kind]) ?? 'http'
}

/** Whether a source of this kind says itself which tools it has. The tools of any other come from manifests. */
export function listsTools(kind: SourceKind): boolean {
  return kind !== 'http'
}

export const sourceSpec = z
  .strictObject({
    ...kindSpecs,
    auth: authSpec.optional().describe('OAuth towards the upstream. A fixed key goes in headers.'),
    start: z
      .enum(['eager', 'lazy'])
      .optional()
      .describe('A lazy source whose tools are known starts at its first call. Default: eager.'),
    refresh: timerField.optional().describe('How often the tool list is read again. Default: 60s.'),
    confirm: durationField
      .optional()
      .describe(
        'How old the tool list may be when a call that is no read is sent. Default: 1s, or 1s for each MB of it.',
      ),
    timeout: timerField.optional().describe('How long a call may go without progress. Default: 60s.'),
    concurrency: z.int().positive().optional().describe('How many calls may run at once.'),
    namespace: nameField.optional().describe("The first part of its tools' ids. By default, the source's name."),
    version: versionField.optional().describe('The version that this deployment runs.'),
    release: z
      .enum(['auto', 'manual'])
      .optional()
      .describe(
        'manual holds each new version. Default: auto, but manual for a source that joins another in a namespace.',
      ),
    prefix: z.boolean().optional().describe('false leaves the namespace out of wire names.'),
    trustHints: z.boolean().optional().describe("Take a tool's effect from its annotations."),
    validate: z
      .boolean()
      .optional()
      .describe('false passes calls and results on unchecked, for a source whose schemas are wrong.'),
    instructions: z.string().optional().describe("Given to MCP clients in place of the server's own. Empty for none."),
    sandbox: nameField.optional().describe('A stand-in source that gets the copies of calls that write.'),
    forward: z
      .record(headerNameField, identityField)
      .optional()
      .describe('Headers that tell the upstream who the user is, such as X-User-Id: caller.subject.'),
    overrides: z
      .record(z.string().min(1), overrideSpec)
      .optional()
      .describe("Tools' effect, description and other settings, by tool name or pattern; the most exact wins."),
  })
  .refine(
    (spec) => SOURCE_KINDS.filter((kind) => spec[kind]).length === 1,
    'A source needs exactly one of mcp, openapi and http.',
  )
  .refine(
    ({ mcp }) => !(mcp && 'command' in mcp && mcp.perCaller === false && callerReferencesIn(mcp).length > 0),
    'A process that all callers share cannot be told who the caller is. Remove perCaller: false, or each ${caller.…}.',
  )

export type SourceSpec = z.infer<typeof sourceSpec>
export type StdioSpec = z.infer<typeof stdioSpec>
export type RemoteSpec = z.infer<typeof remoteSpec>
export type HttpSpec = z.infer<typeof httpSpec>
export type OAuthSpec = z.infer<typeof oauthSpec>
export type ClientCredentialsSpec = z.infer<typeof clientCredentialsSpec>
export type OpenApiSpec = z.infer<typeof openApiSpec>

const CONNECTION_KEYS = [
  ...SOURCE_KINDS,
  'auth',
  'start',
  'refresh',
  'confirm',
  'timeout',
  'concurrency',
  'forward',
] as const

/** How a source is reached. It may hold secrets, so a file's connections never enter the log. */
export type Connection = Pick<SourceSpec, (typeof CONNECTION_KEYS)[number]>

export function connectionOf(spec: SourceSpec): Connection {
  return Object.fromEntries(CONNECTION_KEYS.map((key) => [key, spec[key]]))
}
