import * as z from 'zod'
import { bridgeSpec } from '../registry/specs/bridge.ts'
import { consumerSpec } from '../registry/specs/consumer.ts'
import { durationField, nameField, schemaUrlField, timerField, toolPatternField } from '../registry/specs/fields.ts'
import { policySpec } from '../registry/specs/policy.ts'
import { recordingSpec, rolloutSpec, webhookSpec } from '../registry/specs/rollout.ts'
import { sourceSpec, urlField } from '../registry/specs/source.ts'
import { claimsField, operatorFields, PUBLISHER_HAS_NAMESPACES } from '../registry/specs/token.ts'

const limitsSpec = z.strictObject({
  requestBytes: z.int().positive().optional().describe('The largest request. Default: 8 MiB.'),
  resultBytes: z.int().positive().optional().describe('The largest result. Default: 32 MiB.'),
  bytesInFlight: z
    .int()
    .positive()
    .optional()
    .describe('How much of large requests and results a node holds at once. Default: 192 MiB.'),
  definitionBytes: z.int().positive().optional().describe('The largest definition of one tool. Default: 1 MiB.'),
  nesting: z
    .int()
    .min(8)
    .max(1000)
    .optional()
    .describe('Levels of objects and lists in a definition, arguments or a result. Default: 128.'),
  timeout: timerField.optional().describe('How long a call may go without progress. Default: 60s.'),
  maxStale: timerField.optional().describe('How long a node serves without reaching its store. Default: 5m.'),
})

const callsSpec = z.strictObject({
  keep: durationField.optional().describe('How long call records are kept. Default: 7d.'),
  max: z.int().positive().optional().describe('How many are kept. Default: 1000000, or 20000 with no store.'),
  keepUsage: durationField.optional().describe('How long their sums are kept. Default: 400d.'),
})

const searchSpec = z
  .strictObject({
    model: z
      .union([z.boolean(), z.string().min(1)])
      .optional()
      .describe(
        'An embedding model that runs in the process: true for the default, a name on the Hugging Face hub, or a folder.',
      ),
    learn: z.boolean().optional().describe('Learn from searches that a call follows. This stores what users typed.'),
    dictionary: z.string().optional().describe('A CC-CEDICT file, so that Chinese requests find English tools.'),
    embeddings: z
      .strictObject({
        url: z.string().describe("The endpoint's base URL, such as https://api.openai.com/v1."),
        model: z.string().describe("The embedding model's name."),
        apiKey: z.string().optional().describe("Sent as a bearer token, or as Azure's api-key."),
      })
      .optional()
      .describe('An OpenAI-compatible embeddings endpoint.'),
  })
  .refine(({ model, embeddings }) => !model || !embeddings, 'Give either "model" or "embeddings", not both.')

const tokenField = z.string().min(1).optional().describe('A static bearer token, best from a variable: ${NAME}.')

const operatorSpec = z
  .strictObject({
    ...operatorFields,
    token: tokenField,
    claims: claimsField.optional().describe('A JWT with all of these claims is this operator.'),
  })
  .refine(...PUBLISHER_HAS_NAMESPACES)

const oidcSpec = z.strictObject({
  issuer: z.string().min(1).describe("The provider's URL, as its tokens have it in iss."),
  audience: z.string().min(1).describe('A token that was made for another audience is refused.'),
  jwksUrl: z.string().optional().describe("By default, from the issuer's OpenID or OAuth metadata."),
  subject: z.string().optional().describe('The claim that names the user. Default: sub.'),
  tags: z.record(nameField, z.string()).optional().describe('For each tag, the claim that gives its value.'),
  scopes: z.array(z.string()).optional().describe('The scopes that MCP clients should ask for.'),
})

export type OidcSpec = z.infer<typeof oidcSpec>

const serverSpec = z.strictObject({
  url: z
    .url({ protocol: /^https?$/ })
    .optional()
    .describe('The address that clients use, where a proxy is in front.'),
  hosts: z
    .array(z.string().toLowerCase())
    .optional()
    .describe('Host names, besides loopback, that requests may be addressed to and that web pages may come from.'),
  origins: z
    .array(
      z
        .string()
        .refine(
          (text) => /^https?:[^*]+$/.test(text) && URL.parse(text)?.origin === text,
          'Write an origin as a browser sends it, such as https://app.example.com: in lower case, with no path and no "*".',
        ),
    )
    .optional()
    .describe('The origins of web pages that may call this server from a browser (CORS).'),
})

const authorizeSpec = z.strictObject({
  url: urlField.describe('Gets a POST of caller, tool and args. Only the answer { "allow": true } lets the call run.'),
  headers: z.record(z.string(), z.string()).optional().describe('Sent with each request, such as Authorization.'),
  tools: z
    .array(toolPatternField)
    .min(1)
    .optional()
    .describe('Patterns of the tools that it is asked about. By default, all.'),
  timeout: timerField.optional().describe('A call that gets no answer within this time is refused. Default: 5s.'),
})

/** toolcrib.yaml, and equally the options of `createCrib`. */
export const configSpec = z.strictObject({
  $schema: schemaUrlField,
  name: nameField
    .optional()
    .describe('While a process runs on a store, only a config of the same name may replace its own.'),
  envFile: z
    .string()
    .min(1)
    .optional()
    .describe('A file of NAME=value lines, for variables that the environment lacks.'),
  encryptionKey: z
    .string()
    .optional()
    .describe(
      'Encrypts what is kept for callers. Earlier keys follow after commas. Default: ${TOOLCRIB_ENCRYPTION_KEY}.',
    ),
  sources: z.record(nameField, sourceSpec).optional().describe('Where tools run.'),
  manifests: z.array(z.string()).optional().describe('Glob patterns of manifest files.'),
  consumers: z
    .record(nameField, consumerSpec.extend({ token: tokenField }))
    .optional()
    .describe("Agents' identities and contracts, by name."),
  operators: z.record(nameField, operatorSpec).optional().describe('People and pipelines that use the API.'),
  oidc: oidcSpec.optional().describe('Accept JWTs from this provider.'),
  policies: z.array(policySpec).optional().describe('Rules that set or check the arguments of calls.'),
  bridges: z.array(bridgeSpec).optional().describe('Steps through which new code serves callers of an old version.'),
  authorize: authorizeSpec.optional().describe('A service that is asked before each call, for what needs a lookup.'),
  rollouts: rolloutSpec.optional().describe('Defaults for every rollout.'),
  recording: z.array(recordingSpec).optional().describe('The tools whose arguments are kept, for replay and impact.'),
  webhooks: z.array(webhookSpec).optional().describe('Where events are posted.'),
  search: searchSpec.optional().describe("What search uses besides the tools' own words."),
  limits: limitsSpec.optional().describe('Bounds on sizes and times. A change needs a restart.'),
  calls: callsSpec.optional().describe('How long call records and usage are kept.'),
  server: serverSpec.optional().describe('How clients address this server.'),
})

export type Config = z.infer<typeof configSpec>
