// Writes the reference pages and the JSON Schemas from the code. With --check it only says which are out of date.
import { existsSync, mkdirSync, readFileSync, writeFileSync } from 'node:fs'
import { dirname } from 'node:path'
import * as z from 'zod'
import { configSpec } from '../src/config/config.ts'
import { repositoryFileSpec } from '../src/config/repository.ts'
import { manifestSpec } from '../src/registry/specs/manifest.ts'
import { apiPage } from './reference/api.ts'
import { cliPage } from './reference/cli.ts'
import { filesPage } from './reference/files.ts'

const schemaOf = (spec: z.ZodType, title: string): z.core.JSONSchema.JSONSchema => ({
  title,
  ...z.toJSONSchema(spec, { io: 'input', target: 'draft-07', unrepresentable: 'any' }),
})

const schemas = {
  config: schemaOf(configSpec, 'toolcrib.yaml'),
  manifest: schemaOf(manifestSpec, 'A manifest'),
  repository: schemaOf(repositoryFileSpec, 'registry.yaml, which plan and apply read'),
}

const files = {
  'docs/reference/files.md': filesPage(schemas),
  'docs/reference/cli.md': cliPage(),
  'docs/reference/api.md': apiPage(),
  ...Object.fromEntries(
    Object.entries(schemas).map(([name, schema]) => [`schemas/${name}.json`, `${JSON.stringify(schema, null, 2)}\n`]),
  ),
}

for (const [file, text] of Object.entries(files)) {
  if (existsSync(file) && readFileSync(file, 'utf8') === text) continue
  if (process.argv.includes('--check')) {
    console.error(`${file} is out of date. Run: npm run reference`)
    process.exitCode = 1
  } else {
    mkdirSync(dirname(file), { recursive: true })
    writeFileSync(file, text)
  }
}
