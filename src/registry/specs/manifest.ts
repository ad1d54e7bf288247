import * as z from 'zod'
import { isJsonObject, type JsonObject } from '../../base/json.ts'
import { nameField, toolIdField, traitsSpec, versionField } from './fields.ts'

// Checked but not copied, so that a definition is kept exactly as it was written.
export const jsonObjectField = z
  .unknown()
  .refine(isJsonObject, 'This must be an object.')
  .meta({ type: 'object' }) as z.ZodType<JsonObject, JsonObject>

export const httpRouteSpec = z.strictObject({
  source: nameField.describe("An http source of the tool's own namespace."),
  method: z.enum(['GET', 'POST', 'PUT', 'PATCH', 'DELETE']),
  path: z
    .string()
    .startsWith('/', 'A path starts with "/" and is relative to the URL of its source.')
    .describe('{name} takes an argument.'),
})

export const deprecationSpec = z.strictObject({
  replacement: z.string().optional(),
  sunset: z.iso.date('Write a date, such as 2030-01-31.').optional(),
  message: z.string().optional(),
})

/** One version of one tool, as its author writes it. */
export const manifestSpec = z.strictObject({
  $schema: z.string().optional(),
  id: toolIdField.describe('namespace.name.'),
  version: versionField.describe('Semver, with all three numbers.'),
  title: z.string().optional(),
  description: z.string().optional(),
  inputSchema: jsonObjectField.describe('A JSON Schema of type object.'),
  outputSchema: jsonObjectField.optional().describe('A JSON Schema that each result is held to.'),
  annotations: jsonObjectField.optional(),
  _meta: jsonObjectField.optional(),
  ...traitsSpec.shape,
  http: httpRouteSpec,
  deprecated: z
    .union([z.boolean(), deprecationSpec])
    .optional()
    .describe('A mark beside the version: setting it needs no bump.'),
})

export type Manifest = z.infer<typeof manifestSpec>
export type HttpRoute = z.infer<typeof httpRouteSpec>
