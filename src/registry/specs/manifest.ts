import * as z from 'zod'
import { isJsonObject, type JsonObject } from '../../base/json.ts'
import { nameField, toolIdField, traitsSpec, versionField } from './fields.ts'

// Checked but not copied, so that a definition is kept exactly as it was written.
export const jsonObjectField = z
  .unknown()
  .refine(isJsonObject, 'This must be an object.')
  .meta({ type: 'object' }) as z.ZodType<JsonObject, JsonObject>

export const httpRouteSpec = z.strictObject({
  source: nameField,
  method: z.enum(['GET', 'POST', 'PUT', 'PATCH', 'DELETE']),
  path: z.string().startsWith('/', 'A path starts with "/" and is relative to the URL of its source.'),
})

/** One version of one tool, as its author writes it. */
export const manifestSpec = z.strictObject({
  $schema: z.string().optional(),
  id: toolIdField,
  version: versionField,
  title: z.string().optional(),
  description: z.string().optional(),
  inputSchema: jsonObjectField,
  outputSchema: jsonObjectField.optional(),
  annotations: jsonObjectField.optional(),
  _meta: jsonObjectField.optional(),
  ...traitsSpec.shape,
  http: httpRouteSpec,
})

export type Manifest = z.infer<typeof manifestSpec>
export type HttpRoute = z.infer<typeof httpRouteSpec>
