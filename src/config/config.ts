import * as z from 'zod'
import { consumerSpec } from '../registry/specs/consumer.ts'
import { nameField, timerField } from '../registry/specs/fields.ts'
import { policySpec } from '../registry/specs/policy.ts'
import { sourceSpec } from '../registry/specs/source.ts'

const limitsSpec = z.strictObject({
  requestBytes: z.int().positive().optional(),
  resultBytes: z.int().positive().optional(),
  definitionBytes: z.int().positive().optional(),
  nesting: z.int().min(8).max(1000).optional(),
  timeout: timerField.optional().describe('How long a call may go without progress. Default: 60s.'),
  maxStale: timerField.optional().describe('How long a node serves without reaching its store. Default: 5m.'),
})

const searchSpec = z.strictObject({
  dictionary: z.string().optional().describe('A CC-CEDICT file, so that Chinese requests find English tools.'),
  embeddings: z
    .strictObject({ url: z.string(), model: z.string(), apiKey: z.string().optional() })
    .optional()
    .describe('An OpenAI-compatible embeddings endpoint.'),
})

const serverSpec = z.strictObject({
  hosts: z
    .array(z.string().toLowerCase())
    .optional()
    .describe('Host names, besides loopback, that requests may be addressed to and that web pages may come from.'),
})

/** toolcrib.yaml, and equally the options of `createCrib`. */
export const configSpec = z.strictObject({
  $schema: z.string().optional(),
  envFile: z
    .string()
    .min(1)
    .optional()
    .describe('A file of NAME=value lines, for variables that the environment lacks.'),
  sources: z.record(nameField, sourceSpec).optional(),
  manifests: z.array(z.string()).optional().describe('Glob patterns of manifest files.'),
  consumers: z.record(nameField, consumerSpec.extend({ token: z.string().min(1).optional() })).optional(),
  policies: z.array(policySpec).optional(),
  search: searchSpec.optional(),
  limits: limitsSpec.optional(),
  server: serverSpec.optional(),
})

export type Config = z.infer<typeof configSpec>
