import type * as z from 'zod'
import { page, prose, table } from './markdown.ts'

type Schema = z.core.JSONSchema.JSONSchema

const INTRODUCTION = `Each file is YAML or JSON, and paths in it are relative to it. A running server reloads its config when the file changes,
and keeps the last good one when it is wrong; a change to \`limits\` needs a restart. The options of \`createCrib\` are the
same object. In a source's connection, a token, \`oidc\`, \`search.embeddings\` and \`webhooks\`, \`\${NAME}\` and
\`\${NAME:-default}\` are filled from the environment.

For completion in an editor, name the file's JSON Schema in its first line:

\`\`\`yaml
# yaml-language-server: $schema=node_modules/toolcrib/schemas/config.json
\`\`\``

const SAME_AS_ABOVE = /^`(?:consumers|policies)[.[]/

export function filesPage(schemas: Readonly<Record<string, Schema>>): string {
  const sections = Object.entries(schemas).flatMap(([name, schema]) => [
    `## ${schema.title}`,
    `Schema: [${name}.json](../../schemas/${name}.json)`,
    table(
      ['Key', 'Value', 'Meaning'],
      rowsOf(schema, '').filter((row) => name !== 'repository' || !SAME_AS_ABOVE.test(row[0] ?? '')),
    ),
  ])
  return page('Files', INTRODUCTION, ...sections)
}

function rowsOf(schema: Schema, path: string): string[][] {
  const inner = (member: unknown, step: string): string[][] =>
    typeof member === 'object' && member ? rowsOf(member as Schema, path + step) : []
  const own = Object.entries((schema.properties ?? {}) as Record<string, Schema>).filter(([key]) => key !== '$schema')
  return [
    ...own.flatMap(([key, member]) => {
      const place = path ? `${path}.${key}` : key
      const type = typeOf(member) + (schema.required?.includes(key) ? ', required' : '')
      return [[`\`${place}\``, type, prose(member.description)], ...rowsOf(member, place)]
    }),
    ...(schema.anyOf ?? []).flatMap((branch) => inner(branch, '')),
    ...inner(schema.additionalProperties, '.NAME'),
    ...inner(schema.items, '[]'),
  ]
}

const WORDS: Readonly<Record<string, string>> = { string: 'text', array: 'list', object: 'map' }

function typeOf({ anyOf, enum: choices, const: only, type }: Schema): string {
  if (anyOf) return [...new Set(anyOf.map(typeOf))].join(' or ')
  const values = choices ?? (only === undefined ? undefined : [only])
  return values?.map((value) => `\`${String(value)}\``).join(', ') ?? WORDS[String(type)] ?? String(type ?? 'any')
}
